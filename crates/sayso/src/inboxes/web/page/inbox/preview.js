// What an answer would do, told as it is typed.
import { useEffect, useState } from "../preact.js";
import { useIsOnline } from "../state/link.js";
import { isWaiting } from "../state/waiting.js";
import { messageOf, visible } from "../ui/text.js";
import { query } from "../wire/connection.js";
import { sortRules } from "./drafts.js";

/** @import { Answer, Preview } from "wire-schema" */
/** @import { Draft } from "../state/selection.js" */
/** @import { Request } from "../wire/types.js" */

const TYPING_PAUSE_MS = 100;

/**
 * @param {Answer} answer
 * @returns {Promise<Preview>}
 */
async function previewOf(answer) {
  try {
    return await query("sayso/preview", answer);
  } catch (error) {
    return { fit: "refused", words: messageOf(error) };
  }
}

/**
 * The worst of their previews, with the rules of all.
 * @param {Answer[]} answers
 * @returns {Promise<Preview>}
 */
async function previewOfAll(answers) {
  const previews = await Promise.all(answers.map(previewOf));
  const refused = previews.find(({ fit }) => fit === "refused");
  const partial = previews.find(({ fit }) => fit === "partial");
  const worst = refused ?? partial ?? previews[0];
  const whose = worst.fit === "whole" ? "For each: " : "For one of them: ";
  const words = answers.length > 1 ? whose + worst.words : worst.words;
  const rules = previews.flatMap(({ rules }) => rules ?? []);
  const rules_in_words = previews.flatMap(({ rules_in_words }) => rules_in_words ?? []);
  return { fit: worst.fit, words, rules, rules_in_words };
}

/**
 * The latest preview, and whether it is of these very answers.
 * @param {Answer[]} answers
 */
export function usePreview(answers) {
  const isOnline = useIsOnline();
  const [latest, setLatest] = useState(/** @type {{key: string, preview: Preview} | null} */ (null));
  const key = JSON.stringify(answers);
  useEffect(() => {
    if (answers.length === 0 || !isOnline) return;
    let isWanted = true;
    const timer = setTimeout(async () => {
      const preview = await previewOfAll(answers);
      if (isWanted) setLatest({ key, preview });
    }, TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, isOnline]);
  return { preview: latest?.preview, isCurrent: answers.length === 0 || latest?.key === key };
}

/**
 * The rules that a form starts with. Only a preview knows those for a denial.
 * @param {Draft["form"]} form
 * @param {Request[]} requests
 */
export function useSuggested(form, requests) {
  const denied = form === "deny" ? requests.filter(isWaiting) : [];
  const { preview } = usePreview(denied.map(({ id }) => ({ request_id: id, response: "reject", denies: true })));
  /** @type {Map<string, string>} */
  const inWords = new Map();
  const { rules = [], rules_in_words = [] } = preview ?? {};
  for (const [index, rule] of rules.entries()) inWords.set(rule, visible(rules_in_words[index] ?? rule));
  for (const { sayso } of form === "allow" ? requests : []) {
    for (const [index, rule] of sayso.decision.suggested.entries()) inWords.set(rule, sayso.view.grants[index]);
  }
  return sortRules(inWords);
}
