// A message that shows for a moment.
import { messageOf } from "../ui/text.js";
import { Store } from "./store.js";

const NOTICE_MS = 8000;

export const notice = new Store({ text: "" });

let timer = 0;

/** @param {unknown} problem */
export function notify(problem) {
  notice.set({ text: messageOf(problem) });
  clearTimeout(timer);
  timer = window.setTimeout(() => notice.set({ text: "" }), NOTICE_MS);
}
