// Puts each tool call to Sayso. Written by `sayso install opencode`; `sayso uninstall opencode` removes it.
import { spawn } from "node:child_process";

const COMMAND = "sayso hook opencode --wait";
/** The line that the hook puts before a command, to run it in the sandbox. */
const WRAPPER = /^exec .*sayso-run.* --ticket \w+ .*\|\| exit\n/;
/** What OpenCode calls a session until it has made a title. */
const UNTITLED = /^New session - /;
const MAX_PROMPT_LENGTH = 16384;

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
  /** @type {Map<string, {title?: string, first_prompt?: string, prompt?: string}>} */
  const purposes = new Map();
  return {
    /** @param {{mcp?: object}} config */
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
    },
    /** @param {{event: {type: string, properties: {sessionID?: string, info?: {id: string, parentID?: string, title?: string}}}}} happened */
    event: async ({ event: { type, properties } }) => {
      const { info, sessionID = "" } = properties;
      if (type === "session.created" && info?.parentID)
        parents.set(info.id, parents.get(info.parentID) ?? info.parentID);
      if (type === "session.updated" && info?.title && !UNTITLED.test(info.title))
        purposes.set(info.id, { ...purposes.get(info.id), title: info.title.toWellFormed() });
      // After Esc the session goes idle while its hooks still wait.
      if (type === "session.idle") {
        turns.get(sessionID)?.abort();
        turns.delete(sessionID);
      }
    },
    /**
     * @param {{sessionID: string}} session
     * @param {{parts?: {type: string, text?: string, synthetic?: boolean}[]}} message
     */
    "chat.message": async ({ sessionID }, { parts = [] }) => {
      const typed = parts.filter(({ type, synthetic }) => type === "text" && !synthetic);
      const whole = typed.map(({ text }) => text).join("\n");
      // Half a character is not JSON that the hook can read.
      const prompt = whole.slice(0, MAX_PROMPT_LENGTH).toWellFormed();
      if (prompt) purposes.set(sessionID, { first_prompt: prompt, ...purposes.get(sessionID), prompt });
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
      const purpose = purposes.get(parent ?? sessionID);
      const call = { tool, callID, args, cwd: directory, mcp_servers: servers, rewrites: true, purpose, ...who };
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
