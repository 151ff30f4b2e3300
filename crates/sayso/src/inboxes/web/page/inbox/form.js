// The form for an answer that takes words: rules to allow or deny, another command, or feedback.
import { h, useLayoutEffect, useRef } from "../preact.js";
import { setDraft } from "../state/selection.js";
import { isWaiting } from "../state/waiting.js";
import { Button, choice } from "../ui/button.js";
import { valueOf } from "../ui/field.js";
import { SpanPicker, isValid } from "../ui/span-picker.js";
import { visible } from "../ui/text.js";
import { EndedNotice, MoveOn, Unseen } from "./choices.js";
import { SCOPES, keptExact, replyOf, textOf } from "./drafts.js";
import { usePreview, useSuggested } from "./preview.js";

/** @import { Preview } from "wire-schema" */
/** @import { Draft } from "../state/selection.js" */
/** @import { Reply } from "./answering.js" */
/** @import { Standing } from "./choices.js" */
/** @import { Suggested } from "./drafts.js" */

const FEWEST_ROWS = 2;
const MOST_ROWS = 6;
const HAS_KEYBOARD = matchMedia("(hover: hover)");

const FORMS = {
  allow: { label: "Allow from now on, one rule a line", action: "Approve and allow", approves: true, stores: true },
  deny: { label: "Deny from now on, one rule a line", action: "Reject and deny", approves: false, stores: true },
  amend: { label: "Run this command instead", action: "Approve as amended", approves: true, stores: false },
  feedback: { label: "What should it do instead?", action: "Reject and send", approves: false, stores: false },
};

/**
 * @param {object} props
 * @param {Draft["form"]} props.form
 * @param {string} props.text
 * @param {boolean} props.isFixed
 * @param {(text: string) => void} props.onInput
 * @param {string} [props.placeholder]
 */
function TextBox({ form, text, isFixed, onInput, placeholder }) {
  const { label, stores } = FORMS[form];
  const isProse = form === "feedback";
  const box = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useLayoutEffect(() => {
    // Rules are mostly taken as they are, and a phone's keyboard would hide the request.
    if (!stores || HAS_KEYBOARD.matches) box.current?.focus();
  }, [stores]);

  const textarea = h("textarea", {
    ref: box,
    class: isProse ? "prose" : undefined,
    value: text,
    rows: Math.min(MOST_ROWS, Math.max(FEWEST_ROWS, text.split("\n").length)),
    readOnly: isFixed,
    spellcheck: isProse,
    autocapitalize: isProse ? "sentences" : "off",
    onInput: (/** @type {Event} */ event) => onInput(valueOf(event)),
    placeholder,
  });
  return h("label", null, label, textarea);
}

/** @param {{draft: Draft, onChange: (changes: Partial<Draft>) => void}} props */
function Reach({ draft, onChange }) {
  return h(
    "div",
    { class: "reach" },
    choice({ label: "For whom", options: SCOPES, value: draft.scope, onChange: (scope) => onChange({ scope }) }),
    h(SpanPicker, { span: draft.span, unlimited: "Until revoked", onChange: (span) => onChange({ span }) }),
  );
}

/** @param {{draft: Draft, suggested: Suggested}} props */
function ExactRules({ draft, suggested }) {
  const rules = keptExact(draft, suggested).map(({ words }) => h("code", { class: "rule" }, words));
  return rules.length > 0 ? h("p", { class: "rules exact" }, rules) : null;
}

/**
 * Asks the gate what the reply would do, and says whether it can be sent.
 * @param {Draft} draft
 * @param {Reply} reply
 * @param {Standing["requests"]} requests
 */
function useVerdict(draft, reply, requests) {
  const isComplete = isValid(draft.span);
  const previewed = draft.form !== "feedback" && isComplete ? requests.filter(isWaiting) : [];
  const { preview, isCurrent } = usePreview(previewed.map(({ id }) => ({ ...reply, request_id: id })));
  return { preview, isSound: isComplete && isCurrent && preview?.fit !== "refused" };
}

/** @param {Standing & {form: Draft["form"], reply: Reply, preview: Preview | undefined, isSound: boolean}} props */
function MainButton({ form, reply, preview, isSound, requests, answering, hasSeenAll, hasEnded }) {
  const { action, approves, stores } = FORMS[form];
  if (hasEnded) return h(MoveOn, { requests });
  const mustSeeAll = approves || requests.length > 1;
  if (mustSeeAll && !hasSeenAll) return h(Unseen, { requests });

  const label = stores && preview?.fit === "partial" ? `${action} anyway` : action;
  const look = { class: approves ? "primary main" : "danger main", shortcut: "Control+Enter" };
  const sending = { needsGate: true, disabled: !isSound || answering.isSending, onPress: () => answering.send(reply) };
  // With other words it is another button, which is not steady until there was time to read them.
  return h(Button, { ...look, ...sending, key: label, approves }, label);
}

/** @param {Standing & {draft: Draft}} props */
export function Form({ draft, ...standing }) {
  const { requests, hasEnded } = standing;
  const { form } = draft;
  const { stores } = FORMS[form];
  const suggested = useSuggested(form, requests);
  const reply = replyOf(draft, requests, suggested);
  const { preview, isSound } = useVerdict(draft, reply, requests);
  const change = (/** @type {Partial<Draft>} */ changes) => setDraft(requests, { ...draft, ...changes });

  // Several requests may be of different sessions, so each keeps the rules that are suggested for it.
  const isFixed = stores && requests.length > 1;
  const box = h(TextBox, {
    form,
    text: textOf(draft, requests, suggested),
    isFixed,
    placeholder: suggested.exact.length > 0 && !isFixed ? "Or type a rule instead" : undefined,
    onInput: (text) => change({ text }),
  });
  const verdict = h(
    "p",
    { class: `preview fit-${preview?.fit ?? "unknown"}`, role: "status" },
    visible(preview?.words ?? ""),
  );
  return h(
    "footer",
    { class: "form" },
    hasEnded && h(EndedNotice, { requests }),
    box,
    h(ExactRules, { draft, suggested }),
    form !== "feedback" && !hasEnded && verdict,
    stores && h(Reach, { draft, onChange: change }),
    h(
      "div",
      { class: "buttons" },
      h(MainButton, { ...standing, form, reply, preview, isSound }),
      !hasEnded && h(Button, { onPress: () => setDraft(requests, undefined) }, "Cancel"),
    ),
  );
}
