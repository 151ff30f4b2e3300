// The answers to choose from.
import { h } from "../preact.js";
import { moveOnFrom, setDraft } from "../state/selection.js";
import { isOutOfReach, isWaiting, outcomeOf } from "../state/waiting.js";
import { Button } from "../ui/button.js";
import { SCOPES, isOffered, mayBeApproved, newDraft } from "./drafts.js";
import { Ending } from "./endings.js";

/** @import { Scope } from "wire-schema" */
/** @import { Draft } from "../state/selection.js" */
/** @import { Request } from "../wire/types.js" */
/** @import { Answering } from "./answering.js" */

/** @typedef {{requests: Request[], answering: Answering, hasSeenAll: boolean, hasEnded: boolean}} Standing */

/**
 * Holds the place of a button that must wait, so that a run of taps on "Show the next…" never reaches one.
 * @param {{requests: Request[]}} props
 */
export function Unseen({ requests }) {
  const words = requests.length > 1 ? "First see each selected request" : "First see all that matters";
  return h("p", { class: "withheld main" }, words);
}

/** @param {Request[]} requests */
function partingWords(requests) {
  const isSeveral = requests.length > 1;
  if (requests.some((request) => isOutOfReach(request, outcomeOf(request)))) {
    if (isSeveral) return "These requests have left. Those that are only out of reach come back.";
    return "This request is out of reach. If it still waits, it comes back.";
  }
  if (requests.some((request) => outcomeOf(request)?.result === "counted")) {
    return isSeveral ? "These requests need no more from you." : "This request needs no more from you.";
  }
  return isSeveral ? "These requests have ended." : "This request has ended.";
}

/** @param {{requests: Request[]}} props */
export function EndedNotice({ requests }) {
  const [request] = requests;
  const outcome = requests.length > 1 ? undefined : outcomeOf(request);
  const ending = outcome && h(Ending, { request, outcome });
  return h("p", { class: "over", role: "status" }, h("b", null, partingWords(requests)), " ", ending);
}

/** @param {{requests: Request[]}} props */
export function MoveOn({ requests }) {
  return h(Button, { class: "main", onPress: () => moveOnFrom(requests) }, "Move on");
}

/**
 * In place of the choices, for requests that ended elsewhere.
 * @param {{requests: Request[]}} props
 */
export function Gone({ requests }) {
  return h("footer", null, h(EndedNotice, { requests }), h("div", { class: "buttons" }, h(MoveOn, { requests })));
}

/** @param {Standing} props */
export function Choices({ requests, answering, hasSeenAll }) {
  const waiting = requests.filter(isWaiting);
  const isSeveral = requests.length > 1;
  const count = isSeveral ? ` ${waiting.length}` : "";
  const sending = { needsGate: true, disabled: answering.isSending };

  /**
   * @param {Draft["form"]} form
   * @param {Scope} [scope]
   */
  function opening(form, scope) {
    return () => setDraft(requests, newDraft(form, scope));
  }
  const approve = () => answering.send({ response: "approve" });
  const reject = () => answering.send({ response: "reject" });
  const approval = { ...sending, class: "primary main", shortcut: "y", approves: true, onPress: approve };
  const rejection = { ...sending, class: "danger", shortcut: "n", onPress: reject };
  // One request may be rejected at a glance. Of several, one might be out of sight.
  if (isSeveral && !hasSeenAll) rejection.disabled = true;

  const allowing = h(
    "div",
    { class: "buttons" },
    hasSeenAll ? h(Button, approval, `Approve${count} once`) : h(Unseen, { requests }),
    isOffered("amend", requests) && h(Button, { shortcut: "e", onPress: opening("amend") }, "Amend…"),
    isOffered("allow", requests) &&
      SCOPES.map(({ value, label, shortcut }) =>
        h(Button, { shortcut, onPress: opening("allow", value) }, `${label}…`),
      ),
  );
  const refusing = h(
    "div",
    { class: "buttons" },
    h(Button, rejection, `Reject${count}`),
    h(Button, { class: "danger", shortcut: "f", onPress: opening("feedback") }, "Feedback…"),
    isOffered("deny", requests) && h(Button, { class: "danger", shortcut: "N", onPress: opening("deny") }, "Deny…"),
  );
  return h("footer", { class: "choices" }, mayBeApproved(requests) && allowing, refusing);
}
