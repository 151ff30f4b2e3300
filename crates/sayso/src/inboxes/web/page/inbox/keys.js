// The keys of the inbox.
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
import { unsettleAll } from "../ui/steadiness.js";
import { newDraft } from "./drafts.js";

/** In pixels. */
const LINE_HEIGHT = 48;
const PAGE_SHARE = 0.85;

/** @param {(cards: Element) => number} distance */
function scrolling(distance) {
  return () => {
    const cards = document.querySelector(".cards");
    cards?.scrollBy(0, distance(cards));
  };
}

const toTop = scrolling(({ scrollHeight }) => -scrollHeight);
const toBottom = scrolling(({ scrollHeight }) => scrollHeight);

const SCROLLS = new Map([
  ["d", scrolling(({ clientHeight }) => clientHeight / 2)],
  ["u", scrolling(({ clientHeight }) => -clientHeight / 2)],
  ["PageDown", scrolling(({ clientHeight }) => clientHeight * PAGE_SHARE)],
  ["PageUp", scrolling(({ clientHeight }) => -clientHeight * PAGE_SHARE)],
  ["ArrowDown", scrolling(() => LINE_HEIGHT)],
  ["ArrowUp", scrolling(() => -LINE_HEIGHT)],
  ["g", toTop],
  ["Home", toTop],
  ["G", toBottom],
  ["End", toBottom],
]);

const MOVES = new Map([
  ["j", () => step("below")],
  ["k", () => step("above")],
  ["x", toggleCursor],
  ["*", toggleGroupOfCursor],
  ["Escape", clearChecks],
]);

/** The shortcuts that are followed by typing. */
const FORM_KEYS = ["f", "e", "s", "p", "a", "N"];

function hasAllEnded() {
  const requests = onShow();
  return requests.length > 0 && !requests.some(isWaiting);
}

/** @param {string} shortcut */
function buttonFor(shortcut) {
  const buttons = [...document.querySelectorAll("#detail button")];
  const button = buttons.find((button) => button.getAttribute("aria-keyshortcuts") === shortcut);
  return button instanceof HTMLElement && button.checkVisibility() ? button : undefined;
}

/**
 * While a form is open, a letter is never a shortcut, wherever the focus is.
 * @param {KeyboardEvent} event
 */
function onKeyInForm(event) {
  if (event.key === "Escape") {
    setDraft(onShow(), undefined);
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    buttonFor("Control+Enter")?.click();
  }
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const move = MOVES.get(event.key);
  const button = buttonFor(event.key);
  if (move) {
    move();
  } else if (FORM_KEYS.includes(event.key) && hasAllEnded()) {
    // Somebody who has not noticed yet types on. The words must go to a form, and not act as keys.
    event.preventDefault();
    setDraft(onShow(), newDraft("feedback"));
  } else if (button && button.getAttribute("aria-disabled") !== "true" && !event.repeat) {
    event.preventDefault();
    button.click();
  } else if (event.key.length === 1 && event.key !== " ") {
    // Somebody who is still typing has not seen what is on show.
    unsettleAll();
  }
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.isComposing) return;
  const isInField = event.target instanceof Element && event.target.matches("textarea, select, input[type=text]");
  const isPlain = !isInField && !event.ctrlKey && !event.metaKey && !event.altKey;
  const scroll = SCROLLS.get(event.key);
  if (isPlain && scroll) {
    event.preventDefault();
    scroll();
  } else if (draftOnShow()) {
    onKeyInForm(event);
  } else if (isPlain) {
    onShortcut(event);
  }
}
