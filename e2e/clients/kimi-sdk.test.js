import assert from "node:assert/strict";
import { test } from "node:test";

import { createSession } from "@moonshot-ai/kimi-agent-sdk";

import { Home, SAYSO } from "../support/home.js";

test("Moonshot's SDK approves one call and rejects another", async (t) => {
  const home = await Home.create(t);
  const touch = (name) => {
    const call = { id: name, name: "Shell", arguments: JSON.stringify({ command: `touch ${name}` }) };
    return `tool_call: ${JSON.stringify(call)}`;
  };
  home.write("~/script.json", JSON.stringify([touch("wanted"), touch("unwanted")]));
  home.write(
    "~/.kimi/config.toml",
    `default_model = "m"
    providers.p = { type = "_scripted_echo", env = { KIMI_SCRIPTED_ECHO_SCRIPTS = "${home.file("~/script.json")}" } }
    models.m = { provider = "p", model = "scripted", max_context_size = 100000 }`,
  );
  // The SDK adds these to its own environment.
  const env = { ...home.env, SAYSO_HOME: "", XDG_CONFIG_HOME: "", XDG_DATA_HOME: "", KIMI_SHARE_DIR: "" };
  const session = createSession({ workDir: home.project, executable: SAYSO, env });
  const turn = session.prompt("go");
  const problems = [];
  for await (const event of turn) {
    if (event.type === "error") problems.push(event);
    if (event.type !== "ApprovalRequest") continue;
    await turn.approve(event.payload.id, event.payload.tool_call_id === "wanted" ? "approve" : "reject");
  }
  assert.equal((await turn.result).status, "finished");
  await session.close();
  assert.ok(home.has("wanted"));
  assert.ok(!home.has("unwanted"));
  assert.deepEqual(problems, []);
  assert.deepEqual(await home.decisions("touch"), ["approved/manual", "rejected/manual"]);
});
