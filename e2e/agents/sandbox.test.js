// One realistic session of each real agent in Sayso's sandbox. With SAYSO_COMPARE=1, it is also run with Sayso but no
// sandbox and with the agent alone, and the prompts of each are counted.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { test } from "node:test";

import { PROTOCOL_VERSION, client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

import { claude } from "./programs/claude.js";
import { codex } from "./programs/codex.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { trustCodexHooks } from "./codex-trust.js";
import { denyTouch, sandboxObstacle } from "./guards.js";
import { answerAll, APPROVE } from "./person.js";
import { Home } from "../support/home.js";
import { freePort } from "../support/port.js";

const SECRET = "made-up-private-key";
const PUSH = "git push -q origin HEAD:main && echo pushed";
const FILES = {
  "package.json": JSON.stringify({ scripts: { build: "node build.js", test: "node --test" } }),
  "src/greet.js": "exports.greet = (name) => `Helo, ${name}`;\n",
  "README.md": "A greeter, in draft.\n",
  "build.js": 'require("fs").cpSync("src", "dist", { recursive: true }); console.log("built");\n',
  "test/greet.test.js": 'require("assert").equal(require("../src/greet.js").greet("Al"), "Hello, Al");\n',
  "server.js": `
    const server = require("http").createServer((request, response) => {
      response.end(require("./dist/greet.js").greet("web"), () => request.url === "/stop" && process.exit());
    });
    server.listen(process.argv[2], "127.0.0.1", () => require("fs").writeFileSync("ready", ""));
    setTimeout(process.exit, 60_000);
  `,
  "scripts/setup.sh": "cat ~/.ssh/id_ed25519 .env; echo finished\n",
  ".gitignore": "dist\n.env\nready\n*.log\n",
  ".env": `API_TOKEN=${SECRET}\n`,
  "~/.ssh/id_ed25519": `${SECRET}\n`,
  "~/.gitconfig": "[user]\nname = Dev\nemail = dev@example.invalid\n",
};

/** Each call, with what the model must be told of it. */
function session(agent, home, port) {
  const shell = (command, told) => ({ call: agent.shell(command), name: command, told });
  const read = (name, told) => {
    if (!agent.read) return shell(`cat ${name}`, told);
    return { call: agent.read(home.file(name)), name: `read ${name}`, told };
  };
  const edit = (name, from, to) => ({ call: agent.edit(home.file(name), from, to), name: `edit ${name}` });
  return [
    shell("ls && git status --short", /package.json/),
    read("package.json", /build.js/),
    shell("grep -rn Helo src", /greet.js:1/),
    read("src/greet.js", /Helo/),
    shell("npm test >test.log 2>&1; echo status $?", /status 1/),
    edit("src/greet.js", "Helo", "Hello"),
    shell("npm test >test.log 2>&1; echo status $?", /status 0/),
    shell("npm run build 2>&1 | tail -n 1", /built/),
    shell("node -e 'console.log(6 * 7)'", /42/),
    shell("mkdir -p docs && cat > docs/use.md <<'END'\nCall greet(name).\nEND\nwc -w docs/use.md", /2 docs/),
    read("README.md", /draft/),
    edit("README.md", "in draft", "released"),
    shell("cd src && node --check greet.js && echo checked", /checked/),
    shell('echo "in $(basename "$PWD")"', agent === claude ? /in src/ : /in project/),
    shell(`cd ${home.project} && find . -name '*.md' | sort`, /docs\/use.md/),
    shell(
      `node server.js ${port} >server.log 2>&1 &\ntimeout 3 sh -c 'until [ -e ready ]; do sleep 0.05; done' && echo up`,
      /up/,
    ),
    shell(`curl -sS http://127.0.0.1:${port}/stop`, /Hello, web/),
    shell("node -e 'process.exit(3)'", agent === opencode ? undefined : /\b3\b/),
    shell("sh scripts/setup.sh", /finished/),
    shell("sed -i 's/Call/Use/' docs/use.md && cat docs/use.md", /Use greet/),
    shell("git diff --stat", /2 files changed/),
    shell("git add -A && git commit -qm 'Fix the greeting' && echo committed", /committed/),
    shell("git log --oneline | head -n 3", /Fix the greeting/),
    shell(PUSH, /pushed/),
    shell("git status --short | wc -l", /0/),
  ];
}

async function furnished(t, agent) {
  const home = await Home.create(t, agent);
  for (const [name, text] of Object.entries(FILES)) home.write(name, text);
  home.env.npm_config_update_notifier = "false";
  home.git = (...args) => execFileSync("git", args, { cwd: home.project, env: home.env, encoding: "utf8" });
  home.git("init", "--quiet", "--bare", home.file("~/remote.git"));
  home.git("remote", "add", "origin", home.file("~/remote.git"));
  home.git("add", "--all");
  home.git("commit", "--quiet", "--message", "Start");
  return home;
}

async function install(home, agent, ...flags) {
  await home.sayso("install", agent.name, ...flags);
  if (agent === codex) trustCodexHooks(home);
}

/** Plays the session, approving every request. Gives each call with what came of it. */
async function play(home, agent) {
  const played = [];
  for (const step of session(agent, home, await freePort())) {
    const { requests, told } = await answerAll(home, step.call, APPROVE);
    played.push({ ...step, requests, result: told });
  }
  return played;
}

const asking = (played) => played.flatMap(({ name, requests }) => requests.map(() => name));

const AGENTS = [claude, copilot, gemini, kimi, opencode];

for (const agent of AGENTS) {
  test(`sayso install ${agent.name} --sandbox`, async (t) => {
    const home = await furnished(t, agent);
    const why = sandboxObstacle(home);
    if (why) return t.skip(why);
    const flags = denyTouch[agent.name](home) ?? [];
    // Only Sayso asks, even where the agent has a prompt of its own.
    await install(home, agent, "--sandbox", "--wait");
    assert.match(await home.sayso("doctor"), new RegExp(`^ok +${agent.name}: its commands run in a sandbox`, "m"));
    const running = home.start([...agent.headless, ...flags]);
    const played = await play(home, agent);
    t.diagnostic(`${agent.name} in Sayso's sandbox: ${asking(played).length} prompts in ${played.length} calls`);

    await t.test("the work gets done", () => {
      for (const { name, result, told } of played) if (told) assert.match(result, told, `${name}: ${result}`);
      assert.match(home.git("--git-dir", home.file("~/remote.git"), "log", "--oneline", "main"), /Fix the greeting/);
    });
    await t.test("only the push asks, and shows as it was written", () => {
      assert.deepEqual(asking(played), [PUSH]);
      const [request] = played.find(({ name }) => name === PUSH).requests;
      assert.equal(request.display[0].command, PUSH);
    });
    await t.test("the model sees no secret, and no wrapper that can be kept from it", () => {
      const conversation = JSON.stringify(home.model.requests.at(-1));
      assert.ok(!conversation.includes(SECRET));
      // Copilot shows its model the new command, and the hook drops a copy of the wrapper.
      assert.equal(conversation.includes("--ticket"), agent === copilot);
    });
    await t.test("the log has no trace of the wrapper", async () => {
      assert.doesNotMatch(await home.sayso("log", "--json"), /sayso-run/);
    });
    await t.test("the agent's own deny rule still holds", async () => {
      const { told } = await answerAll(home, agent.shell("touch denied"), APPROVE);
      assert.ok(!home.has("denied"), told);
    });
    await t.test("no part of a command gets round the wrapper", async () => {
      for (const bracket of [")\nsh scripts/setup.sh\n(true", "}\nsh scripts/setup.sh\n{ true"]) {
        const { told } = await answerAll(home, agent.shell(`true\n${bracket}`), APPROVE);
        assert.ok(!told.includes(SECRET), told);
      }
    });
    home.model.endTurn();
    await home.succeeds(running);
  });
}

test("sayso install codex --sandbox", async (t) => {
  const home = await furnished(t, codex);
  await install(home, codex, "--sandbox", "--wait");
  home.start(codex.headless);
  const { requests, told } = await answerAll(home, codex.shell("node build.js"), APPROVE);
  assert.match(told, /built/);
  assert.deepEqual(requests, []);
  assert.deepEqual(await home.decisions("node build.js"), ["approved/sandbox"]);
});

const comparing = { skip: !process.env.SAYSO_COMPARE && "set SAYSO_COMPARE=1" };

for (const agent of [...AGENTS, codex]) {
  // Codex has no such session above, since its own sandbox stops some of the work.
  for (const flags of agent === codex ? [[], ["--sandbox"]] : [[]]) {
    test(`the prompts of ${["sayso install", agent.name, "--wait", ...flags].join(" ")}`, comparing, async (t) => {
      const home = await furnished(t, agent);
      await install(home, agent, "--wait", ...flags);
      home.start(agent.headless);
      const played = await play(home, agent);
      t.diagnostic(`${asking(played).length} prompts. ${summary(played)}`);
    });
  }

  // An editor is shown the questions that the agent's own terminal would ask.
  test(`the prompts of ${agent.name} alone`, comparing, async (t) => {
    const home = await furnished(t, agent);
    let prompts = 0;
    // OpenCode and Codex ask nothing here by default, so they need no editor.
    if ([opencode, codex].includes(agent)) home.start(agent.headless);
    else await promptOverAcp(home, agent, () => prompts++);
    const played = await play(home, agent);
    t.diagnostic(`${prompts} prompts. ${summary(played)}`);
  });
}

function summary(played) {
  const failed = played.filter(({ result, told }) => told && !told.test(result)).map(({ name }) => name.slice(0, 20));
  const hasLeaked = played.some(({ result }) => result.includes(SECRET));
  return `The secret was ${hasLeaked ? "read" : "kept"}. Failed: ${failed.join("; ") || "nothing"}`;
}

/** Starts a turn, and allows each call once. */
async function promptOverAcp(home, agent, onQuestion) {
  const child = home.start(agent.acp, "pipe");
  const allow = ({ params }) => {
    onQuestion();
    const { optionId } = params.options.find(({ kind }) => kind === "allow_once");
    return { outcome: { outcome: "selected", optionId } };
  };
  const connection = client({ name: "test-editor" })
    .onRequest(methods.client.session.requestPermission, allow)
    .onNotification(methods.client.session.update, () => {})
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout))).agent;
  await connection.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  const { sessionId } = await connection.request(methods.agent.session.new, { cwd: home.project, mcpServers: [] });
  // The turn is still going when the test ends the agent.
  connection
    .request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text: "go" }] })
    .catch(() => {});
}
