// The requests on show, above the controls that answer them.
import { h } from "../preact.js";
import { stopReading } from "../state/route.js";
import { draftOnShow } from "../state/selection.js";
import { useStore } from "../state/store.js";
import { isWaiting, list } from "../state/waiting.js";
import { useShortcut } from "../ui/shortcuts.js";
import { useAnswering } from "./answering.js";
import { Card } from "./card.js";
import { Choices, Gone } from "./choices.js";
import { Form } from "./form.js";
import { Destination } from "./machines.js";
import { useSight } from "./sight.js";

/** @import { Request } from "../wire/types.js" */

const GROUNDS = "article:not(.ended) :is(.reasons li, .call mark, .call .end)";
const GROUNDS_AND_CALLS = `${GROUNDS}, article:not(.ended) .call`;

/** @param {{requests: Request[]}} props */
export function Detail({ requests }) {
  const isSeveral = requests.length > 1;
  const waitingCount = useStore(list, () => requests.filter(isWaiting).length);
  const { sight, hasSeenAll } = useSight(isSeveral ? GROUNDS_AND_CALLS : GROUNDS);
  const answering = useAnswering(requests);
  const draft = draftOnShow();
  const storesRules = draft?.form === "allow" || draft?.form === "deny";
  // One's own answer ends a request a moment before the gate's reply says so.
  const hasEnded = waitingCount === 0 && !answering.isSending;
  const standing = { requests, answering, hasSeenAll, hasEnded };
  const isAmended = draft?.form === "amend" && draft.text !== null && draft.text !== requests[0].sayso.view.amendable;
  useShortcut("m", { isReady: () => true, press: () => sight.showNext() });

  function footer() {
    if (draft) return h(Form, { key: draft.form, draft, ...standing });
    return hasEnded ? h(Gone, { requests }) : h(Choices, standing);
  }
  const readOn = h(
    "button",
    { class: "read-on", "aria-keyshortcuts": "m", onClick: () => sight.showNext() },
    isSeveral ? "Show the next unseen request" : "Show the next unseen part",
    h("kbd", { "aria-hidden": true }, "m"),
  );
  const cards = requests.map((request) =>
    h(Card, { key: request.id, request, isAmended, hasEnded: !isWaiting(request) && !answering.isSending }),
  );
  return h(
    "div",
    { id: "detail", class: isSeveral ? "several" : undefined },
    h(
      "div",
      { ref: sight.scroller, class: "cards", tabIndex: 0, role: "region", "aria-label": "The request in full" },
      h("button", { class: "back", onClick: stopReading }, "‹ All requests"),
      cards,
    ),
    !hasSeenAll && !hasEnded && h("div", { class: "more" }, readOn),
    h(Destination, { requests, storesRules }),
    footer(),
  );
}
