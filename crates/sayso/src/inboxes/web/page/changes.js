// What a call or a session has changed, with a button that takes it back.
import { el, toast } from "./dom.js";
import { appendLines } from "./lines.js";
import { call } from "./wire.js";

/** @import { Line, Pick } from "wire-schema" */

/** @param {Line[]} lines */
function codeBox(lines) {
  const code = el("div", { className: "code" });
  appendLines(code, lines);
  return code;
}

/**
 * @param {HTMLElement} box
 * @param {Pick} pick
 * @param {Line[]} outcome What came of the undo before this, if there was one.
 */
async function fill(box, pick, outcome) {
  const { steps, undone_by, lines } = await call("sayso/diff", pick);
  if (steps.length === 0) {
    box.replaceChildren(el("p", { className: "soft" }, "No checkpoint holds a change by this."));
    return;
  }
  const target = undone_by ? { ...pick, which: { id: undone_by } } : pick;
  const button = el("button", {}, undone_by ? "Bring it back" : "Undo");
  button.onclick = async (event) => {
    // The second half of a double click would take the undo back.
    if (event.detail > 1) return;
    button.disabled = true;
    try {
      const undone = await call("sayso/undo", target);
      await fill(box, pick, undone.lines);
    } catch (error) {
      button.disabled = false;
      toast(error);
    }
  };
  const status = el("div", { role: "status" }, codeBox(outcome));
  box.replaceChildren(el("p", {}, button), status, codeBox(lines));
}

/**
 * Adds the changes to a `details` element, and fetches them each time it is opened.
 * @param {HTMLDetailsElement} details
 * @param {Pick} pick
 */
export function withChanges(details, pick) {
  const box = el("div", { className: "changes" });
  details.append(box);
  details.ontoggle = () => {
    if (details.open) fill(box, pick, []).catch(toast);
  };
  return details;
}
