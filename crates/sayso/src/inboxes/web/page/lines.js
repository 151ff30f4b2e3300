// Draws the lines that the gate has laid out.
import { el } from "./dom.js";

/** @import { Line, LineKind } from "wire-schema" */

/** The browser lays out only the chunks of a long diff that are in sight. */
const CHUNK_LINES = 100;
const NUMBER_WIDTH = 4;

/** @type {Partial<Record<LineKind, string>>} */
const DIFF_SIGNS = { added: "+", removed: "-", context: " " };

/** @param {Line} line */
function lineElement(line) {
  const element = el("div", { className: `line ${line.kind}` });
  const sign = DIFF_SIGNS[line.kind];
  if (sign || line.continues) {
    const number = String(line.number ?? "").padStart(NUMBER_WIDTH);
    element.append(el("span", { className: "gutter" }, `${number} ${line.continues ? "↪" : sign}`));
  }
  const text = el("span", { className: "text" });
  for (const span of line.spans) {
    const tag = span.marked ? "mark" : "span";
    text.append(el(tag, { className: span.kind }, span.text));
  }
  element.append(text);
  return element;
}

/**
 * @param {HTMLElement} code
 * @param {Line[]} lines
 */
export function appendLines(code, lines) {
  for (let start = 0; start < lines.length; start += CHUNK_LINES) {
    const chunk = lines.slice(start, start + CHUNK_LINES).map(lineElement);
    const className = code.hasChildNodes() ? "chunk" : "";
    code.append(el("div", { className }, ...chunk));
  }
}
