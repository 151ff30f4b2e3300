// Who answered the latest requests, and how.
import { Fragment, h } from "../preact.js";
import { isOutOfReach } from "../state/waiting.js";
import { Badge } from "../ui/record.js";
import { visible, wordsFor } from "../ui/text.js";
import { Machine } from "./machines.js";

/** @import { Outcome } from "wire-schema" */
/** @import { Ended } from "../state/waiting.js" */

/** How the log names a person who ran `sayso approve` or `sayso reject`. */
const SHELL_USER = "command line";
const COUNTED = "Your approval is counted; it waits for others.";

/** The reasons for these are written for the model. */
const BY_MODE = new Map([
  ["away", "while you were away"],
  ["afk", "by afk mode"],
]);

/** @param {Outcome} outcome */
function howItEnded({ approval_mode, answered_by, feedback, granted = [], denied = [], in_words, amended, reason }) {
  const listed = (/** @type {string[]} */ rules) => rules.map((rule) => wordsFor(rule, in_words)).join(", ");
  if (!answered_by) return BY_MODE.get(approval_mode) ?? reason;
  const by = answered_by === SHELL_USER ? "in the shell" : `by ${answered_by}`;
  if (amended) return `${by}, amended`;
  if (feedback) return `${by}: “${feedback}”`;
  if (granted.length > 0) return `${by}: ${listed(granted)}`;
  if (denied.length > 0) return `${by}: deny ${listed(denied)}`;
  return by;
}

/** @param {Ended} props */
export function Ending({ request, outcome }) {
  if (isOutOfReach(request, outcome)) return h(Fragment, null, visible(outcome.reason));
  const words = outcome.result === "counted" ? COUNTED : visible(howItEnded(outcome));
  return h(Fragment, null, h(Badge, { result: outcome.result }), " ", words);
}

/** @param {{endings: Ended[]}} props */
export function Endings({ endings }) {
  const items = endings.map(({ request, outcome }) =>
    h(
      "li",
      { key: request.id },
      h("code", null, outcome.amended ? visible(outcome.amended) : request.sayso.view.summary),
      h("p", null, h(Machine, { words: request.sayso.view.machine }), " ", h(Ending, { request, outcome })),
    ),
  );
  return h(
    "section",
    { id: "recent" },
    h("h2", null, "Just answered"),
    h("ul", { id: "endings", "aria-live": "polite" }, items),
  );
}
