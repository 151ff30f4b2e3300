// Times that keep themselves current.
import { h } from "../preact.js";
import { Store, useStore } from "../state/store.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const clock = new Store({});
setInterval(() => clock.set({}), SECOND);

/**
 * A span of time in its largest unit, such as `4m`.
 * @param {number} milliseconds
 */
export function roughly(milliseconds) {
  if (milliseconds < MINUTE) return `${Math.max(0, Math.floor(milliseconds / SECOND))}s`;
  if (milliseconds < 2 * HOUR) return `${Math.floor(milliseconds / MINUTE)}m`;
  if (milliseconds < 2 * DAY) return `${Math.floor(milliseconds / HOUR)}h`;
  return `${Math.floor(milliseconds / DAY)}d`;
}

/** @param {{since: number}} props In milliseconds since 1970. */
export function Age({ since }) {
  const words = useStore(clock, () => roughly(Date.now() - since));
  return h("time", { class: "age" }, words);
}

/** @param {{until: number}} props In milliseconds since 1970. */
export function TimeLeft({ until }) {
  const words = useStore(clock, () => roughly(until - Date.now()));
  const isShort = until - Date.now() < MINUTE;
  return h("time", { class: isShort ? "left short" : "left" }, `${words} left`);
}
