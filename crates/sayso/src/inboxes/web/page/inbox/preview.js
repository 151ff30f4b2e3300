// What an answer would do, told as it is typed.
import { useEffect, useState } from "../preact.js";
import { useIsOnline } from "../state/link.js";
import { messageOf } from "../ui/text.js";
import { query } from "../wire/connection.js";

/** @import { Answer, Preview } from "wire-schema" */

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
  const rules = previews.flatMap((preview) => preview.rules ?? []);
  return { fit: worst.fit, words, rules, rules_in_words: previews.flatMap((preview) => preview.rules_in_words ?? []) };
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
