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
 * The latest preview, and whether it is of this very answer.
 * @param {Answer | null} answer
 */
export function usePreview(answer) {
  const isOnline = useIsOnline();
  const [latest, setLatest] = useState(/** @type {{key: string, preview: Preview} | null} */ (null));
  const key = JSON.stringify(answer);
  useEffect(() => {
    if (!answer || !isOnline) return;
    let isWanted = true;
    const timer = setTimeout(async () => {
      const preview = await previewOf(answer);
      if (isWanted) setLatest({ key, preview });
    }, TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, isOnline]);
  if (!answer) return { preview: undefined, isCurrent: true };
  return { preview: latest?.preview, isCurrent: latest?.key === key };
}
