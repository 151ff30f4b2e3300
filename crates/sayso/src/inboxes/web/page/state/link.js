// How the page stands with the gate.
import { Store, useStore } from "./store.js";

/** @import { Away, GateStatus } from "wire-schema" */

/**
 * @typedef {object} Link
 * @property {"connecting" | "online" | "offline" | "unpaired"} state
 * @property {string | null} trouble Why it is not paired, if that is known.
 * @property {number | null} revision It differs once the log, the grants or the sessions have changed.
 * @property {Away | null} away
 * @property {boolean} hasAwayLapsed The time away ran out, and what was refused has not been shown.
 */

/** @type {Store<Link>} */
export const link = new Store(
  /** @type {Link} */ ({ state: "connecting", trouble: null, revision: null, away: null, hasAwayLapsed: false }),
);

/** @param {GateStatus} status */
export function noteStatus({ revision, away = null }) {
  const until = link.value.away?.until ?? Infinity;
  const hasAwayLapsed = away === null && (link.value.hasAwayLapsed || until <= Date.now());
  link.set({ revision, away, hasAwayLapsed });
}

export function useIsOnline() {
  return useStore(link, ({ state }) => state === "online");
}
