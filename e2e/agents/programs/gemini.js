import { KEY, NODE_24, installed, tool } from "./shared.js";

const GEMINI = [NODE_24, installed(".bin/gemini")];

export const gemini = {
  name: "gemini",
  headless: [...GEMINI, "-p", "go", "--yolo"],
  acp: [...GEMINI, "--acp"],
  settings: (url) => ({
    env: {
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: KEY,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
    },
    files: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        model: { name: "gemini-2.5-pro" },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      }),
    },
  }),
  offered: (body) => (body.tools ?? []).flatMap((group) => group.functionDeclarations ?? []).map(({ name }) => name),
  shell: (command) => tool("run_shell_command", { command }),
  read: (path) => tool("read_file", { file_path: path }),
  edit: (path, from, to) => tool("replace", { file_path: path, old_string: from, new_string: to, instruction: "Edit" }),
};
