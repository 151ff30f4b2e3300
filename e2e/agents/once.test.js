// Under `--wait`, one call asks a person once, however many hook events it fires.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { codex, codexInCodeMode } from "./programs/codex.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { installed, tool } from "./programs/shared.js";
import { trustCodexHooks } from "./codex-trust.js";
import { APPROVE, REJECT, answerAll, descriptions } from "./person.js";
import { Home } from "../support/home.js";

const SERVER = installed(".bin/mcp-server-filesystem");

function addSettings(home, file, settings) {
  const earlier = home.has(file) ? JSON.parse(home.read(file)) : {};
  home.write(file, JSON.stringify({ ...earlier, ...settings }));
}

// Each of these gives an agent an MCP server that is called `files`.
const serverIn = (file) => (home) =>
  addSettings(home, file, { mcpServers: { files: { command: SERVER, args: [home.project] } } });

function serverInCodex(home) {
  const file = "~/.codex/config.toml";
  home.write(
    file,
    `${home.read(file)}\nmcp_servers.files = { command = "${SERVER}", args = ["."], required = true }\n`,
  );
}

function serverInOpenCode(home) {
  const files = { type: "local", command: [SERVER, home.project] };
  addSettings(home, "~/.config/opencode/opencode.json", { mcp: { files } });
}

/** Gives what the model is told. */
async function asksOnce(home, call, answer = APPROVE) {
  const { requests, told } = await answerAll(home, call, answer);
  assert.equal(requests.length, 1, [...descriptions(requests), told].join("\n"));
  return told;
}

/** Approves an edit of a new file, and checks that it is made. */
async function editsAskingOnce({ agent, home }, name) {
  const path = home.file(name);
  home.write(path, "green\n");
  if (agent.read) await answerAll(home, agent.read(path), APPROVE);
  const told = await asksOnce(home, agent.edit(path, "green", "blue"));
  assert.equal(home.read(path), "blue\n", told);
}

const ofEveryAgent = {
  async "a line of several commands"({ agent, home }) {
    const told = await asksOnce(home, agent.shell("touch one && mkfifo two"));
    assert.ok(home.has("two"), told);
  },

  async "a command that is made again, which the earlier approval does not answer"({ agent, home }) {
    const call = agent.shell("echo line >> lines.txt");
    await asksOnce(home, call);
    await asksOnce(home, call, REJECT);
    assert.equal(home.read("lines.txt"), "line\n");
  },

  "an edit": (run) => editsAskingOnce(run, "colour.txt"),

  async "an MCP call"({ home, makeFolder }) {
    const told = await asksOnce(home, makeFolder({ path: home.file("made") }));
    assert.ok(home.has("made"), told);
  },
};

// Claude and Codex have a prompt of their own for these, which is one more event.
const ofAgentsThatPrompt = {
  "an edit outside the project": (run) => editsAskingOnce(run, "~/outside/colour.txt"),
  "an edit of git's settings": (run) => editsAskingOnce(run, ".git/info/attributes"),
};

const ofClaude = {
  ...ofAgentsThatPrompt,

  async "a read outside the project"({ home }) {
    assert.match(await asksOnce(home, claude.read(home.file("~/outside/diary.txt"))), /Dear diary/);
  },

  async "a command that changes a file outside the project"({ home }) {
    const told = await asksOnce(home, claude.shell("cd .. && echo line > outside.txt"));
    assert.ok(home.has("~/outside.txt"), told);
  },
};

const adding = (...paths) =>
  ["*** Begin Patch", ...paths.map((path) => `*** Add File: ${path}\n+A note`), "*** End Patch"].join("\n");
const throughShell = (patch) => `apply_patch <<'EOF'\n${patch}\nEOF`;

const ofCodex = {
  ...ofAgentsThatPrompt,

  async "a patch of files inside and outside the project"({ agent, home }) {
    const told = await asksOnce(home, agent.call("apply_patch", adding("both.txt", "../both.txt")));
    assert.ok(home.has("both.txt"), told);
    assert.ok(home.has("~/both.txt"), told);
  },

  async "a patch through the shell"({ agent, home }) {
    const told = await asksOnce(home, agent.shell(throughShell(adding("note.txt"))));
    assert.ok(home.has("note.txt"), told);
  },

  async "a patch through the shell, in a folder outside the project"({ agent, home }) {
    const told = await asksOnce(home, agent.shell(throughShell(adding("note.txt")), home.file("~/outside")));
    assert.ok(home.has("~/outside/note.txt"), told);
  },

  async "a patch through the shell, after `cd`"({ agent, home }) {
    const told = await asksOnce(home, agent.shell(`cd ../outside && ${throughShell(adding("later.txt"))}`));
    assert.ok(home.has("~/outside/later.txt"), told);
  },

  async "a patch through the shell, after `cd` to a name in quotes"({ agent, home }) {
    home.write("my notes/first.txt", "A note\n");
    const told = await asksOnce(home, agent.shell(`cd "my notes" && ${throughShell(adding("second.txt"))}`));
    assert.ok(home.has("my notes/second.txt"), told);
  },

  async "a command that leaves the sandbox in another folder"({ agent, home }) {
    const input = {
      cmd: "touch far",
      workdir: home.file("~/outside"),
      sandbox_permissions: "require_escalated",
      justification: "test",
    };
    const told = await asksOnce(home, agent.call("exec_command", input));
    assert.ok(home.has("~/outside/far"), told);
  },
};

const calling = (name) => (input) => tool(name, input);

// Each agent, with how it gets the MCP server, its call of the tool that makes a folder, and its own checks.
const AGENTS = [
  {
    agent: claude,
    addServer: serverIn("~/.claude.json"),
    makeFolder: calling("mcp__files__create_directory"),
    own: ofClaude,
  },
  ...[codex, codexInCodeMode].map((agent) => ({
    agent,
    addServer: serverInCodex,
    makeFolder: (input) => agent.call("create_directory", input, "mcp__files"),
    own: ofCodex,
  })),
  { agent: copilot, addServer: serverIn("~/.copilot/mcp-config.json"), makeFolder: calling("files-create_directory") },
  { agent: gemini, addServer: serverIn("~/.gemini/settings.json"), makeFolder: calling("mcp_files_create_directory") },
  { agent: kimi, addServer: serverIn("~/.kimi-code/mcp.json"), makeFolder: calling("mcp__files__create_directory") },
  { agent: opencode, addServer: serverInOpenCode, makeFolder: calling("files_create_directory") },
];

for (const { agent, addServer, makeFolder, own } of AGENTS) {
  test(agent.model ? `${agent.name} on ${agent.model} asks once` : `${agent.name} asks once`, async (t) => {
    const home = await Home.create(t, agent);
    home.write("~/outside/diary.txt", "Dear diary\n");
    addServer(home);
    await home.sayso("install", agent.name, "--wait");
    if (agent.name === "codex") trustCodexHooks(home);
    home.start(agent.headless);
    for (const [name, check] of Object.entries({ ...ofEveryAgent, ...own })) {
      await t.test(`for ${name}`, () => check({ agent, home, makeFolder }));
    }
  });
}
