import { KEY, installed, tool } from "./shared.js";

const COPILOT = installed("@github/copilot-linux-x64/copilot");

export const copilot = {
  name: "copilot",
  headless: [COPILOT, "-p", "go", "--allow-all-tools"],
  acp: [COPILOT, "--acp"],
  // With a provider of one's own it needs no GitHub login. The model's name decides which tools it offers.
  settings: (url) => ({
    env: {
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_TYPE: "anthropic",
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_API_KEY: KEY,
      COPILOT_MODEL: "claude-sonnet-4.6",
    },
  }),
  // A `preToolUse` hook gets these same names.
  offered: (body) => (body.tools ?? []).map(({ name }) => name),
  shell: (command) => tool("bash", { command, description: "Run it" }),
  read: (path) => tool("view", { path }),
  edit: (path, from, to) => tool("edit", { path, old_str: from, new_str: to }),
};
