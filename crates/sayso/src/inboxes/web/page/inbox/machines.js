// Where requests wait that are not on this machine.
import { h } from "../preact.js";

/** @import { Request } from "../wire/types.js" */

/**
 * No text of a request gets this look.
 * @param {{words: string | null | undefined}} props
 */
export function Machine({ words }) {
  return words ? h("span", { class: "machine" }, words) : null;
}

/**
 * Stays in sight above the answers, however far the requests are scrolled.
 * @param {{requests: Request[], storesRules: boolean}} props
 */
export function Destination({ requests, storesRules }) {
  if (!requests.some(({ sayso }) => sayso.view.machine)) return null;
  const machines = [...new Set(requests.map(({ sayso }) => sayso.view.machine ?? "on this machine"))];
  const subject = requests.length > 1 ? "These requests are" : "This request is";
  return h(
    "p",
    { class: "destination" },
    storesRules ? "The rules are stored" : subject,
    machines.map((words) => [" ", h(Machine, { words })]),
  );
}
