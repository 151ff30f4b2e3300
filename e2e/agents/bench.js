// The time that Sayso adds to a tool call inside the real Claude Code. Run it with a release build:
//
//     SAYSO_BIN=target/release/sayso e2e/agents/run bench.js
//
// The agents run side by side, and take turns call by call, so that a busy machine slows them all alike.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { sandboxObstacle } from "./guards.js";
import { Home } from "../support/home.js";

/** These are not counted: they start the daemon and the agent's shell, and warm its code up. */
const FIRST_ROUNDS = 5;
const ROUNDS = 41;
/** Neither the agent nor Sayso asks anybody. */
const ALLOWED = "Bash(sh job.sh *)";
const SETTINGS = "~/.claude/settings.json";

async function install(home, ...flags) {
  home.setPolicy(`allow = ["${ALLOWED}"]\n`);
  await home.sayso("install", claude.name, ...flags);
}

/** It shows what Claude Code takes to run any hook, before a call and after it. */
function installEmptyHook(home) {
  const entry = [{ matcher: "*", hooks: [{ type: "command", command: "cat >/dev/null" }] }];
  const settings = JSON.parse(home.read(SETTINGS));
  home.write(SETTINGS, JSON.stringify({ ...settings, hooks: { PreToolUse: entry, PostToolUse: entry } }));
}

const SETUPS = [
  { name: "no hook" },
  { name: "an empty hook", setUp: installEmptyHook },
  { name: "Sayso's hook", setUp: (home) => install(home) },
  { name: "with the sandbox", setUp: (home) => install(home, "--sandbox") },
];

/** Each round's calls differ, since the agent does not read the same file twice. */
const WORKS = [
  { name: "Read", call: (home, round) => claude.read(home.file(`note${round}.txt`)), told: /a note/ },
  { name: "a command that reads", call: (home, round) => claude.shell(`cat note${round}.txt`), told: /a note/ },
  { name: "a command that writes", call: (home, round) => claude.shell(`sh job.sh ${round}`), told: /written/ },
];

async function started(t, { setUp }) {
  const home = await Home.create(t, claude);
  home.write("job.sh", 'echo "$1" >result.txt && echo written\n');
  for (let round = 0; round < FIRST_ROUNDS + ROUNDS; round++) home.write(`note${round}.txt`, "a note\n");
  await setUp?.(home);
  home.start([...claude.headless, "--allowedTools", ALLOWED]);
  return home;
}

/** From the model's making the call until the agent has told it the result. */
async function timeOf(home, work, round) {
  const step = home.model.call(work.call(home, round));
  assert.match(await home.until("the call's result", () => step.result), work.told);
  return step.toldAt - step.madeAt;
}

function median(times) {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];
}

test("what Sayso adds to a call in Claude Code", async (t) => {
  const homes = [];
  for (const setup of SETUPS) homes.push(await started(t, setup));
  const why = sandboxObstacle(homes[0]);
  if (why) return t.skip(why);

  const rounds = new Map(WORKS.map((work) => [work, []]));
  for (let round = 0; round < FIRST_ROUNDS + ROUNDS; round++) {
    for (const work of WORKS) {
      const times = [];
      for (const home of homes) times.push(await timeOf(home, work, round));
      if (round >= FIRST_ROUNDS) rounds.get(work).push(times);
    }
  }

  const [hooked, confined] = homes.slice(-2);
  assert.deepEqual(await hooked.decisions("sh job.sh 0"), ["approved/rule"]);
  const job = (await confined.list("log")).find(({ description }) => description.includes("sh job.sh 0"));
  assert.equal(job.sandboxed, true);

  for (const [work, timed] of rounds) {
    const figures = SETUPS.map(({ name, setUp }, index) => {
      const whole = `${name} ${median(timed.map((times) => times[index])).toFixed(1)} ms`;
      const added = median(timed.map((times) => times[index] - times[0]));
      return setUp ? `${whole} (adds ${added.toFixed(1)})` : whole;
    });
    t.diagnostic(`${work.name}: ${figures.join(", ")}`);
  }
});
