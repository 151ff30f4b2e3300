// For a moment after what is on show changes, no click or key decides anything.
import { byId } from "./dom.js";

const SETTLING_MS = 500;

let settledAt = 0;
let timer = 0;

export function isSettling() {
  return performance.now() < settledAt;
}

export function startSettling() {
  settledAt = performance.now() + SETTLING_MS;
  markButtons();
}

function markButtons() {
  for (const button of byId("detail").querySelectorAll("footer button")) {
    button.ariaDisabled = String(isSettling());
  }
  clearTimeout(timer);
  if (isSettling()) {
    const remaining = settledAt - performance.now();
    timer = window.setTimeout(markButtons, remaining + 1);
  }
}
