import { KEY, NODE_24, installed, tool } from "./shared.js";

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
