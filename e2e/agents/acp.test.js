// Real agents, with no hook, behind `sayso acp`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { assertToolsAreClassed } from "./classed.js";
import { Editor } from "./editor.js";
import { Home } from "../support/home.js";

// The calls use `mkfifo`, since Claude offers no "always" for `touch`.

// Each agent, with its ids for the options "allow once" and "reject once".
const AGENTS = [
  [claude, "allow-once", "reject"],
  [copilot, "allow_once", "reject_once"],
  [gemini, "proceed_once", "cancel"],
  [kimi, "approve_once", "reject"],
  [opencode, "once", "reject"],
];

for (const [agent, once, reject] of AGENTS) {
  test(`sayso acp in front of ${agent.name}`, async (t) => {
    const home = await Home.create(t, agent);
    home.setPolicy('allow = ["Bash(mkfifo allowed)"]\ndeny = ["Bash(mkfifo denied)"]');
    const editor = await Editor.open(home, agent);

    // Has the agent make a file, and checks what the agent was told, what came of it and what was recorded.
    const make = async (file, told, decision, meanwhile) => {
      assert.deepEqual(await editor.turn(agent.shell(`mkfifo ${file}`), meanwhile), [told]);
      assert.equal(home.has(file), told === once);
      assert.equal(editor.questions.length, meanwhile ? 1 : 0, "questions in the editor");
      assert.deepEqual(await home.decisions(`mkfifo ${file}`), [decision]);
      assert.deepEqual(await home.list("pending"), []);
    };
    const choosing = (kind) => async () => (await editor.question()).choose(kind);

    await t.test("a rule allows, and the editor is not asked", () => make("allowed", once, "approved/rule"));
    await t.test("a rule denies, and the editor is not asked", () => make("denied", reject, "denied/rule"));
    await t.test("the editor approves", () => make("approved", once, "approved/manual", choosing("allow_once")));
    await t.test("the editor rejects", () => make("rejected", reject, "rejected/manual", choosing("reject_once")));

    await t.test("`sayso approve` answers first, and the editor's question is withdrawn", () =>
      make("raced", once, "approved/manual", async () => {
        const question = await editor.question();
        const request = await home.nextRequest();
        assert.equal(request.agent, agent.name);
        await home.sayso("approve", request.id);
        await home.until("the question to be withdrawn", () => question.signal.aborted);
        question.choose("reject_once");
      }),
    );

    await t.test('"always" becomes a grant in Sayso, and the agent is told only "once"', async () => {
      await make("first", once, "approved_for_session/manual", choosing("allow_always"));
      assert.deepEqual(
        (await home.list("grants")).map(({ rule }) => rule),
        ["Bash(mkfifo *)"],
      );
      await make("second", once, "approved/auto_session");
    });

    // Some tools are offered only when there is a person to answer.
    await t.test("every tool that it offers its model is classed", () => assertToolsAreClassed(home, agent));
  });
}
