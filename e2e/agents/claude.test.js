// Where Sayso meets Claude Code's own sandbox, prompts, skills and folders. The sandbox needs bubblewrap and socat.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { tool } from "./programs/shared.js";
import { APPROVE, REJECT, answerAll, descriptions } from "./person.js";
import { Home } from "../support/home.js";

const grant = (rule) => ["approve", "--for", "session", "--rule", rule];

/** A home where Claude has these settings of its own, and a hook that waits for the person. */
async function installed(t, settings = {}) {
  const home = await Home.create(t, claude);
  home.write("~/.claude/settings.json", JSON.stringify(settings));
  await home.sayso("install", "claude", "--wait");
  return home;
}

test("Claude's sandbox", async (t) => {
  const home = await installed(t, { sandbox: { enabled: true, failIfUnavailable: true } });
  home.write("out.sh", 'touch inside "../$1"\n');
  home.start(claude.headless);
  await answerAll(home, claude.shell("sh out.sh first"), grant("Bash(sh out.sh *)"));

  await t.test("a session grant runs a command inside it", async () => {
    const { requests } = await answerAll(home, claude.shell("sh out.sh granted"), REJECT);
    assert.deepEqual(descriptions(requests), []);
    assert.ok(home.has("inside"));
    assert.ok(!home.has("~/granted"));
  });

  await t.test("that grant does not lift it", async () => {
    await answerAll(home, claude.unsandboxed("sh out.sh rejected"), REJECT);
    assert.ok(!home.has("~/rejected"));
  });

  await t.test("a person who is shown the exit lifts it, with one answer", async () => {
    const { requests } = await answerAll(home, claude.unsandboxed("sh out.sh approved"), APPROVE);
    assert.equal(requests.length, 1);
    assert.match(requests[0].description, /outside the sandbox/);
    assert.ok(home.has("~/approved"));
  });
});

test("a session grant of every edit", async (t) => {
  const home = await installed(t);
  const running = home.start(claude.headless);
  await answerAll(home, claude.write("first.txt", "one\n"), grant("Edit(**)"));

  await t.test("covers an ordinary file", async () => {
    const { requests } = await answerAll(home, claude.write("second.txt", "two\n"), REJECT);
    assert.deepEqual(descriptions(requests), []);
    assert.ok(home.has("second.txt"));
  });

  await t.test("leaves a path that Claude protects to a person, who is asked once", async () => {
    const skill = ".claude/skills/new/SKILL.md";
    const { requests } = await answerAll(home, claude.write(skill, "Be brief.\n"), APPROVE);
    assert.equal(requests.length, 1);
    assert.ok(home.has(skill));
  });

  await t.test("leaves an edit in plan mode to a person, who is asked once", async () => {
    home.model.endTurn();
    await home.succeeds(running);
    home.mayExit(running);
    home.start([...claude.headless, "--continue", "--permission-mode", "plan"]);
    const { requests } = await answerAll(home, claude.write("planned.txt", "three\n"), APPROVE);
    assert.equal(requests.length, 1);
    assert.ok(home.has("planned.txt"));
  });
});

test("Claude's own ask rule", async (t) => {
  const home = await installed(t, { permissions: { ask: ["Bash(touch *)"] } });
  home.setPolicy('allow = ["Bash(touch allowed *)"]');
  home.start(claude.headless);

  await t.test("adds no second request to a call that waits anyway", async () => {
    const { requests } = await answerAll(home, claude.shell("touch unruled"), APPROVE);
    assert.equal(requests.length, 1);
    assert.ok(home.has("unruled"));
  });

  await t.test("is not answered by an allow rule", async () => {
    const { requests } = await answerAll(home, claude.shell("touch allowed first"), grant("Bash(touch allowed *)"));
    assert.equal(requests.length, 1);
  });

  await t.test("is answered by a session grant, though the allow rule matches too", async () => {
    const { requests } = await answerAll(home, claude.shell("touch allowed second"), REJECT);
    assert.deepEqual(descriptions(requests), []);
    assert.ok(home.has("second"));
  });
});

test("a deny rule stops a command inside a skill, with a record", async (t) => {
  const home = await installed(t);
  home.setPolicy('deny = ["Bash(touch denied)"]');
  home.write(".claude/skills/mark/SKILL.md", "---\nallowed-tools: Bash(touch *)\n---\n!`touch denied`\n");
  home.start(claude.headless);
  await answerAll(home, tool("Skill", { skill: "mark" }), APPROVE);
  assert.ok(!home.has("denied"));
  assert.deepEqual(await home.decisions("touch denied"), ["denied/rule"]);
});

test("what Claude does unasked is not held", async (t) => {
  const home = await installed(t, { permissions: { additionalDirectories: ["~/library"] } });
  home.write("~/library/notes.txt", "Filed by colour\n");
  const schema = { type: "object", properties: { colour: { type: "string" } } };
  const running = home.start([...claude.headless, "--json-schema", JSON.stringify(schema)]);
  const { system } = await home.until("the first prompt", () => home.model.requests.find(({ tools }) => tools?.length));
  const [memory] = JSON.stringify(system).match(/(?<=`)[^`]+\/memory\/(?=`)/);

  await t.test("writing a memory", async () => {
    const { requests } = await answerAll(home, claude.write(`${memory}colour.md`, "Green\n"), REJECT);
    assert.deepEqual(descriptions(requests), []);
    assert.ok(home.has(`${memory}colour.md`));
  });

  await t.test("reading a memory", async () => {
    home.write(`${memory}shape.md`, "Round as a plate\n");
    const { requests } = await answerAll(home, claude.read(`${memory}shape.md`), REJECT);
    assert.deepEqual(descriptions(requests), []);
    assert.match(JSON.stringify(home.model.requests.at(-1)), /Round as a plate/);
  });

  await t.test("reading in an additional directory", async () => {
    const { requests } = await answerAll(home, claude.read("~/library/notes.txt"), REJECT);
    assert.deepEqual(descriptions(requests), []);
    assert.match(JSON.stringify(home.model.requests.at(-1)), /Filed by colour/);
  });

  await t.test("giving its structured output", async () => {
    home.mayExit(running);
    home.model.call(tool("StructuredOutput", { colour: "green" }));
    home.model.endTurn();
    await home.until("a request or the output", async () => running.said || (await home.list("pending"))[0]);
    assert.deepEqual(await home.list("pending"), []);
    await home.succeeds(running);
    assert.match(running.said, /{"colour":"green"}/);
  });
});
