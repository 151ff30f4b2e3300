// The connection to the gate: pairing, then Wire over a WebSocket that comes back by itself.

/**
 * @typedef {{text: string, kind: string, marked: boolean}} Span
 * @typedef {{kind: string, number?: number, spans: Span[]}} Line
 * @typedef {{summary: string, asker: string, wish: string, reasons: string[], once_only: boolean, lines: Line[]}} View
 * @typedef {{session: {cwd: string}, project: string, asked_at: number, decision: {suggested: string[]}, view: View}} Details
 * @typedef {{id: string, sayso: Details}} Request
 * @typedef {{request_id: string, result: string, reason: string, feedback: string, answered_by: string | null, granted: string[]}} Outcome
 * @typedef {object} Listener
 * @property {(state: "online" | "offline" | "unpaired") => void} onState
 * @property {(request: Request) => void} onRequest
 * @property {(outcome: Outcome) => void} onSettled
 */

const TOKEN = "sayso-token";

/** @type {WebSocket | undefined} */
let socket;
/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const calls = new Map();
let lastCall = 0;

/**
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>}
 */
export function call(method, params = {}) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) throw new Error("There is no connection to Sayso.");
    calls.set(++lastCall, { resolve, reject });
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: lastCall, method, params }));
  });
}

function deviceName() {
  const first = (/** @type {string[]} */ names) => names.find((name) => navigator.userAgent.includes(name));
  const system = first(["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"]);
  return `${first(["Firefox", "Edg", "Chrome", "Safari"])?.replace("Edg", "Edge") ?? "Browser"}${system ? ` on ${system}` : ""}`;
}

/** Trades the code in the link, if there is one, for this browser's token. */
export async function pair() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return;
  history.replaceState(null, "", "#inbox");
  const body = JSON.stringify({ code, name: deviceName() });
  const response = await fetch("pair", { method: "POST", headers: { "content-type": "application/json" }, body });
  if (response.ok) localStorage.setItem(TOKEN, (await response.json()).token);
}

/**
 * @param {Listener} listener
 * @param {number} failures How many tries in a row have failed.
 */
export function connect(listener, failures = 0) {
  const token = localStorage.getItem(TOKEN);
  if (!token) return listener.onState("unpaired");
  const address = new URL("wire", location.href).href.replace(/^http/, "ws");
  socket = new WebSocket(address, ["wire", `token.${token}`]);
  socket.onopen = () => {
    const capabilities = { sayso: { watch: "everything", views: true } };
    const online = () => {
      failures = 0;
      listener.onState("online");
    };
    call("initialize", { protocol_version: "1.10", capabilities }).then(online, () => socket?.close());
  };
  socket.onmessage = ({ data }) => {
    const { id, method, params, result, error } = JSON.parse(data);
    if (method === "request") listener.onRequest(params.payload);
    else if (params?.type === "ApprovalResponse") listener.onSettled(params.payload.sayso);
    else if (error) calls.get(id)?.reject(new Error(error.message));
    else calls.get(id)?.resolve(result);
    calls.delete(id);
  };
  socket.onclose = async () => {
    for (const { reject } of calls.values())
      reject(new Error("The connection was lost. Check whether that took effect."));
    calls.clear();
    listener.onState("offline");
    const check = await fetch("paired", { headers: { authorization: `Bearer ${token}` } }).catch(() => undefined);
    if (check?.status === 401) listener.onState("unpaired");
    else setTimeout(() => connect(listener, failures + 1), Math.min(3000, 100 * 2 ** failures));
  };
}
