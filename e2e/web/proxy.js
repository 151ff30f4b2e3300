import { once } from "node:events";
import { createConnection, createServer } from "node:net";

/** A proxy before `sayso web`, which can hold up its connections without closing them. */
export class Proxy {
  #lines = new Set();
  #isStalled = false;
  #server = createServer((browser) => this.#carry(browser));
  /** The port of `sayso web`. */
  target;

  static async start(t) {
    const proxy = new Proxy();
    proxy.#server.listen(0, "127.0.0.1");
    await once(proxy.#server, "listening");
    t.after(() => {
      proxy.#server.close();
      for (const socket of proxy.#lines) socket.destroy();
    });
    return proxy;
  }

  get port() {
    return this.#server.address().port;
  }

  #carry(browser) {
    const site = createConnection(this.target, "127.0.0.1");
    // As a reverse proxy does, it names the site as the site knows itself.
    const renamed = (data) => data.toString("latin1").replaceAll(`127.0.0.1:${this.port}`, `127.0.0.1:${this.target}`);
    browser.on("data", (data) => site.write(renamed(data), "latin1"));
    site.on("data", (data) => browser.write(data));
    this.#watch(browser, site);
    this.#watch(site, browser);
  }

  #watch(socket, peer) {
    this.#lines.add(socket);
    if (this.#isStalled) socket.pause();
    socket.on("error", () => peer.destroy());
    socket.on("close", () => {
      this.#lines.delete(socket);
      peer.end();
    });
  }

  stall() {
    this.#isStalled = true;
    for (const socket of this.#lines) socket.pause();
  }

  /** New connections work, while the old ones stay as they are. */
  admitNew() {
    this.#isStalled = false;
  }

  /** All that was held up is delivered now. */
  release() {
    this.admitNew();
    for (const socket of this.#lines) socket.resume();
  }
}
