import { once } from "node:events";
import { createConnection, createServer } from "node:net";

/** Listens on `port` for as long as the test `t`, and passes all on to `sayso web` at `target`. */
export async function startProxy(t, port, target) {
  const proxy = { heard: "" };
  const sockets = [];
  const server = createServer((browser) => {
    const site = createConnection(target, "127.0.0.1");
    sockets.push(browser, site);
    browser.on("data", (data) => {
      const text = data.toString("latin1");
      proxy.heard += text;
      // It names the site as the site knows itself.
      site.write(text.replaceAll(`127.0.0.1:${port}`, `127.0.0.1:${target}`), "latin1");
    });
    site.pipe(browser);
    browser.on("error", () => site.destroy());
    site.on("error", () => browser.destroy());
  });
  server.listen(port, "127.0.0.1");
  await once(server, "listening");
  proxy.stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  t.after(proxy.stop);
  return proxy;
}
