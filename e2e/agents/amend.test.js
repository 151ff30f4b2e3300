// Each real agent runs the command that a person approves in place of its own, with Sayso's sandbox and without.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { codex, codexInCodeMode } from "./programs/codex.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { trustCodexHooks } from "./codex-trust.js";
import { denyTouch, sandboxObstacle } from "./guards.js";
import { answerAll, descriptions } from "./person.js";
import { Home } from "../support/home.js";

const WHERE = "if grep -qs private ~/note; then echo outside; else echo inside; fi > where\n";

/** Amends the one request of a call. Gives all that the model has been sent since. */
async function amend(home, call, command) {
  const { requests, told } = await answerAll(home, call, ["approve", "--command", command]);
  assert.equal(requests.length, 1, [...descriptions(requests), told].join("\n"));
  return JSON.stringify(home.model.requests.at(-1));
}

const assertIsTold = (conversation, command) =>
  assert.ok(conversation.includes(`This ran in its place: \`${command}\``), conversation.slice(-1500));

async function checkAmending(t, home, agent, place) {
  home.write("~/note", "private\n");
  home.write("where.sh", WHERE);

  await t.test("the new command runs in place of the old, and the model and the log are told", async () => {
    assertIsTold(await amend(home, agent.shell("mkdir old"), "mkdir new && sh where.sh"), "mkdir new && sh where.sh");
    assert.ok(home.has("new"));
    assert.ok(!home.has("old"));
    assert.equal(home.read("where"), `${place}\n`);
    const amended = (await home.list("log")).filter((record) => record.amended_from === "mkdir old");
    assert.deepEqual(descriptions(amended), ["Run command `mkdir new && sh where.sh`"]);
  });

  await t.test("the model is told of one that fails, too", async () => {
    assertIsTold(await amend(home, agent.shell("mkdir second"), "mkdir no/such"), "mkdir no/such");
    assert.ok(!home.has("second"));
  });

  await t.test("the agent's own deny rule holds for the new command", async () => {
    await amend(home, agent.shell("mkdir third"), "touch denied");
    assert.ok(!home.has("denied"));
    assert.ok(!home.has("third"));
  });
}

/** Gives nothing if the test is skipped. */
async function started(t, agent, flags) {
  const home = await Home.create(t, agent);
  const why = flags.includes("--sandbox") && sandboxObstacle(home);
  if (why) return t.skip(why);
  home.setPolicy('ask = ["Bash(mkdir *)"]\n');
  const ownFlags = denyTouch[agent.name](home) ?? [];
  await home.sayso("install", agent.name, ...flags);
  if (agent.name === "codex") trustCodexHooks(home);
  home.start([...agent.headless, ...ownFlags]);
  return home;
}

for (const agent of [claude, copilot, gemini, kimi, opencode]) {
  for (const [place, flags] of [
    ["outside", ["--wait"]],
    ["inside", ["--wait", "--sandbox"]],
  ]) {
    test(`${agent.name} ${place} the sandbox`, async (t) => {
      const home = await started(t, agent, flags);
      if (home) await checkAmending(t, home, agent, place);
    });
  }
}

for (const agent of [codex, codexInCodeMode]) {
  test(`codex on ${agent.model}`, async (t) => {
    const home = await started(t, agent, ["--wait"]);
    await checkAmending(t, home, agent, "outside");
    await t.test("its own prompt does not ask about the new command again", async () => {
      await amend(home, agent.unsandboxed("mkdir ../old"), "mkdir ../new");
      assert.ok(home.has("~/new"));
      assert.ok(!home.has("~/old"));
    });
  });
}

for (const [place, flags] of [
  ["outside", []],
  ["inside", ["--sandbox"]],
]) {
  test(`claude at its own prompt, ${place} the sandbox`, async (t) => {
    const home = await Home.create(t, claude);
    const why = flags.length > 0 && sandboxObstacle(home);
    if (why) return t.skip(why);
    // Sayso lets it by, so the request comes only when Claude itself asks.
    home.setPolicy('allow = ["Bash(mkdir *)"]\n');
    home.write(
      "~/.claude/settings.json",
      JSON.stringify({ permissions: { ask: ["Bash(mkdir old)", "Bash(mkdir second)", "Bash(mkdir third)"] } }),
    );
    await home.sayso("install", "claude", "--wait", ...flags);
    home.start([...claude.headless, ...denyTouch.claude(home)]);
    await checkAmending(t, home, claude, place);
  });
}
