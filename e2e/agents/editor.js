import { Readable, Writable } from "node:stream";

import { PROTOCOL_VERSION, client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

import { SAYSO } from "../support/home.js";

/** An editor, made of the official ACP client, with one session of an agent behind `sayso acp`. */
export class Editor {
  /** The permission requests of the latest turn. */
  questions = [];
  #home;
  #agent;
  #sessionId;

  static async open(home, agent) {
    const editor = new Editor();
    // `tee` keeps what the agent is told, which the editor cannot see.
    const tapped = ["sh", "-c", 'tee "$HOME/told.jsonl" | "$@"', "sh", ...agent.acp];
    const proxy = home.start([SAYSO, "acp", "--", ...tapped], "pipe");
    editor.#home = home;
    editor.#agent = client({ name: "test-editor" })
      .onRequest(methods.client.session.requestPermission, (request) => editor.#show(request))
      .onNotification(methods.client.session.update, () => {})
      .connect(ndJsonStream(Writable.toWeb(proxy.stdin), Readable.toWeb(proxy.stdout))).agent;
    await editor.#request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
    const session = await editor.#request(methods.agent.session.new, { cwd: home.project, mcpServers: [] });
    editor.#sessionId = session.sessionId;
    return editor;
  }

  /**
   * Runs a turn in which the model makes one call, while the person does `meanwhile`.
   * Gives the ids of the options that the agent was told had been chosen.
   */
  async turn(call, meanwhile) {
    const earlier = this.#choices().length;
    this.questions = [];
    // Some agents end the turn at a refusal, without asking the model again.
    this.#home.model.forget();
    this.#home.model.call(call);
    this.#home.model.endTurn();
    const prompt = { sessionId: this.#sessionId, prompt: [{ type: "text", text: "go" }] };
    await Promise.all([this.#request(methods.agent.session.prompt, prompt), meanwhile?.()]);
    return this.#choices().slice(earlier);
  }

  question() {
    return this.#home.until("a question in the editor", () => this.questions[0]);
  }

  #show({ params, signal }) {
    return new Promise((resolve) => {
      const choose = (kind) => {
        const { optionId } = params.options.find((option) => option.kind === kind);
        resolve({ outcome: { outcome: "selected", optionId } });
      };
      this.questions.push({ choose, signal });
    });
  }

  #choices() {
    const lines = this.#home.read("~/told.jsonl").split("\n").slice(0, -1);
    const outcomes = lines.map((line) => JSON.parse(line).result?.outcome).filter(Boolean);
    return outcomes.map(({ outcome, optionId }) => optionId ?? outcome);
  }

  /** A request with a deadline. */
  async #request(method, params) {
    let isSettled = false;
    const reply = this.#agent.request(method, params);
    reply.catch(() => {}).then(() => (isSettled = true));
    await this.#home.until(`the reply to ${method}`, () => isSettled);
    return reply;
  }
}
