import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { performance } from "node:perf_hooks";
import { json } from "node:stream/consumers";

import { protocols } from "./protocols.js";

/** A model on loopback that says nothing until the test gives it a step, so one run of an agent serves many tests. */
export class Model {
  #server = createServer((request, response) => this.#serve(request, response).catch(() => response.destroy()));
  #events = new EventEmitter();
  #steps = [];
  #awaitingResult;
  #replies = 0;
  /** The bodies of the agent's requests, oldest first. */
  requests = [];

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /**
   * Makes a tool call. The step that is returned gets a `result` once the agent has told the model of it, and the
   * times `madeAt` and `toldAt`.
   */
  call(call) {
    const step = { call };
    this.#steps.push(step);
    this.#events.emit("step");
    return step;
  }

  endTurn() {
    this.call(undefined);
  }

  /** Drops what a turn that ended early left unsaid. */
  forget() {
    this.#steps = [];
    this.#awaitingResult = undefined;
  }

  async #serve(request, response) {
    const protocol = protocols.find(({ path }) => path.test(request.url));
    if (!protocol) return void response.writeHead(404).end();
    const body = await json(request);
    this.requests.push(body);
    const call = protocol.isScripted(body) ? await this.#nextCall(protocol.lastResult(body)) : undefined;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(protocol.reply(`call_${++this.#replies}`, call).join(""));
  }

  async #nextCall(lastResult) {
    if (this.#awaitingResult) {
      this.#awaitingResult.toldAt = performance.now();
      this.#awaitingResult.result = JSON.stringify(lastResult);
    }
    while (this.#steps.length === 0) await once(this.#events, "step");
    this.#awaitingResult = this.#steps.shift();
    this.#awaitingResult.madeAt = performance.now();
    return this.#awaitingResult.call;
  }
}
