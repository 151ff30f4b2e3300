// The form for an answer that takes words: rules to allow or deny, another command, or feedback.
import { h, useLayoutEffect, useRef } from "../preact.js";
import { setDraft } from "../state/selection.js";
import { isWaiting } from "../state/waiting.js";
import { Button, choice } from "../ui/button.js";
import { valueOf } from "../ui/field.js";
import { SpanPicker, isValid } from "../ui/span-picker.js";
import { visible } from "../ui/text.js";
import { EndedNotice, MoveOn, Unseen } from "./choices.js";
import { SCOPES, replyOf, textOf } from "./drafts.js";
import { usePreview } from "./preview.js";

/** @import { Draft } from "../state/selection.js" */
/** @import { Standing } from "./choices.js" */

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
 * @param {string} [props.placeholder]
 * @param {boolean} props.isFixed
 * @param {(text: string) => void} props.onInput
 * @param {() => void} props.onEnter
 */
function TextBox({ form, text, placeholder, isFixed, onInput, onEnter }) {
  const { label, stores } = FORMS[form];
  const isProse = form === "feedback";
  const box = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useLayoutEffect(() => {
    // Rules are mostly taken as they are, and a phone's keyboard would hide the request.
    if (!stores || HAS_KEYBOARD.matches) box.current?.focus();
  }, [stores]);

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const isSending = isProse && event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (!isSending) return;
    event.preventDefault();
    if (!event.repeat) onEnter();
  }
  const textarea = h("textarea", {
    ref: box,
    class: isProse ? "prose" : undefined,
    value: text,
    placeholder,
    rows: Math.min(MOST_ROWS, Math.max(FEWEST_ROWS, text.split("\n").length)),
    readOnly: isFixed,
    spellcheck: isProse,
    autocapitalize: isProse ? "sentences" : "off",
    onInput: (/** @type {Event} */ event) => onInput(valueOf(event)),
    onKeyDown,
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

/** @param {Standing & {draft: Draft}} props */
export function Form({ draft, requests, answering, hasSeenAll, hasEnded }) {
  const { action, approves, stores } = FORMS[draft.form];
  const isSeveral = requests.length > 1;
  const reply = replyOf(draft, requests);
  const hasPreview = draft.form !== "feedback" && !hasEnded;
  const isComplete = isValid(draft.span);
  const previewed = hasPreview && isComplete ? requests.filter(isWaiting) : [];
  const { preview, isCurrent } = usePreview(previewed.map(({ id }) => ({ ...reply, request_id: id })));
  const inWords = preview?.rules_in_words ?? [];
  // Nobody can edit a digest, so its words stand in an empty box.
  const hasDigest = draft.form === "deny" && inWords.some((words) => !preview?.rules?.includes(words));
  const placeholder = hasDigest ? visible([...new Set(inWords)].join("\n")) : undefined;
  const text = textOf(draft, requests, hasDigest ? [] : inWords);
  // Several requests may be of different sessions, so each keeps the rules that are suggested for it.
  const isFixed = stores && isSeveral;
  const mustSeeMore = !hasSeenAll && (approves || isSeveral);
  const isReady = isComplete && isCurrent && !mustSeeMore && !answering.isSending;

  const change = (/** @type {Partial<Draft>} */ changes) => setDraft(requests, { ...draft, ...changes });
  async function submit() {
    if (isReady) await answering.send(reply);
  }
  function mainButton() {
    if (hasEnded) return h(MoveOn, { requests });
    if (mustSeeMore) return h(Unseen, { requests });
    const label = stores && preview?.fit === "partial" ? `${action} anyway` : action;
    const look = { class: approves ? "primary main" : "danger main", shortcut: "Control+Enter" };
    // With other words it is another button, which is not steady until there was time to read them.
    return h(Button, { ...look, key: label, approves, needsGate: true, disabled: !isReady, onPress: submit }, label);
  }

  return h(
    "footer",
    { class: "form" },
    hasEnded && h(EndedNotice, { requests }),
    h(TextBox, { form: draft.form, text, placeholder, isFixed, onInput: (text) => change({ text }), onEnter: submit }),
    hasPreview &&
      h("p", { class: `preview fit-${preview?.fit ?? "unknown"}`, role: "status" }, visible(preview?.words ?? "")),
    stores && h(Reach, { draft, onChange: change }),
    h(
      "div",
      { class: "buttons" },
      mainButton(),
      !hasEnded && h(Button, { onPress: () => setDraft(requests, undefined) }, "Cancel"),
    ),
  );
}
