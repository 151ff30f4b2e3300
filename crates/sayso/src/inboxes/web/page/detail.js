// Shows requests in full.
import { controls } from "./controls.js";
import { age, byId, el, toast, visible } from "./dom.js";
import { appendLines } from "./lines.js";
import { startSettling } from "./settling.js";
import { fetchPart } from "./wire.js";

/** @import { Request } from "./wire.js" */

/** A request with more lines than this says how many it has. */
const FEW_LINES = 30;

/**
 * Stays in sight for as long as a request is shown only in part, and fetches the rest.
 * @param {Request} request
 * @param {HTMLElement} code
 * @param {number} second Where the second part starts.
 */
function partNotice(request, code, second) {
  let next = second;
  const words = el("span");
  const more = el("button", {}, "Show more");
  const notice = el("p", { className: "partial", role: "status" }, words, more);
  const say = () => {
    words.textContent = `Only the first ${next.toLocaleString()} lines are shown. An answer covers the rest too.`;
  };
  const showMore = async () => {
    const part = await fetchPart(request.id, next);
    appendLines(code, part.lines);
    // What is under the pointer may change.
    startSettling();
    if (typeof part.next === "number") {
      next = part.next;
      say();
    } else {
      notice.remove();
    }
  };
  more.onclick = async () => {
    more.disabled = true;
    await showMore().catch(toast);
    more.disabled = false;
  };
  say();
  return notice;
}

/** @param {Request} request */
function card(request) {
  const { view, session, asked_at } = request.sayso;
  const reasons = view.reasons.map((reason) => el("li", {}, reason));
  const article = el(
    "article",
    {},
    el("h2", {}, el("b", {}, view.asker), ` wants to ${view.wish}`),
    el("p", { className: "soft where" }, `in ${visible(session.cwd)} · waiting `, age(asked_at)),
    el("ul", { className: "reasons" }, ...reasons),
  );
  const code = el("div", { className: "code" });
  appendLines(code, view.lines);
  if (typeof view.next === "number") {
    article.append(partNotice(request, code, view.next));
  } else if (view.lines.length > FEW_LINES) {
    article.append(el("p", { className: "soft" }, `${view.lines.length.toLocaleString()} lines`));
  }
  article.append(code);
  return article;
}

/** @param {Request[]} requests */
function cards(requests) {
  const region = el("div", { className: "cards", tabIndex: 0, role: "region", ariaLabel: "The request in full" });
  const back = el("button", { className: "back", onclick: stopReading }, "‹ All requests");
  region.append(back, ...requests.map(card));
  return region;
}

/** @param {Request[]} requests */
export function showRequests(requests) {
  const detail = byId("detail");
  detail.hidden = requests.length === 0;
  if (detail.hidden) {
    detail.replaceChildren();
  } else {
    detail.replaceChildren(cards(requests), controls(requests));
  }
  startSettling();
}

/** On a narrow screen the request takes the list's place. */
export function startReading() {
  byId("inbox").classList.add("reading");
  byId("detail").focus();
  startSettling();
}

export function stopReading() {
  byId("inbox").classList.remove("reading");
}
