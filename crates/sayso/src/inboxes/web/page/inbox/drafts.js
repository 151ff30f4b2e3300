// What each form starts with, and the answer that it comes to.
import { isWaiting } from "../state/waiting.js";
import { NO_LIMIT, lastsMs } from "../ui/span-picker.js";

/** @import { Scope } from "wire-schema" */
/** @import { Draft } from "../state/selection.js" */
/** @import { Request } from "../wire/types.js" */
/** @import { Reply } from "./answering.js" */

/**
 * The rules that the gate would store by itself.
 * @typedef {object} Suggested
 * @property {string[]} plain Those that can be read and edited as they are.
 * @property {{rule: string, words: string}[]} exact Those that stand for one command, and are only shown in words.
 */

/** @type {{value: Scope, label: string, shortcut: string}[]} */
export const SCOPES = [
  { value: "session", label: "Session", shortcut: "s" },
  { value: "project", label: "Project", shortcut: "p" },
  { value: "always", label: "Always", shortcut: "a" },
];

/**
 * @param {Draft["form"]} form
 * @param {Scope} scope
 * @returns {Draft}
 */
export function newDraft(form, scope = "session") {
  return { form, text: null, scope, span: NO_LIMIT };
}

/**
 * @param {Draft["form"]} form
 * @param {Request[]} requests
 */
export function isOffered(form, requests) {
  if (form === "amend") return requests.length === 1 && typeof requests[0].sayso.view.amendable === "string";
  if (form === "allow") return requests.filter(isWaiting).every(({ sayso }) => !sayso.view.once_only);
  if (form === "deny") return requests.filter(isWaiting).every(({ sayso }) => sayso.view.answers === "any");
  return true;
}

/** @param {Request[]} requests */
export function mayBeApproved(requests) {
  return requests.filter(isWaiting).every(({ sayso }) => sayso.view.answers !== "only_no");
}

/**
 * @param {Map<string, string>} inWords Each rule, with what to show for it.
 * @returns {Suggested}
 */
export function sortRules(inWords) {
  const all = [...inWords].map(([rule, words]) => ({ rule, words }));
  return {
    plain: all.filter(({ rule, words }) => rule === words).map(({ rule }) => rule),
    exact: all.filter(({ rule, words }) => rule !== words),
  };
}

/**
 * What the form's box shows.
 * @param {Draft} draft
 * @param {Request[]} requests
 * @param {Suggested} suggested
 */
export function textOf({ form, text }, requests, suggested) {
  if (text !== null) return text;
  if (form === "amend") return requests[0].sayso.view.amendable ?? "";
  return suggested.plain.join("\n");
}

/** @param {string | null} text */
function linesOf(text) {
  return (text ?? "").split("\n").filter((line) => line.trim() !== "");
}

/**
 * The exact rules that the answer stores. What is typed into a box that began empty takes their place.
 * @param {Draft} draft
 * @param {Suggested} suggested
 */
export function keptExact({ text }, { plain, exact }) {
  const isReplaced = plain.length === 0 && linesOf(text).length > 0;
  return isReplaced ? [] : exact;
}

/**
 * @param {Draft} draft
 * @param {Request[]} requests
 * @param {Suggested} suggested
 * @returns {Reply}
 */
export function replyOf(draft, requests, suggested) {
  const { form, text, scope, span } = draft;
  if (form === "feedback") return { response: "reject", feedback: text };
  if (form === "amend") return { response: "approve", command: textOf(draft, requests, suggested) };
  const exact = keptExact(draft, suggested).map(({ rule }) => rule);
  // Without rules, the gate stores those that it suggests for each request.
  const rules = text === null ? null : [...linesOf(text), ...exact];
  const stored = { scope, rules, lasts_ms: lastsMs(span) };
  if (form === "deny") return { response: "reject", denies: true, ...stored };
  return { response: "approve_for_session", ...stored };
}
