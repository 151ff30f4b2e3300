// How to start each pinned agent on a scripted model, and what its tools are called.
// `headless` approves all by itself where it can, so that only Sayso stands in a call's way.

import { fileURLToPath } from "node:url";

const KEY = "made-up-key";
const installed = (path) => fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url));
const tool = (name, input) => ({ name, input });

// Without install scripts, the launchers of Claude Code and OpenCode are stubs.
const CLAUDE = installed("@anthropic-ai/claude-code-linux-x64/claude");
const OPENCODE = installed("opencode-linux-x64/bin/opencode");
const NODE_24 = installed("node24/bin/node");
const GEMINI = [NODE_24, installed(".bin/gemini")];
const KIMI = [NODE_24, installed(".bin/kimi")];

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

export const codex = {
  name: "codex",
  headless: [NODE_24, installed(".bin/codex"), "exec", "go", "--sandbox", "workspace-write"],
  settings: (url) => ({
    env: { MOCK_KEY: KEY },
    files: {
      ".codex/config.toml": `
        model = "gpt-5.5"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features = { plugins = false, apps = false }
        # The home folder may be under /tmp, and must be outside the sandbox.
        sandbox_workspace_write.exclude_slash_tmp = true
        model_providers.mock = { name = "mock", base_url = "${url}/v1", env_key = "MOCK_KEY", wire_api = "responses" }
      `,
    },
  }),
  shell: (cmd) => tool("exec_command", { cmd }),
  unsandboxed: (cmd) => tool("exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "test" }),
  edit: (path, from, to) =>
    tool("apply_patch", `*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\n`),
};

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
  shell: (command) => tool("run_shell_command", { command }),
  read: (path) => tool("read_file", { file_path: path }),
  edit: (path, from, to) => tool("replace", { file_path: path, old_string: from, new_string: to, instruction: "Edit" }),
};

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
  shell: (command) => tool("Bash", { command }),
  read: (path) => tool("Read", { path }),
  edit: (path, from, to) => tool("Edit", { path, old_string: from, new_string: to }),
};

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
  shell: (command) => tool("bash", { command, description: "Run it" }),
  read: (path) => tool("read", { filePath: path }),
  edit: (path, from, to) => tool("edit", { filePath: path, oldString: from, newString: to }),
};
