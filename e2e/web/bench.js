// How soon a new request is painted in the web inbox while 1,000 wait, and how long a step through the list takes.
import { createConnection } from "node:net";
import { test } from "node:test";

import { Inbox, launch } from "./inbox.js";

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1].toFixed(1);
const now = () => performance.timeOrigin + performance.now();

test("the web inbox with 1,000 requests waiting", async (t) => {
  const browser = await launch();
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const door = createConnection(inbox.home.file("~/.local/share/sayso/sayso.sock")).resume();
  const send = (method, params) => door.write(`${JSON.stringify({ id: 0, method, params })}\n`);
  const ask = (n) => {
    const session = { agent: `agent${n % 7}`, session: "s", cwd: inbox.home.project };
    const call = { kind: "shell", command: `make target${n}` };
    const display = [{ type: "shell", language: "bash", command: call.command }];
    send("sayso/ask", {
      id: `r${n}`,
      session,
      ask: { sender: "Bash", action: "run command", description: "", call, display },
    });
  };
  send("initialize", { protocol_version: "1.10", capabilities: { sayso: {} } });
  for (let n = 0; n < 1000; n++) ask(n);
  await page.locator("#count", { hasText: "1000" }).waitFor();

  const [arrivals, steps] = [[], []];
  for (let n = 1000; n < 1041; n++) {
    const watcher = await page.evaluateHandle(() => {
      const afterPaint = (resolve) =>
        requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())));
      const next = (id) =>
        new Promise((resolve) =>
          new MutationObserver((_, self) => (self.disconnect(), afterPaint(resolve))).observe(
            document.getElementById(id),
            { childList: true },
          ),
        );
      return { arrived: next("count"), stepped: next("detail") };
    });
    const asked = now();
    ask(n);
    arrivals.push((await watcher.evaluate(({ arrived }) => arrived)) - asked);
    const pressed = now();
    await page.keyboard.press("j");
    steps.push((await watcher.evaluate(({ stepped }) => stepped)) - pressed);
  }
  console.log(`a new request is painted: ${median(arrivals)} ms; a step through the list: ${median(steps)} ms`);
  door.destroy();
  t.after(() => browser.close());
});
