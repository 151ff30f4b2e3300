import { KEY, installed, tool } from "./shared.js";

// Without install scripts, the launcher is a stub.
const OPENCODE = installed("opencode-linux-x64/bin/opencode");
const OPENCODE_DOWNLOADS = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];

export const opencode = {
  name: "opencode",
  headless: [OPENCODE, "run", "go"],
  // By default it never asks the editor.
  acp: ["env", 'OPENCODE_PERMISSION={"bash":"ask"}', OPENCODE, "acp"],
  settings: (url) => ({
    env: {
      ...Object.fromEntries(OPENCODE_DOWNLOADS.map((what) => [`OPENCODE_DISABLE_${what}`, "1"])),
      npm_config_offline: "true",
    },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "mock/m",
        provider: {
          mock: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1`, apiKey: KEY }, models: { m: {} } },
        },
      }),
    },
  }),
  offered: (body) => (body.tools ?? []).map((offer) => offer.function.name),
  shell: (command) => tool("bash", { command, description: "Run it" }),
  read: (path) => tool("read", { filePath: path }),
  edit: (path, from, to) => tool("edit", { filePath: path, oldString: from, newString: to }),
};
