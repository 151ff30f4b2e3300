import { KEY, NODE_24, installed, tool } from "./shared.js";

const KIMI = [NODE_24, installed(".bin/kimi")];

export const kimi = {
  name: "kimi",
  headless: [...KIMI, "-p", "go"],
  acp: [...KIMI, "acp"],
  settings: (url) => ({
    env: { KIMI_DISABLE_TELEMETRY: "1", KIMI_CODE_NO_AUTO_UPDATE: "1" },
    files: {
      ".kimi-code/config.toml": `
        default_model = "m"
        telemetry = false
        providers.mock = { type = "kimi", base_url = "${url}/v1", api_key = "${KEY}" }
        models.m = { provider = "mock", model = "mock", max_context_size = 200000 }
      `,
    },
  }),
  offered: (body) => (body.tools ?? []).map((offer) => offer.function.name),
  shell: (command) => tool("Bash", { command }),
  read: (path) => tool("Read", { path }),
  edit: (path, from, to) => tool("Edit", { path, old_string: from, new_string: to }),
};
