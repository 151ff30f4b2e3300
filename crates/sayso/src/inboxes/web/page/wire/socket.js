// JSON-RPC over one WebSocket.

/**
 * @typedef {object} Listener
 * @property {() => void} onOpen
 * @property {() => void} onHeard Any message came.
 * @property {(message: any) => void} onNews One came that answers no call.
 * @property {(code: number | undefined) => void} onClose
 */

export class Socket {
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #unanswered = new Map();
  #lastId = 0;
  #socket;
  #listener;

  /**
   * @param {string} token
   * @param {Listener} listener
   */
  constructor(token, listener) {
    const address = new URL("wire", location.href).href.replace(/^http/, "ws");
    this.#listener = listener;
    this.#socket = new WebSocket(address, ["wire", `token.${token}`]);
    this.#socket.onopen = listener.onOpen;
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ code }) => this.close(code);
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  send(method, params) {
    return new Promise((resolve, reject) => {
      if (this.#socket.readyState !== WebSocket.OPEN) throw new Error("There is no connection to Sayso.");
      this.#lastId += 1;
      this.#unanswered.set(this.#lastId, { resolve, reject });
      this.#socket.send(JSON.stringify({ jsonrpc: "2.0", id: this.#lastId, method, params }));
    });
  }

  /**
   * Does not wait for the other side, which may never answer.
   * @param {number} [code] The other side's, if it was the one to close.
   */
  close(code) {
    this.#socket.onmessage = null;
    this.#socket.onclose = null;
    this.#socket.close();
    for (const { reject } of this.#unanswered.values()) {
      reject(new Error("The connection was lost. Check whether that took effect."));
    }
    this.#unanswered.clear();
    this.#listener.onClose(code);
  }

  /** @param {any} message */
  #receive(message) {
    this.#listener.onHeard();
    const caller = message.method ? undefined : this.#unanswered.get(message.id);
    if (!caller) {
      this.#listener.onNews(message);
      return;
    }
    this.#unanswered.delete(message.id);
    if (message.error) {
      caller.reject(new Error(message.error.message));
    } else {
      caller.resolve(message.result);
    }
  }
}
