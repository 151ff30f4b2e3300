// Builds elements. Text only ever goes in as text nodes.

/** @import { Ending } from "wire-schema" */

/** @typedef {Node | string | null | undefined | false} Child */

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TOAST_MS = 6000;

/** Control characters but for line ends and tabs, bidi marks, and invisible characters. */
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** @type {Record<Ending, {label: string, tone: string}>} */
const BADGES = {
  approved: { label: "approved", tone: "good" },
  approved_for_session: { label: "granted", tone: "good" },
  rejected: { label: "rejected", tone: "bad" },
  denied: { label: "denied", tone: "bad" },
  error: { label: "error", tone: "bad" },
  cancelled: { label: "cancelled", tone: "" },
  timed_out: { label: "timed out", tone: "" },
  deferred: { label: "deferred", tone: "" },
};

let toastTimer = 0;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children Those that are empty are left out.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} character */
function spelledOut(character) {
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return `<U+${hex.padStart(4, "0")}>`;
}

/**
 * Spells out hidden characters, in text that did not come as a view.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(HIDDEN, spelledOut);
}

/** @param {string} path */
export function folderName(path) {
  return visible(path.split("/").findLast(Boolean) ?? "/");
}

/**
 * A span of time in its largest unit, such as `4m`.
 * @param {number} milliseconds
 */
export function span(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < MINUTE) return `${seconds}s`;
  if (seconds < HOUR) return `${Math.floor(seconds / MINUTE)}m`;
  if (seconds < 2 * DAY) return `${Math.floor(seconds / HOUR)}h`;
  return `${Math.floor(seconds / DAY)}d`;
}

/**
 * An age that `refreshAges` keeps current.
 * @param {number} since Milliseconds since 1970.
 */
export function age(since) {
  return el("time", { dateTime: new Date(since).toISOString(), className: "age" }, span(Date.now() - since));
}

export function refreshAges() {
  for (const time of document.querySelectorAll("time")) {
    const text = span(Date.now() - Date.parse(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @param {Ending} result */
export function badge(result) {
  // The page may have been open since before the gate was upgraded.
  const { label, tone } = BADGES[result] ?? { label: result, tone: "" };
  return el("span", { className: `badge ${tone}` }, label);
}

function hideToast() {
  byId("toast").hidden = true;
}

/** @param {unknown} problem */
export function toast(problem) {
  const message = problem instanceof Error ? problem.message : String(problem);
  const box = byId("toast");
  box.textContent = visible(message);
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(hideToast, TOAST_MS);
}
