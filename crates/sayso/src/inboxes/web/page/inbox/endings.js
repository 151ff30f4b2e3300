// Who answered the latest requests, and how.
import { Fragment, h } from "../preact.js";
import { Badge } from "../ui/record.js";
import { visible } from "../ui/text.js";

/** @import { Outcome } from "wire-schema" */
/** @import { Ended } from "../state/waiting.js" */

/** The reasons for these are written for the model. */
const BY_MODE = new Map([
  ["away", "while you were away"],
  ["afk", "by afk mode"],
]);

/** @param {Outcome} outcome */
function howItEnded({
  approval_mode,
  answered_by,
  feedback,
  granted = [],
  denied = [],
  in_words = {},
  amended,
  reason,
}) {
  const listed = (/** @type {string[]} */ rules) => rules.map((rule) => in_words[rule] ?? rule).join(", ");
  if (!answered_by) return BY_MODE.get(approval_mode) ?? reason;
  if (amended) return `by ${answered_by}, amended`;
  if (feedback) return `by ${answered_by}: “${feedback}”`;
  if (granted.length > 0) return `by ${answered_by}: ${listed(granted)}`;
  if (denied.length > 0) return `by ${answered_by}: deny ${listed(denied)}`;
  return `by ${answered_by}`;
}

/** @param {{outcome: Outcome}} props */
export function Ending({ outcome }) {
  return h(Fragment, null, h(Badge, { result: outcome.result }), " ", visible(howItEnded(outcome)));
}

/** @param {{endings: Ended[]}} props */
export function Endings({ endings }) {
  const items = endings.map(({ request, outcome }) =>
    h(
      "li",
      { key: request.id },
      h("code", null, outcome.amended ? visible(outcome.amended) : request.sayso.view.summary),
      h("p", null, h(Ending, { outcome })),
    ),
  );
  return h(
    "section",
    { id: "recent" },
    h("h2", null, "Just answered"),
    h("ul", { id: "endings", "aria-live": "polite" }, items),
  );
}
