import { KEY, NODE_24, installed, tool } from "./shared.js";

// Without install scripts, the launcher is a stub.
const CLAUDE = installed("@anthropic-ai/claude-code-linux-x64/claude");

export const claude = {
  name: "claude",
  headless: [CLAUDE, "-p", "go", "--permission-mode", "default"],
  acp: [NODE_24, installed(".bin/claude-agent-acp")],
  settings: (url) => ({
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_EXECUTABLE: CLAUDE,
    },
    files: { ".claude/settings.json": JSON.stringify({ permissions: { defaultMode: "default" } }) },
  }),
  shell: (command) => tool("Bash", { command }),
  read: (path) => tool("Read", { file_path: path }),
  edit: (path, from, to) => tool("Edit", { file_path: path, old_string: from, new_string: to }),
};
