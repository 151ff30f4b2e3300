// Chooses how long something lasts.
import { h } from "../preact.js";
import { Select, valueOf } from "./field.js";
import { DAY, HOUR, MINUTE } from "./time.js";

/** @typedef {{count: string, unitMs: number}} Span As it is typed. A unit of 0 is no limit. */

/** @type {Span} */
export const NO_LIMIT = { count: "1", unitMs: 0 };

const MOST_UNITS = 9999;
const UNITS = [
  { unitMs: MINUTE, label: "minutes" },
  { unitMs: HOUR, label: "hours" },
  { unitMs: DAY, label: "days" },
];

/** @param {Span} span */
export function lastsMs({ count, unitMs }) {
  return unitMs === 0 ? null : Math.ceil(Number(count) * unitMs);
}

/** @param {Span} span */
export function isValid({ count, unitMs }) {
  return unitMs === 0 || (Number(count) > 0 && Number(count) <= MOST_UNITS);
}

/** @param {{span: Span, unlimited: string, onChange: (span: Span) => void}} props `unlimited` names having no limit. */
export function SpanPicker({ span, unlimited, onChange }) {
  const hasLimit = span.unitMs !== 0;
  const count = h("input", {
    type: "text",
    inputMode: "decimal",
    value: span.count,
    "aria-label": "How many",
    "aria-invalid": !isValid(span),
    onInput: (/** @type {Event} */ event) => onChange({ ...span, count: valueOf(event) }),
  });
  const limits = UNITS.map(({ unitMs, label }) => ({
    value: String(unitMs),
    label: hasLimit ? label : `For some ${label}`,
  }));
  const unit = h(Select, {
    label: "How long",
    value: String(span.unitMs),
    options: [{ value: "0", label: unlimited }, ...limits],
    onChange: (value) => onChange({ ...span, unitMs: Number(value) }),
  });
  const problem = !isValid(span) && h("span", { class: "problem" }, `Give a number above 0, up to ${MOST_UNITS}.`);
  return h("div", { class: "span" }, hasLimit && "For", hasLimit && count, unit, problem);
}
