// The connection to the gate. It notices when it has stalled, and comes back by itself.
import { link, noteStatus } from "../state/link.js";
import { notify } from "../state/notice.js";
import { forgetToken, storedToken } from "./pairing.js";
import { challengeServer } from "./proof.js";
import { Socket } from "./socket.js";

/** @import { Initialize, Outcome, View } from "wire-schema" */
/** @import { Params, Request, Results } from "./types.js" */

/**
 * @typedef {object} Listener
 * @property {() => void} onConnected All that waits is sent after this.
 * @property {(request: Request) => void} onRequest
 * @property {(outcome: Outcome) => void} onSettled
 * @property {() => void} onUnpaired
 */

const REVOKED = 4001;
const FIRST_RETRY_MS = 100;
const SLOWEST_RETRY_MS = 3000;
const BEAT_MS = 1000;
/** After this many beats with nothing heard, nothing can be answered. */
const BEATS_TO_DOUBT = 3;
/** After this many, it starts again. Each try in a row gets as many more, since the line may only be slow. */
const BEATS_TO_GIVE_UP = 5;
const MOST_BEATS = 30;
/** A decision is dropped if the gate takes longer than this to show that it is there. */
const STALE_MS = 3000;
const NOT_SENT = "Sayso did not respond in time, so that was not sent.";

/** @type {Initialize} */
const INITIALIZE = {
  protocol_version: "1.10",
  capabilities: { sayso: { watch: "everything", views: true, parts: true } },
};

/** @type {Socket | undefined} */
let socket;
/** How many tries in a row have ended without a status from the gate. */
let failures = 0;

/**
 * @param {string} method
 * @param {object} params
 */
async function send(method, params) {
  if (!socket) throw new Error("There is no connection to Sayso.");
  return socket.send(method, params);
}

/**
 * For what changes nothing.
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {Params<Method>} params
 * @returns {Promise<Results[Method]>}
 */
export function query(method, params) {
  return send(method, params);
}

/**
 * The part of a request's view that starts where an earlier one said.
 * @param {string} id
 * @param {number} from
 * @returns {Promise<View>}
 */
export function fetchPart(id, from) {
  return send("sayso/view", { id, from });
}

async function refreshStatus() {
  noteStatus(await query("sayso/revision", {}));
  failures = 0;
}

/** The heartbeat tells if it fails. */
function poll() {
  refreshStatus().catch(() => {});
}

/** What is written to a stalled connection may arrive at any later time. So a decision follows a fresh sign of life. */
async function checkLine() {
  const start = Date.now();
  const isAlive = await refreshStatus().then(
    () => true,
    () => false,
  );
  if (!isAlive || Date.now() - start > STALE_MS) throw new Error(NOT_SENT);
}

/**
 * For what changes something.
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {Params<Method>} params
 * @returns {Promise<Results[Method]>}
 */
export async function decide(method, params) {
  await checkLine();
  const result = await send(method, params);
  poll();
  return result;
}

function beatsOfPatience() {
  return Math.min(MOST_BEATS, BEATS_TO_GIVE_UP * (failures + 1));
}

/** One try at being connected, from its opening to its end. */
class Attempt {
  #silentBeats = 0;
  #isInitialized = false;
  #heart = setInterval(() => this.#beat(), BEAT_MS);
  #token;
  #listener;

  /**
   * @param {string} token
   * @param {Listener} listener
   */
  constructor(token, listener) {
    this.#token = token;
    this.#listener = listener;
    this.socket = new Socket(token, {
      onOpen: () => this.#initialize(),
      onHeard: () => this.#noteLife(),
      onNews: (message) => this.#pass(message),
      onClose: (code) => this.#end(code),
    });
  }

  async #initialize() {
    try {
      await this.socket.send("initialize", INITIALIZE);
    } catch {
      // If the socket is still open, its silence ends it.
      return;
    }
    this.#isInitialized = true;
    link.set({ trouble: null });
    this.#listener.onConnected();
    this.#noteLife();
    this.#beat();
  }

  #noteLife() {
    this.#silentBeats = 0;
    if (this.#isInitialized && link.value.state !== "online") link.set({ state: "online" });
  }

  /** Beats are counted, not timed, so that a page that was busy or asleep does not blame the line. */
  #beat() {
    if (this.#silentBeats >= beatsOfPatience()) {
      this.socket.close();
      return;
    }
    if (this.#silentBeats >= BEATS_TO_DOUBT) link.set({ state: "offline" });
    if (this.#silentBeats === 0 && this.#isInitialized) poll();
    this.#silentBeats += 1;
  }

  /** @param {any} message */
  #pass({ method, params, error }) {
    if (method === "request") {
      this.#listener.onRequest(params.payload);
    } else if (params?.type === "ApprovalResponse") {
      this.#listener.onSettled(params.payload.sayso);
    } else if (error) {
      notify(error.message);
    }
  }

  /** @param {number | undefined} code */
  #end(code) {
    clearInterval(this.#heart);
    if (code === REVOKED) {
      unpair(this.#token, this.#listener);
    } else {
      tryLater(this.#listener);
    }
  }
}

/**
 * @param {string} token
 * @param {Listener} listener
 */
function unpair(token, listener) {
  forgetToken(token);
  link.set({ state: "offline", trouble: link.value.trouble ?? "Its pairing was revoked." });
  connect(listener);
}

/** @param {Listener} listener */
function tryLater(listener) {
  link.set({ state: "offline" });
  const delay = Math.min(SLOWEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures);
  failures += 1;
  setTimeout(() => connect(listener), delay);
}

/** @param {Listener} listener */
export async function connect(listener) {
  const token = storedToken();
  if (!token) {
    link.set({ state: "unpaired" });
    listener.onUnpaired();
    return;
  }
  const server = await challengeServer(token, beatsOfPatience() * BEAT_MS);
  if (server === "proven") {
    socket = new Attempt(token, listener).socket;
  } else if (server === "refused") {
    unpair(token, listener);
  } else {
    tryLater(listener);
  }
}
