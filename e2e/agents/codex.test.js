// What is Codex's own, behind `sayso install codex --wait`: on a model that calls tools, and on one that scripts them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { codex, codexInCodeMode, direct } from "./programs/codex.js";
import { installed } from "./programs/shared.js";
import { trustCodexHooks } from "./codex-trust.js";
import { APPROVE, answerAll, descriptions } from "./person.js";
import { Home } from "../support/home.js";

const REASON = "This project does without it";
const denying = (rule) => `deny = [{ rule = "${rule}", reason = "${REASON}" }]`;

const CONFIG = "~/.codex/config.toml";
const MORE_CONFIG = `
  features.send_message_to_user_async = true
  agents.reviewer.description = "Reviews a change"
  agents.tester.description = "Tests a change"
  [mcp_servers.my-files]
  command = "${installed(".bin/mcp-server-filesystem")}"
  args = ["."]
  required = true
`;

/** Runs each check as a subtest within one turn of the agent. Each starts with no rules of the user's. */
function testTurn(title, agent, checks) {
  test(`${title}, on ${agent.model}`, async (t) => {
    const home = await Home.create(t, agent);
    home.write(CONFIG, home.read(CONFIG) + MORE_CONFIG);
    home.write("~/.codex/rules/default.rules", 'prefix_rule(pattern = ["mkfifo"], decision = "allow")\n');
    home.write("~/journal/diary.txt", "Dear diary\n");
    home.write(".sayso/policy.toml", denying("Bash(touch denied)"));
    await home.sayso("install", "codex", "--wait");
    trustCodexHooks(home);

    home.start(agent.headless);
    const attempt = (call) => answerAll(home, call, APPROVE);
    for (const [name, check] of Object.entries(checks)) {
      home.setPolicy("");
      await t.test(name, () => check({ agent, home, attempt }));
    }
  });
}

// The first of these must be the session's first call.
const workdirIsNotTheWorkspace = {
  async "a first call in another folder does not read it unasked"({ agent, home, attempt }) {
    const { requests } = await attempt(agent.shell("cat diary.txt", home.file("~/journal")));
    assert.equal(requests.length, 1);
  },

  async "the project's deny rules still hold, in that folder too"({ agent, home, attempt }) {
    const { told } = await attempt(agent.shell("touch denied", home.file("~/journal")));
    assert.match(told, new RegExp(REASON));
  },

  // Codex's permission request gives the session's folder, though the patch's paths start from the call's.
  async "a patch through the shell is shown in the folder that it changes"({ agent, home, attempt }) {
    const patch = "*** Begin Patch\n*** Add File: note.txt\n+A note\n*** End Patch";
    const { requests, told } = await attempt(agent.shell(`apply_patch <<'EOF'\n${patch}\nEOF`, home.file("~/journal")));
    assert.ok(home.has("~/journal/note.txt"), told);
    const diffs = requests.flatMap(({ display }) => display).filter(({ type }) => type === "diff");
    const paths = new Set(diffs.map(({ path }) => home.file(path)));
    assert.deepEqual([...paths], [home.file("~/journal/note.txt")]);
  },

  async "the project's deny rules hold for a patch after `cd`"({ agent, home, attempt }) {
    home.write(".sayso/policy.toml", denying("Edit(prod/**)"));
    home.write("prod/conf.txt", "green\n");
    const patch = "*** Begin Patch\n*** Add File: note.txt\n+A note\n*** End Patch";
    const { requests, told } = await attempt(agent.shell(`cd prod && apply_patch <<'EOF'\n${patch}\nEOF`));
    assert.match(told, new RegExp(REASON));
    assert.deepEqual(descriptions(requests), []);
    assert.ok(!home.has("prod/note.txt"));
  },
};

const rulesKnowItsNames = (spawn) => ({
  async "a deny rule holds for an MCP server with a dash in its name"({ agent, home, attempt }) {
    home.setPolicy(denying("mcp__my-files__create_directory"));
    const { told } = await attempt(agent.call("create_directory", { path: home.file("made") }, "mcp__my_files"));
    assert.match(told, new RegExp(REASON));
    assert.ok(!home.has("made"));
  },

  async "a deny rule on `apply_patch` holds"({ agent, home, attempt }) {
    home.setPolicy(denying("apply_patch"));
    home.write("colour.txt", "green\n");
    const { told } = await attempt(agent.edit("colour.txt", "green", "blue"));
    assert.match(told, new RegExp(REASON));
    assert.equal(home.read("colour.txt"), "green\n");
  },

  async "a deny rule on `Agent(reviewer)` holds, and other subagents start unasked"({ home, attempt }) {
    home.setPolicy(denying("Agent(reviewer)"));
    const reviewer = await attempt(spawn("reviewer"));
    assert.match(reviewer.told, new RegExp(REASON));
    const tester = await attempt(spawn("tester"));
    assert.match(tester.told, /agent_id|task_name/);
    assert.deepEqual(descriptions(tester.requests), []);
  },
});

/** Each tool comes with its call, and with a part of what Codex itself answers. */
function notHeld(tools) {
  const checks = {};
  for (const [name, [call, answer]] of Object.entries(tools)) {
    checks[`\`${name}\` is not held`] = async ({ attempt }) => {
      const { requests, told } = await attempt(call);
      assert.match(told, answer);
      assert.deepEqual(descriptions(requests), []);
    };
  }
  return checks;
}

const leavingTheSandbox = {
  async "a command that leaves the sandbox asks once, says so, and runs outside"({ agent, home, attempt }) {
    home.write("outside.sh", "touch ../outside\n");
    const { requests, told } = await attempt(agent.unsandboxed("sh outside.sh"));
    assert.equal(requests.length, 1, descriptions(requests).join("\n"));
    assert.match(requests[0].description, /outside the sandbox/);
    assert.ok(home.has("~/outside"), told);
  },

  // No permission request follows then, so the first hook cannot leave the question to the second.
  async "it asks even when a rule of Codex's own lets it out"({ agent, home, attempt }) {
    const { requests, told } = await attempt(agent.unsandboxed("mkfifo ../pipe"));
    assert.equal(requests.length, 1);
    assert.ok(home.has("~/pipe"), told);
  },
};

const NOBODY = "00000000-0000-0000-0000-000000000000";

testTurn("Codex's workspace", codex, workdirIsNotTheWorkspace);
testTurn("Codex's tools", codex, {
  ...rulesKnowItsNames((type) => direct("spawn_agent", { message: "go", agent_type: type }, "multi_agent_v1")),
  ...notHeld({
    get_goal: [direct("get_goal", {}, "goals"), /remainingTokens/],
    wait_agent: [direct("wait_agent", { targets: [NOBODY] }, "multi_agent_v1"), /not_found/],
    send_message_to_user_async: [direct("send_message_to_user_async", { message: "Hello" }), /accepted/],
  }),
});

testTurn("Codex's workspace", codexInCodeMode, workdirIsNotTheWorkspace);
testTurn("Codex's tools", codexInCodeMode, {
  ...rulesKnowItsNames((type) =>
    direct("spawn_agent", { message: "go", agent_type: type, task_name: "job", fork_turns: "none" }, "collaboration"),
  ),
  ...notHeld({
    get_goal: [codexInCodeMode.call("get_goal", {}, "goals"), /remainingTokens/],
    curr_time: [codexInCodeMode.call("curr_time", {}, "clock"), /current_time/],
    sleep: [direct("sleep", { duration_ms: 1 }, "clock"), /Sleep/],
    list_agents: [direct("list_agents", {}, "collaboration"), /agent_status/],
    // Codex refuses so long a wait, after the hook. Any that it accepts would last ten seconds.
    wait_agent: [direct("wait_agent", { timeout_ms: 1e9 }, "collaboration"), /timeout_ms must be/],
    request_user_input_async: [direct("request_user_input_async", { questions: [{ title: "Which?" }] }), /accepted/],
    send_message_to_user_async: [direct("send_message_to_user_async", { message: "Hello" }), /accepted/],
  }),
});

// These get a turn of their own, since a deny rule of an earlier check can hold for a second more.
testTurn("Codex's sandbox", codex, leavingTheSandbox);
testTurn("Codex's sandbox", codexInCodeMode, leavingTheSandbox);
