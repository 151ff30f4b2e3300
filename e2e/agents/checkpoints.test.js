// Real agents say when a call has ended, so that its changes are told from a person's.

import assert from "node:assert/strict";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { codex } from "./programs/codex.js";
import { copilot } from "./programs/copilot.js";
import { gemini } from "./programs/gemini.js";
import { kimi } from "./programs/kimi.js";
import { opencode } from "./programs/opencode.js";
import { trustCodexHooks } from "./codex-trust.js";
import { Home } from "../support/home.js";

for (const agent of [claude, codex, copilot, gemini, kimi, opencode]) {
  test(`what ${agent.name} changes can be undone`, async (t) => {
    const home = await Home.create(t, agent);
    home.setPolicy('allow = ["Bash", "Edit"]');
    home.write("~/.config/sayso/config.toml", "checkpoints = true\n");
    const path = home.file("colour.txt");
    home.write(path, "green\n");
    await home.sayso("install", agent.name, "--wait");
    if (agent === codex) trustCodexHooks(home);
    const running = home.start(agent.headless);
    if (agent.read) await home.attempt(agent.read(path));

    const calls = {
      "an edit": agent.edit(path, "green", "blue"),
      "a command": agent.shell("rm colour.txt"),
      "a command that fails": agent.shell("rm colour.txt absent"),
    };
    for (const [name, call] of Object.entries(calls)) {
      await t.test(name, async () => {
        const told = await home.attempt(call);
        // Kimi does not wait for its hook after a tool.
        await home.until(`the end of ${told}`, async () => {
          const [latest] = await home.list("changes");
          return latest?.cause === "call" && !latest.is_running;
        });
        await home.sayso("undo");
        assert.equal(home.read(path), "green\n");
      });
    }
    home.model.endTurn();
    await home.succeeds(running);
  });
}
