// Tells typed words from shortcuts, so that no word decides anything.
import { Store } from "../state/store.js";
import { controlFor } from "../ui/shortcuts.js";
import { unsettleAll } from "../ui/steadiness.js";

/** Keys that are closer together than this are a word. */
const WORD_GAP_MS = 300;

/** Once the person seems to be typing, letters do nothing until Esc or a click. */
export const typing = new Store({ isTyping: false });

let lastTextAt = -Infinity;
/** The timer of a deciding key that waits to see whether a word follows. */
let held = 0;

export function dropHeldKey() {
  clearTimeout(held);
  held = 0;
}

export function startTyping() {
  dropHeldKey();
  typing.set({ isTyping: true });
  // A space would press the button that has the focus.
  unsettleAll();
}

export function stopTyping() {
  dropHeldKey();
  typing.set({ isTyping: false });
}

/**
 * Takes note of a key that makes text, and says whether it is part of a word.
 * @param {KeyboardEvent} event
 * @param {{decides?: boolean} | undefined} shortcut What the key means alone.
 */
export function isPartOfWord(event, shortcut) {
  const followsText = event.timeStamp - lastTextAt < WORD_GAP_MS;
  lastTextAt = event.timeStamp;
  if (typing.value.isTyping || held !== 0) return true;
  if (event.key === " " || shortcut?.decides) return followsText;
  return shortcut === undefined;
}

/**
 * Presses a button if it is ready now, no word follows, and the same button is still there and ready by then.
 * @param {string} shortcut
 */
export function pressUnlessTyping(shortcut) {
  const control = controlFor(shortcut);
  if (!control?.current.isReady()) return;
  held = window.setTimeout(() => {
    held = 0;
    if (controlFor(shortcut) === control) control.current.press();
  }, WORD_GAP_MS);
}
