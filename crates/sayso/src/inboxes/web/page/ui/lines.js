// Draws the lines that the gate has laid out.
import { h, useMemo } from "../preact.js";

/** @import { Line, LineKind } from "wire-schema" */

/** The browser lays out only the chunks of a long diff that are in sight. */
const CHUNK_LINES = 100;
const NUMBER_WIDTH = 4;

/** @type {Partial<Record<LineKind, string>>} */
const DIFF_SIGNS = { added: "+", removed: "-", context: " " };

/** @param {Line} line */
function gutter({ kind, number, continues }) {
  const sign = continues ? "↪" : DIFF_SIGNS[kind];
  return sign && h("span", { class: "gutter" }, `${String(number ?? "").padStart(NUMBER_WIDTH)} ${sign}`);
}

/** @param {Line} line */
function drawLine(line) {
  const spans = line.spans.map(({ marked, kind, text }) => h(marked ? "mark" : "span", { class: kind }, text));
  return h("div", { class: `line ${line.kind}` }, gutter(line), h("span", { class: "text" }, spans));
}

/** @param {Line[]} lines */
function drawChunks(lines) {
  const chunks = [];
  for (let start = 0; start < lines.length; start += CHUNK_LINES) {
    const chunk = lines.slice(start, start + CHUNK_LINES);
    // Where a mark is must be known exactly, to tell whether it has been in sight.
    const hasMark = chunk.some(({ spans }) => spans.some(({ marked }) => marked));
    chunks.push(h("div", { class: start > 0 && !hasMark ? "chunk" : undefined }, chunk.map(drawLine)));
  }
  return chunks;
}

/** @param {{lines: Line[]}} props */
export function Lines({ lines }) {
  return useMemo(() => h("div", { class: "code" }, drawChunks(lines)), [lines]);
}
