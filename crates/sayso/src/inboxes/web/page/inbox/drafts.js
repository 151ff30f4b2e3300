// What each form starts with, and the answer that it comes to.
import { NO_LIMIT, lastsMs } from "../ui/span-picker.js";
import { visible } from "../ui/text.js";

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

/**
 * @param {Draft["form"]} form
 * @param {Scope} scope
 * @returns {Draft}
 */
export function newDraft(form, scope = "session") {
  return { form, text: null, scope, span: NO_LIMIT };
}

/**
 * What the form's box shows.
 * @param {Draft} draft
 * @param {Request[]} requests
 * @param {string[]} previewed The rules of its preview. Only that knows which are suggested for a denial.
 */
export function textOf({ form, text }, requests, previewed) {
  if (text !== null) return text;
  if (form === "feedback") return "";
  if (form === "amend") return requests[0].sayso.view.amendable ?? "";
  const rules = form === "deny" ? previewed.map(visible) : requests.flatMap(({ sayso }) => sayso.view.grants);
  return [...new Set(rules)].join("\n");
}

/**
 * @param {string} text
 * @param {Request} request
 */
function rulesOf(text, request) {
  const { view, decision } = request.sayso;
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  // A line that was left alone stands for the rule that it puts in words.
  return lines.map((line) => decision.suggested[view.grants.indexOf(line)] ?? line);
}

/**
 * @param {Draft} draft
 * @param {Request[]} requests
 * @returns {Reply}
 */
export function replyOf(draft, requests) {
  const { form, text, scope, span } = draft;
  if (form === "feedback") return { response: "reject", feedback: text };
  if (form === "amend") return { response: "approve", command: textOf(draft, requests, []) };
  // Without rules, the gate stores those that it suggests for each request.
  const isLeftAlone = text === null || (form === "deny" && text === "");
  const rules = isLeftAlone ? null : rulesOf(text, requests[0]);
  const stored = { scope, rules, lasts_ms: lastsMs(span) };
  if (form === "deny") return { response: "reject", denies: true, ...stored };
  return { response: "approve_for_session", ...stored };
}
