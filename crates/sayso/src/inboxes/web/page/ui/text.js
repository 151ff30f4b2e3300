// Text that did not come as a view.

/** Control characters but for line ends and tabs, bidi marks, and invisible characters. */
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** @param {string} character */
function spelledOut(character) {
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return `<U+${hex.padStart(4, "0")}>`;
}

/**
 * Spells out hidden characters.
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
 * What to show for a rule. A tool may have a name such as `constructor`, which every object inherits.
 * @param {string} rule
 * @param {Record<string, string | undefined>} [inWords] For the rules that have other words than their own.
 */
export function wordsFor(rule, inWords = {}) {
  return new Map(Object.entries(inWords)).get(rule) ?? rule;
}

/** @param {unknown} problem */
export function messageOf(problem) {
  return visible(problem instanceof Error ? problem.message : String(problem));
}

/**
 * Such as `1 call` or `2 calls`.
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}
