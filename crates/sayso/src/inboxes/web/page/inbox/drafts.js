// What each form starts with, and the answer that it comes to.
import { NO_LIMIT, lastsMs } from "../ui/span-picker.js";

/** @import { Scope } from "wire-schema" */
/** @import { Draft } from "../state/selection.js" */
/** @import { Request } from "../wire/types.js" */
/** @import { Reply } from "./answering.js" */

/** @type {{value: Scope, label: string, shortcut: string}[]} */
export const SCOPES = [
  { value: "session", label: "Session", shortcut: "s" },
  { value: "project", label: "Project", shortcut: "p" },
  { value: "always", label: "Always", shortcut: "a" },
];

/** @param {Request[]} requests */
function suggestedText(requests) {
  const words = requests.flatMap(({ sayso }) => sayso.view.grants);
  return [...new Set(words)].join("\n");
}

/**
 * @param {Draft["form"]} form
 * @param {Request[]} requests
 * @param {Scope} scope
 * @returns {Draft}
 */
export function newDraft(form, requests, scope = "session") {
  const rules = suggestedText(requests);
  const texts = { allow: rules, deny: rules, amend: requests[0].sayso.view.amendable ?? "", feedback: "" };
  return { form, text: texts[form], scope, span: NO_LIMIT };
}

/**
 * Null lets the gate store its own suggestion. Each of several gets that, since they may be of different sessions.
 * @param {string} text
 * @param {Request[]} requests
 */
function rulesOf(text, requests) {
  if (requests.length > 1 || text === suggestedText(requests)) return null;
  const { view, decision } = requests[0].sayso;
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  // A line that was left alone stands for the rule that it puts in words.
  return lines.map((line) => decision.suggested[view.grants.indexOf(line)] ?? line);
}

/**
 * @param {Draft} draft
 * @param {Request[]} requests
 * @returns {Reply}
 */
export function replyOf({ form, text, scope, span }, requests) {
  if (form === "feedback") return { response: "reject", feedback: text };
  if (form === "amend") return { response: "approve", command: text };
  const stored = { scope, rules: rulesOf(text, requests), lasts_ms: lastsMs(span) };
  if (form === "deny") return { response: "reject", denies: true, ...stored };
  return { response: "approve_for_session", ...stored };
}
