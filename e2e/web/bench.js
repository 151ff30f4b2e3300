// How soon a new request is painted in the web inbox while 1,000 wait, and how long a step through the list takes.
import { createConnection } from "node:net";
import { test } from "node:test";

import { Inbox, launch } from "./inbox.js";

const WAITING = 1000;
const SAMPLES = 41;
const AGENTS = 7;

function median(times) {
  const sorted = times.toSorted((a, b) => a - b);
  return sorted[Math.floor(sorted.length / 2)].toFixed(1);
}

function now() {
  return performance.timeOrigin + performance.now();
}

function send(door, method, params) {
  door.write(`${JSON.stringify({ id: 0, method, params })}\n`);
}

function ask(door, cwd, n) {
  const session = { agent: `agent${n % AGENTS}`, session: "s", cwd };
  const call = { kind: "shell", command: `make target${n}` };
  const display = [{ type: "shell", language: "bash", command: call.command }];
  const ask = { sender: "Bash", action: "run command", description: "", call, display };
  send(door, "sayso/ask", { id: `r${n}`, session, ask });
}

/** Runs in the page. Each promise resolves to the time when the next change of its kind was painted. */
function watchPaints() {
  function nextChange(id) {
    return new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        observer.disconnect();
        resolve();
      });
      observer.observe(document.getElementById(id), { childList: true });
    });
  }

  async function nextPaint(id) {
    await nextChange(id);
    await new Promise((resolve) => requestAnimationFrame(resolve));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.timeOrigin + performance.now();
  }

  return { arrived: nextPaint("count"), stepped: nextPaint("detail") };
}

test("the web inbox with 1,000 requests waiting", async (t) => {
  const browser = await launch();
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const door = createConnection(inbox.home.file("~/.local/share/sayso/sayso.sock")).resume();
  send(door, "initialize", { protocol_version: "1.10", capabilities: { sayso: {} } });
  for (let n = 0; n < WAITING; n++) ask(door, inbox.home.project, n);
  await page.locator("#count", { hasText: String(WAITING) }).waitFor();

  const arrivals = [];
  const steps = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const paints = await page.evaluateHandle(watchPaints);
    const askedAt = now();
    ask(door, inbox.home.project, WAITING + sample);
    const arrivedAt = await paints.evaluate(({ arrived }) => arrived);
    arrivals.push(arrivedAt - askedAt);

    const pressedAt = now();
    await page.keyboard.press("j");
    const steppedAt = await paints.evaluate(({ stepped }) => stepped);
    steps.push(steppedAt - pressedAt);
  }
  console.log(`a new request is painted: ${median(arrivals)} ms; a step through the list: ${median(steps)} ms`);
  door.destroy();
  t.after(() => browser.close());
});
