// What each real agent gives away of why it makes a call: the prompt, its own claim, and the session's title.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { codex, codexInCodeMode } from "./programs/codex.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { trustCodexHooks } from "./codex-trust.js";
import { Editor } from "./editor.js";
import { Home } from "../support/home.js";

const PROMPT = "Tidy up with sk-ant-api03-Zx81kQp7Lm2Vt9Rw4Yb6Nc3Hd5Jf0Gs8Ae1Uo7Ti2Kq please";
const MASKED = "Tidy up with [secret] please";
const CLAIM = "It makes the pipe";
const COMMAND = "mkfifo pipe";

/** A command with the model's reason for it. Kimi's tool has no place for one. */
function explained(agent) {
  if (agent.name === "codex") return agent.call("exec_command", { cmd: COMMAND, justification: CLAIM });
  const call = agent.shell(COMMAND);
  return agent === kimi ? call : { ...call, input: { ...call.input, description: CLAIM } };
}

for (const agent of [claude, codex, codexInCodeMode, copilot, gemini, kimi, opencode]) {
  test(`the hook of ${agent.name}${agent.model ? `, on ${agent.model}` : ""}`, async (t) => {
    const home = await Home.create(t, agent);
    home.setPolicy(`ask = ["Bash(${COMMAND})"]`);
    await home.sayso("install", agent.name, "--wait");
    if (agent.name === "codex") trustCodexHooks(home);
    home.start(agent.headless.map((word) => (word === "go" ? PROMPT : word)));
    home.model.call(explained(agent));

    const request = await home.nextRequest();
    // OpenCode quotes a word of its command line that holds a space.
    assert.equal(request.prompt?.replaceAll('"', ""), MASKED);
    assert.equal(request.claim, agent === kimi ? null : CLAIM);
    // OpenCode has the model make a title, and this one says "Done." to all that is not scripted.
    assert.match(request.title, agent === opencode ? /^Done\.$|Tidy up with/ : /^Tidy up with/);
    assert.doesNotMatch(JSON.stringify(request), /Zx81kQp7/);
    assert.equal(request.worktree, home.project);
  });
}

for (const agent of [claude, copilot, gemini, kimi, opencode]) {
  test(`sayso acp in front of ${agent.name}`, async (t) => {
    const home = await Home.create(t, agent);
    const editor = await Editor.open(home, agent);
    await editor.turn(explained(agent), async () => {
      const request = await home.nextRequest();
      assert.equal(request.prompt, "go");
      assert.equal(request.claim, agent === kimi ? null : CLAIM);
      assert.match(request.title, /^(go|Done\.)$/);
      await home.sayso("approve", request.id);
    });
  });
}
