// Builds elements. Text only ever goes in as text nodes.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Spells out control characters, bidi marks and invisible ones, in text that did not come as a view.
 * @param {string} text
 */
export function visible(text) {
  const spelled = (/** @type {string} */ c) =>
    `<U+${(c.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}>`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, spelled);
}

/** @param {string} path */
export function folderName(path) {
  return visible(path.split("/").findLast(Boolean) ?? "/");
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86400)}d`;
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

/** @param {string} result */
export function badge(result) {
  const tone = result.startsWith("approved") ? "good" : ["rejected", "denied", "error"].includes(result) ? "bad" : "";
  return el(
    "span",
    { className: `badge ${tone}` },
    result.replace("approved_for_session", "granted").replace("_", " "),
  );
}

let toastTimer = 0;

/** @param {unknown} problem */
export function toast(problem) {
  const box = byId("toast");
  box.textContent = visible(problem instanceof Error ? problem.message : String(problem));
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => (box.hidden = true), 6000);
}
