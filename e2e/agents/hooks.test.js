// Real agents behind the hook that `sayso install` gives them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { codex, codexInCodeMode } from "./programs/codex.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { assertToolsAreClassed } from "./classed.js";
import { trustCodexHooks } from "./codex-trust.js";
import { Home } from "../support/home.js";

const REASON = "This project keeps no such file";
const FEEDBACK = "Write it in the notes instead";
const POLICY = `
  allow = ["Bash(touch allowed)", "Bash(sh outside.sh)"]
  ask = ["Bash(touch guarded)"]
  deny = [{ rule = "Bash(touch denied)", reason = "${REASON}" }]
`;

/** Installs the hook, and runs each check as a subtest within one turn of the agent. */
function testInstalled(agent, flags, checks) {
  const command = ["sayso install", agent.name, ...flags].join(" ");
  test(agent.model ? `${command}, on ${agent.model}` : command, async (t) => {
    const home = await Home.create(t, agent);
    home.setPolicy(POLICY);
    home.write("outside.sh", "touch ../outside\n");
    await home.sayso("install", agent.name, ...flags);
    if (agent.name === "codex") trustCodexHooks(home);
    await t.test("the doctor passes", async () => {
      assert.match(await home.sayso("doctor"), new RegExp(`^ok +${agent.name}:`, "m"));
    });

    const running = home.start(agent.headless);
    const attempt = (call, meanwhile) => home.attempt(call, meanwhile);
    for (const [name, check] of Object.entries(checks)) await t.test(name, () => check({ agent, home, attempt }));
    await t.test("every tool that it offers its model is classed", () => assertToolsAreClassed(home, agent));
    await t.test("the agent ends its turn, and leaves nothing waiting", async () => {
      home.model.endTurn();
      await home.succeeds(running);
      assert.deepEqual(await home.list("pending"), []);
    });
  });
}

const inEitherMode = {
  async "a call that a rule allows runs unasked"({ agent, home, attempt }) {
    const told = await attempt(agent.shell("touch allowed"));
    assert.ok(home.has("allowed"), told);
    assert.deepEqual(await home.decisions("touch allowed"), ["approved/rule"]);
  },

  async "a call that a rule denies does not run, and the model is told why"({ agent, home, attempt }) {
    assert.match(await attempt(agent.shell("touch denied")), new RegExp(REASON));
    assert.ok(!home.has("denied"));
    assert.deepEqual(await home.decisions("touch denied"), ["denied/rule"]);
  },
};

const whenWaiting = {
  async "a call waits, and runs once it is approved"({ agent, home, attempt }) {
    const told = await attempt(agent.shell("touch approved"), async () => {
      const request = await home.nextRequest();
      assert.equal(request.agent, agent.name);
      assert.equal(request.display[0].command, "touch approved");
      assert.ok(!home.has("approved"));
      await home.sayso("approve", request.id);
    });
    assert.ok(home.has("approved"), told);
    assert.deepEqual(await home.decisions("touch approved"), ["approved/manual"]);
  },

  async "a rejected call does not run, and the model is told the feedback"({ agent, home, attempt }) {
    const reject = async () => home.sayso("reject", (await home.nextRequest()).id, "-m", FEEDBACK);
    assert.match(await attempt(agent.shell("touch rejected"), reject), new RegExp(FEEDBACK));
    assert.ok(!home.has("rejected"));
    assert.deepEqual(await home.decisions("touch rejected"), ["rejected/manual"]);
  },

  async "an edit shows its diff, and is made only if it is approved"({ agent, home, attempt }) {
    const path = home.file("colour.txt");
    const before = "green";
    const after = "blue";
    home.write(path, `${before}\n`);
    // Most agents edit only a file that they have read.
    if (agent.read) assert.match(await attempt(agent.read(path)), new RegExp(before));
    for (const [answer, left] of [
      ["reject", before],
      ["approve", after],
    ]) {
      const told = await attempt(agent.edit(path, before, after), async () => {
        const { id, display } = await home.nextRequest();
        await home.sayso(answer, id);
        const shown = display.map((block) => [block.type, block.path, block.old_text, block.new_text]);
        assert.deepEqual(shown, [["diff", path, before, after]]);
      });
      assert.equal(home.read(path), `${left}\n`, told);
    }
  },
};

const whenCooperating = {
  async "a call under an ask rule does not run when nobody can be asked"({ agent, home, attempt }) {
    assert.match(await attempt(agent.shell("touch guarded")), /Sayso/);
    assert.ok(!home.has("guarded"));
  },

  // `claude -p` would prompt, so it refuses. It must not wait for an inbox that is not open.
  async "any other call is left to the agent, without waiting"({ agent, home, attempt }) {
    const told = await attempt(agent.shell("touch unruled"));
    assert.equal(home.has("unruled"), agent !== claude, told);
  },

  async "that call is recorded once, as deferred"({ home }) {
    assert.match((await home.decisions("touch unruled")).join(), /^deferred\/\w+$/);
  },
};

const claudeWithoutDialog = {
  async "`claude -p` gives the sign by which the hook knows that it has no dialog"({ home, attempt }) {
    home.setPolicy('allow = ["Bash"]');
    assert.match(await attempt(claude.shell("printenv CLAUDE_CODE_ENTRYPOINT")), /"content":"sdk/);
  },
};

const codexSandboxHolds = {
  async "an allow rule does not lift the sandbox"({ agent, home, attempt }) {
    assert.match(await attempt(agent.shell("sh outside.sh")), /Read-only file system|Permission denied/);
    const told = await attempt(agent.unsandboxed("sh outside.sh"));
    assert.ok(!home.has("~/outside"), told);
    assert.match((await home.decisions("sh outside.sh")).at(-1), /^deferred/);
  },
};

const codexSandboxLifts = {
  async "a person can lift the sandbox"({ agent, home, attempt }) {
    const approve = async () => home.sayso("approve", (await home.nextRequest()).id);
    const told = await attempt(agent.unsandboxed("sh outside.sh"), approve);
    assert.ok(home.has("~/outside"), told);
  },
};

// Each agent, with the checks that are its own in each mode.
const AGENTS = [
  { agent: claude, cooperating: claudeWithoutDialog },
  { agent: codex, waiting: codexSandboxLifts, cooperating: codexSandboxHolds },
  { agent: codexInCodeMode, waiting: codexSandboxLifts, cooperating: codexSandboxHolds },
  { agent: copilot },
  { agent: gemini },
  { agent: kimi },
  { agent: opencode, alwaysWaits: true },
];

for (const { agent, waiting, cooperating, alwaysWaits } of AGENTS) {
  testInstalled(agent, ["--wait"], { ...inEitherMode, ...whenWaiting, ...waiting });
  if (!alwaysWaits) testInstalled(agent, [], { ...inEitherMode, ...whenCooperating, ...cooperating });
}
