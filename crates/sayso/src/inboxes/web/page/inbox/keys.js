// The keys of the inbox.
import { startReading } from "../state/route.js";
import {
  clearChecks,
  draftOnShow,
  onShow,
  setDraft,
  step,
  toggleCursor,
  toggleGroupOfCursor,
} from "../state/selection.js";
import { isWaiting } from "../state/waiting.js";
import { controlFor } from "../ui/shortcuts.js";
import { unsettleAll } from "../ui/steadiness.js";
import { SCOPES, isOffered, newDraft } from "./drafts.js";
import { dropHeldKey, isPartOfWord, pressUnlessTyping, startTyping, stopTyping, typing } from "./typing.js";

/** @import { Draft } from "../state/selection.js" */

/**
 * @typedef {object} Shortcut
 * @property {() => unknown} run
 * @property {boolean} [decides] It counts only if it is pressed alone.
 * @property {boolean} [worksInForm] While a form is open too, unless the focus is in a field.
 */

/** In pixels. */
const LINE_HEIGHT = 48;
const PAGE_SHARE = 0.85;

/**
 * @param {(cards: Element) => number} distance
 * @returns {Shortcut}
 */
function scrolling(distance) {
  function run() {
    const cards = document.querySelector(".cards");
    cards?.scrollBy(0, distance(cards));
  }
  return { run, worksInForm: true };
}

/**
 * Such a key is never too soon: the words that follow it must find their form.
 * @param {Draft} draft
 * @returns {Shortcut}
 */
function opening(draft) {
  function run() {
    const requests = onShow();
    const hasEnded = !requests.some(isWaiting);
    if (requests.length === 0 || (!hasEnded && !isOffered(draft.form, requests))) {
      startTyping();
      return;
    }
    // Somebody who has not noticed the end types on.
    setDraft(requests, hasEnded ? newDraft("feedback") : draft);
    startReading();
  }
  return { run };
}

/**
 * @param {string} key
 * @returns {Shortcut}
 */
function deciding(key) {
  return { run: () => pressUnlessTyping(key), decides: true };
}

const toTop = scrolling(({ scrollHeight }) => -scrollHeight);
const toBottom = scrolling(({ scrollHeight }) => scrollHeight);

/** @type {Record<string, Shortcut | undefined>} */
const KEYS = {
  y: deciding("y"),
  n: deciding("n"),
  f: opening(newDraft("feedback")),
  e: opening(newDraft("amend")),
  N: opening(newDraft("deny")),
  ...Object.fromEntries(SCOPES.map(({ value, shortcut }) => [shortcut, opening(newDraft("allow", value))])),
  j: { run: () => step("below") },
  k: { run: () => step("above") },
  x: { run: toggleCursor },
  "*": { run: toggleGroupOfCursor },
  m: { run: () => controlFor("m")?.current.press(), worksInForm: true },
  d: scrolling(({ clientHeight }) => clientHeight / 2),
  u: scrolling(({ clientHeight }) => -clientHeight / 2),
  PageDown: scrolling(({ clientHeight }) => clientHeight * PAGE_SHARE),
  PageUp: scrolling(({ clientHeight }) => -clientHeight * PAGE_SHARE),
  ArrowDown: scrolling(() => LINE_HEIGHT),
  ArrowUp: scrolling(() => -LINE_HEIGHT),
  g: toTop,
  Home: toTop,
  G: toBottom,
  End: toBottom,
};

/** @param {KeyboardEvent} event */
function isInField({ target }) {
  return target instanceof Element && target.matches("textarea, select, input[type=text]");
}

/** @param {KeyboardEvent} event */
function onEscape(event) {
  const wasTyping = typing.value.isTyping;
  stopTyping();
  if (draftOnShow()) {
    setDraft(onShow(), undefined);
  } else if (!wasTyping && !isInField(event)) {
    clearChecks();
  }
}

/** @param {KeyboardEvent} event */
function onPlainKey(event) {
  const shortcut = KEYS[event.key];
  const isText = [...event.key].length === 1;
  if (event.repeat && shortcut?.decides) return;
  if (draftOnShow() && !shortcut?.worksInForm) {
    // These are words that miss their box, and a space among them would press a button.
    if (isText && event.key !== " ") unsettleAll();
  } else if (isText && isPartOfWord(event, shortcut)) {
    startTyping();
  } else if (shortcut) {
    event.preventDefault();
    shortcut.run();
  }
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const hasControl = event.ctrlKey || event.metaKey;
  if (event.isComposing || event.key === "Backspace" || event.key === "Dead") {
    dropHeldKey();
  } else if (event.key === "Escape") {
    onEscape(event);
  } else if (event.key === "Enter" && hasControl) {
    if (!event.repeat) controlFor("Control+Enter")?.current.press();
  } else if (!hasControl && !event.altKey && !isInField(event)) {
    onPlainKey(event);
  }
}
