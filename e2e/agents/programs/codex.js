import { KEY, NODE_24, installed, tool } from "./shared.js";

// Codex runs no hook for these.
const UNHOOKED = ["exec", "wait"];
// A hook gets a namespace and a name run together, but for these namespaces.
const UNSPOKEN_NAMESPACES = ["functions", "goals", "message_user", "permissions"];
// Longer than any test waits, or the model would be told that a script is still running in place of its result.
const PRAGMA = '// @exec: {"yield_time_ms": 600000}';

/** A call that the model makes itself. Even in code mode, that is how it starts subagents and speaks to the person. */
export const direct = (name, input, namespace) => ({ ...tool(name, input), namespace });

/** A call from a script in code mode's `exec` tool. */
function nested(name, input, namespace) {
  const identifier = namespace ? `${namespace}__${name}` : name;
  return tool("exec", `${PRAGMA}\ntext(await tools.${identifier}(${JSON.stringify(input)}));`);
}

function hookName(name, namespace) {
  if (namespace?.startsWith("mcp__")) return `${namespace}__${name}`;
  if (name === "exec_command") return "Bash";
  if (name === "spawn_agent" && namespace === "multi_agent_v1") return name;
  if (!namespace || UNSPOKEN_NAMESPACES.includes(namespace)) return name;
  return `${namespace}${name}`;
}

/** The description of `exec` has a heading for each tool that a script can call. */
function nestedHookNames(description) {
  const headings = description.matchAll(/^### `(?:(\w+)__)?(\w+)`/gm);
  return Array.from(headings, ([, namespace, name]) => hookName(name, namespace));
}

function hookNames(declared, namespace) {
  if (declared.type === "namespace") return declared.tools.flatMap((inner) => hookNames(inner, declared.name));
  if (declared.name === "exec") return nestedHookNames(declared.description);
  // Tool search and web search have only a type, and pass no hook either.
  if (!declared.name || UNHOOKED.includes(declared.name)) return [];
  return [hookName(declared.name, namespace)];
}

/**
 * What a hook would call each tool in one request to the model. Deferred tools, such as the goals' and MCP servers',
 * are in a request only once `tool_search` has found them, and never in code mode.
 */
function offered(body) {
  const declared = [body, ...body.input].flatMap((holder) => holder.tools ?? []);
  return declared.flatMap((each) => hookNames(each));
}

const codexOn = (model, call) => ({
  name: "codex",
  model,
  headless: [NODE_24, installed(".bin/codex"), "exec", "go", "--sandbox", "workspace-write"],
  settings: (url) => ({
    env: { MOCK_KEY: KEY },
    files: {
      ".codex/config.toml": `
        model = "${model}"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        features.apps = false
        # The home folder may be under /tmp, and must be outside the sandbox.
        sandbox_workspace_write.exclude_slash_tmp = true
        model_providers.mock = { name = "mock", base_url = "${url}/v1", env_key = "MOCK_KEY", wire_api = "responses" }
      `,
    },
  }),
  offered,
  call,
  shell: (cmd, workdir) => call("exec_command", { cmd, workdir }),
  unsandboxed: (cmd) => call("exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "test" }),
  edit: (path, from, to) =>
    call("apply_patch", `*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\n`),
});

export const codex = codexOn("gpt-5.5", direct);

/** Every later model has only code mode. */
export const codexInCodeMode = codexOn("gpt-6-sol", nested);
