import { KEY, NODE_24, installed, tool } from "./shared.js";

// Without install scripts, the launcher is a stub.
const CLAUDE = installed("@anthropic-ai/claude-code-linux-x64/claude");

// Deferred tools are named only in a message, one to a line. Among the others, a placeholder stands for them.
const DEFERRED_LIST = /^The following deferred tools .*\n((?:.+\n?)+)/gm;
const PLACEHOLDER = "DeferredToolPlaceholder";

/** The tools in the body of one request to the model, by the names that a hook gets. */
function offered(body) {
  const loaded = (body.tools ?? []).map(({ name }) => name).filter((name) => name !== PLACEHOLDER);
  const texts = body.messages.flatMap(({ content }) => content).map((block) => block.text ?? block);
  const lists = [...texts.join("\n\n").matchAll(DEFERRED_LIST)];
  const deferred = lists.flatMap(([, list]) => list.match(/^[\w-]+(?=:|$)/gm) ?? []);
  return [...new Set([...loaded, ...deferred])];
}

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
  offered,
  shell: (command) => tool("Bash", { command }),
  unsandboxed: (command) => tool("Bash", { command, dangerouslyDisableSandbox: true }),
  read: (path) => tool("Read", { file_path: path }),
  write: (path, content) => tool("Write", { file_path: path, content }),
  edit: (path, from, to) => tool("Edit", { file_path: path, old_string: from, new_string: to }),
};
