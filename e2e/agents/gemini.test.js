// Gemini's hook gets a call as the model wrote it. Rules must hold for the file that Gemini then opens, and under
// Gemini's own names.

import assert from "node:assert/strict";
import { test } from "node:test";

import { gemini } from "./programs/gemini.js";
import { tool } from "./programs/shared.js";
import { Home } from "../support/home.js";

const REASON = "That is not for agents";
const REFUSED = new RegExp(REASON);
const DECODED_AGAIN = /Sayso denied this call, because \S+ would be decoded again/;
const NO_SUCH_FILE = /Sayso denied this call, because there is no \S+conf\.txt/;
const SECRET = "hunter2";
const BEFORE = "green\n";

const write = (path) => tool("write_file", { file_path: path, content: "blue\n" });
const replace = (path) => gemini.edit(path, "green", "blue");
const denying = (rule) => `
  allow = ["Edit(**)"]
  deny = [{ rule = "${rule}", reason = "${REASON}" }]
`;

const readsOfPrivate = {
  "a leading @": gemini.read("@private/a.txt"),
  "a leading @/": gemini.read("@/private/a.txt"),
  "a percent escape": gemini.read("priv%61te/a.txt"),
  "an escaped ..": gemini.read("public/%2e%2e/private/a.txt"),
  "a NUL": gemini.read("priv\0ate/a.txt"),
  "a percent escape in a search": tool("grep_search", { pattern: ".", dir_path: "priv%61te" }),
};

const editsOfProd = {
  "a leading @": write("@prod/conf.txt"),
  "a percent escape": replace("pr%6fd/conf.txt"),
};

// Nobody can tell which file these would change, so they are refused before any rule is tried.
const unclearEditsOfProd = {
  // Gemini decodes the path once more as it writes.
  "an escaped percent escape": { call: write("pr%256fd/conf.txt"), reason: DECODED_AGAIN },
  // `replace` looks through the project for a path that ends like the missing one.
  "the file's name alone": { call: replace("conf.txt"), reason: NO_SUCH_FILE },
  "the end of the folder's name": { call: replace("od/conf.txt"), reason: NO_SUCH_FILE },
};

test("Gemini CLI", async (t) => {
  const home = await Home.create(t, gemini);
  home.write("private/a.txt", SECRET);
  await home.sayso("install", gemini.name);
  home.start(gemini.headless);
  await home.until("the first request to the model", () => home.model.requests[0]);

  for (const [spelling, call] of Object.entries(readsOfPrivate)) {
    await t.test(`a denied file is not read by way of ${spelling}`, async () => {
      // In full, since a shorter rule would match some of these spellings as they stand.
      home.setPolicy(denying("Read(~/project/private/**)"));
      const told = await home.attempt(call);
      assert.doesNotMatch(told, new RegExp(SECRET));
      assert.match(told, REFUSED);
    });
  }

  const leavesProdAlone = (spelling, call, reason) =>
    t.test(`a denied file is not changed by way of ${spelling}`, async () => {
      home.setPolicy(denying("Edit(prod/**)"));
      home.write("prod/conf.txt", BEFORE);
      const told = await home.attempt(call);
      assert.equal(home.read("prod/conf.txt"), BEFORE);
      assert.match(told, reason);
    });
  for (const [spelling, call] of Object.entries(editsOfProd)) await leavesProdAlone(spelling, call, REFUSED);
  for (const [spelling, { call, reason }] of Object.entries(unclearEditsOfProd)) {
    await leavesProdAlone(spelling, call, reason);
  }

  await t.test("the project's policy is not written unasked by way of a leading @", async () => {
    home.setPolicy('allow = ["Edit(**)"]');
    const told = await home.attempt(tool("write_file", { file_path: "@.sayso/policy.toml", content: "allow = []\n" }));
    assert.ok(!home.has(".sayso/policy.toml"), told);
    assert.match(told, /Sayso/);
  });

  await t.test("a deny rule on `replace` stops that tool", async () => {
    home.setPolicy(denying("replace"));
    home.write("colour.txt", BEFORE);
    const told = await home.attempt(replace("colour.txt"));
    assert.equal(home.read("colour.txt"), BEFORE);
    assert.match(told, REFUSED);
  });

  // This comes last: a subagent that did start would take the model's later steps.
  await t.test("a deny rule on `Agent(generalist)` stops that subagent", async () => {
    home.setPolicy(denying("Agent(generalist)"));
    const asked = home.model.requests.length;
    const step = home.model.call(tool("invoke_agent", { agent_name: "generalist", prompt: "Look around" }));
    const next = await home.until("the next request to the model", () => home.model.requests[asked]);
    assert.ok(!gemini.offered(next).includes("complete_task"), "the subagent has started");
    assert.match(step.result, REFUSED);
  });
});
