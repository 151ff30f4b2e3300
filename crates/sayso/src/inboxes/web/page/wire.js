// The connection to the gate: pairing, then Wire over a WebSocket that comes back by itself.
import { toast } from "./dom.js";

// `.ci/run` makes these types from docs/wire.schema.json. Only the type checker reads them.
/** @import * as Wire from "wire-schema" */

/**
 * A request as it comes to a client that asked for views.
 * @typedef {Wire.ApprovalRequest & {sayso: Wire.Details & {view: Wire.View}}} Request
 */

/**
 * A record of a call. The schema has its fields as optional, since they have defaults, but the gate sends them.
 * @typedef {Required<Omit<Wire.Record, "rule">> & Pick<Wire.Record, "rule"> & {result: Wire.Ending}} DecisionRecord
 */

/**
 * What each method gives, which the schema does not say.
 * @typedef {{
 *   "sayso/answer": Wire.Answered,
 *   "sayso/diff": Wire.Diff & {lines: Wire.Line[]},
 *   "sayso/grants": Wire.Grant[],
 *   "sayso/log": DecisionRecord[],
 *   "sayso/mode": unknown,
 *   "sayso/revoke": unknown,
 *   "sayso/sessions": Wire.SessionInfo[],
 *   "sayso/stats": Wire.Stats,
 *   "sayso/undo": Wire.Undone & {lines: Wire.Line[]},
 * }} Results
 */

/** @typedef {"online" | "offline" | "unpaired"} State */

/**
 * @typedef {object} Listener
 * @property {(state: State) => void} onState
 * @property {(request: Request) => void} onRequest
 * @property {(outcome: Wire.Outcome) => void} onSettled
 */

const TOKEN_KEY = "sayso-token";
const UNAUTHORIZED = 401;
const FIRST_RETRY_MS = 100;
const SLOWEST_RETRY_MS = 3000;

/** @type {Wire.Initialize} */
const INITIALIZE = {
  protocol_version: "1.10",
  capabilities: { sayso: { watch: "everything", views: true, parts: true } },
};

// In order, since a browser also names those that it is built on.
const BROWSERS = [
  { sign: "Firefox", name: "Firefox" },
  { sign: "Edg", name: "Edge" },
  { sign: "Chrome", name: "Chrome" },
  { sign: "Safari", name: "Safari" },
];
const SYSTEMS = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];

/** @type {WebSocket | undefined} */
let socket;
/** How many tries in a row have failed to connect. */
let failures = 0;
/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const unanswered = new Map();
let lastId = 0;

/**
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>}
 */
function send(method, params) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) throw new Error("There is no connection to Sayso.");
    lastId += 1;
    unanswered.set(lastId, { resolve, reject });
    socket.send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
  });
}

/**
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {Extract<Wire.Query, {method: Method}>["params"]} params
 * @returns {Promise<Results[Method]>}
 */
export function call(method, params) {
  return send(method, params);
}

/**
 * The part of a request's view that starts where an earlier one said.
 * @param {string} id
 * @param {number} from
 * @returns {Promise<Wire.View>}
 */
export function fetchPart(id, from) {
  return send("sayso/view", { id, from });
}

function deviceName() {
  const { userAgent } = navigator;
  const browser = BROWSERS.find(({ sign }) => userAgent.includes(sign))?.name ?? "Browser";
  const system = SYSTEMS.find((name) => userAgent.includes(name));
  return system ? `${browser} on ${system}` : browser;
}

/** Trades the code in the link, if there is one, for this browser's token. */
export async function pair() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return;
  history.replaceState(null, "", "#inbox");
  const body = JSON.stringify({ code, name: deviceName() });
  const response = await fetch("pair", { method: "POST", headers: { "content-type": "application/json" }, body });
  if (!response.ok) return;
  const { token } = await response.json();
  localStorage.setItem(TOKEN_KEY, token);
}

/** @param {Listener} listener */
export function connect(listener) {
  const token = localStorage.getItem(TOKEN_KEY);
  if (!token) {
    listener.onState("unpaired");
    return;
  }
  const address = new URL("wire", location.href).href.replace(/^http/, "ws");
  socket = new WebSocket(address, ["wire", `token.${token}`]);
  socket.onopen = () => onOpen(listener);
  socket.onmessage = (event) => onMessage(listener, event.data);
  socket.onclose = () => onClose(listener, token);
}

/** @param {Listener} listener */
async function onOpen(listener) {
  try {
    await send("initialize", INITIALIZE);
  } catch {
    socket?.close();
    return;
  }
  failures = 0;
  listener.onState("online");
}

/**
 * @param {Listener} listener
 * @param {string} text
 */
function onMessage(listener, text) {
  const { id, method, params, result, error } = JSON.parse(text);
  if (method === "request") {
    listener.onRequest(params.payload);
  } else if (params?.type === "ApprovalResponse") {
    listener.onSettled(params.payload.sayso);
  } else if (error && id === null) {
    toast(error.message);
  } else if (error) {
    unanswered.get(id)?.reject(new Error(error.message));
  } else {
    unanswered.get(id)?.resolve(result);
  }
  unanswered.delete(id);
}

/**
 * @param {Listener} listener
 * @param {string} token
 */
async function onClose(listener, token) {
  for (const { reject } of unanswered.values()) {
    reject(new Error("The connection was lost. Check whether that took effect."));
  }
  unanswered.clear();
  listener.onState("offline");
  if (await isRefused(token)) {
    listener.onState("unpaired");
    return;
  }
  const delay = Math.min(SLOWEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures);
  failures += 1;
  setTimeout(() => connect(listener), delay);
}

/**
 * A server that cannot be reached has not refused it.
 * @param {string} token
 */
async function isRefused(token) {
  try {
    const response = await fetch("paired", { headers: { authorization: `Bearer ${token}` } });
    return response.status === UNAUTHORIZED;
  } catch {
    return false;
  }
}
