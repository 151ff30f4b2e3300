import { setTimeout } from "node:timers/promises";

// Long enough for an agent to start on a busy machine.
const DEADLINE_MS = 45_000;

/** Polls until `look` finds something, and returns it. */
export async function until(what, look) {
  const deadline = Date.now() + DEADLINE_MS;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await setTimeout(20);
  }
}
