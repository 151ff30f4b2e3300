// Puts each tool call to Sayso. Written by `sayso install opencode`; `sayso uninstall opencode` removes it.
import { spawn } from "node:child_process";

const COMMAND = "sayso hook opencode --wait";
/** The line that the hook puts before a command, to run it in the sandbox. */
const WRAPPER = /^exec .*sayso-run.* --ticket \w+ .*\|\| exit\n/;

/**
 * Resolves only if the hook allows the call, with what it has printed. Any failure rejects, and that stops the tool.
 * @param {object} call
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
function ask(call, signal) {
  return new Promise((resolve, reject) => {
    const hook = spawn("/bin/sh", ["-c", `exec ${COMMAND}`], { stdio: "pipe", signal });
    let reply = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => (reply += text));
    let why = "";
    hook.stderr.on("data", (text) => (why += text));
    hook.on("error", reject);
    hook.on("close", (status) =>
      status === 0 ? resolve(reply) : reject(new Error(why.trim() || "Sayso's hook failed")),
    );
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(call));
  });
}

/** @param {{directory: string}} project */
export const Sayso = async ({ directory }) => {
  /** @type {string[]} */
  let servers = [];
  /** @type {Map<string, string>} */
  const parents = new Map();
  /** @type {Map<string, AbortController>} */
  const turns = new Map();
  return {
    /** @param {{mcp?: object}} config */
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
    },
    /** @param {{event: {type: string, properties: {sessionID?: string, info?: {id: string, parentID?: string}}}}} happened */
    event: async ({ event: { type, properties } }) => {
      const { info, sessionID = "" } = properties;
      if (type === "session.created" && info?.parentID)
        parents.set(info.id, parents.get(info.parentID) ?? info.parentID);
      // After Esc the session goes idle while its hooks still wait.
      if (type === "session.idle") {
        turns.get(sessionID)?.abort();
        turns.delete(sessionID);
      }
    },
    /**
     * @param {{tool: string, sessionID: string, callID: string}} call
     * @param {{args: object}} input
     */
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const turn = turns.get(sessionID) ?? new AbortController();
      turns.set(sessionID, turn);
      // A subagent shares its parent's grants.
      const parent = parents.get(sessionID);
      const who = parent ? { sessionID: parent, agent_id: sessionID } : { sessionID };
      const call = { tool, callID, args, cwd: directory, mcp_servers: servers, rewrites: true, ...who };
      const reply = await ask(call, turn.signal);
      if (reply) Object.assign(args, JSON.parse(reply).args);
    },
    /**
     * Ends the call's checkpoint, and tells the model if a person amended its command. The tool has run, so there is
     * nothing to refuse if that fails.
     * @param {{tool: string, sessionID: string, callID: string, args?: object}} call
     * @param {{output?: string}} result
     */
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const who = { sessionID: parents.get(sessionID) ?? sessionID };
      const call = { ended: true, tool, callID, args, cwd: directory, mcp_servers: servers, ...who };
      const reply = await ask(call, new AbortController().signal).catch(() => "");
      if (reply) result.output = `${result.output ?? ""}\n\n${JSON.parse(reply).note}`;
    },
    /**
     * A model that saw the wrapper in its earlier calls would copy it.
     * @param {object} _
     * @param {{messages: {parts: {tool?: string, state?: {input?: {command?: unknown}}}[]}[]}} conversation
     */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const { tool, state } of messages.flatMap(({ parts }) => parts)) {
        if (tool !== "bash" || typeof state?.input?.command !== "string") continue;
        state.input = { ...state.input, command: state.input.command.replace(WRAPPER, "") };
      }
    },
  };
};
