// How soon a new request is painted in the web inbox while 1,000 wait, and how long a step through the list takes.
import { test } from "node:test";

import { Inbox } from "./harness.js";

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

function ask(door, n) {
  door.ask(`r${n}`, `make target${n}`, { agent: `agent${n % AGENTS}` });
}

/** Runs in the page. Each promise resolves to the time when the next change of its kind was painted. */
function watchPaints() {
  function nextChange(id) {
    return new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        observer.disconnect();
        resolve();
      });
      observer.observe(document.getElementById(id), { childList: true, subtree: id === "groups" });
    });
  }

  async function nextPaint(id) {
    await nextChange(id);
    await new Promise((resolve) => requestAnimationFrame(resolve));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.timeOrigin + performance.now();
  }

  return { arrived: nextPaint("groups"), stepped: nextPaint("inbox") };
}

test("the web inbox with 1,000 requests waiting", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const door = inbox.door();
  for (let n = 0; n < WAITING; n++) ask(door, n);
  await page.locator("#count", { hasText: String(WAITING) }).waitFor();

  const arrivals = [];
  const steps = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const paints = await page.evaluateHandle(watchPaints);
    const askedAt = now();
    ask(door, WAITING + sample);
    const arrivedAt = await paints.evaluate(({ arrived }) => arrived);
    arrivals.push(arrivedAt - askedAt);

    const pressedAt = now();
    await page.keyboard.press("j");
    const steppedAt = await paints.evaluate(({ stepped }) => stepped);
    steps.push(steppedAt - pressedAt);
  }
  console.log(`a new request is painted: ${median(arrivals)} ms; a step through the list: ${median(steps)} ms`);
});
