// The latest decisions, each with why it went as it did.
import { age, badge, el, folderName, toast, visible } from "./dom.js";
import { call } from "./wire.js";

/**
 * @typedef {object} Decision
 * @property {string} time
 * @property {string} agent
 * @property {string} project
 * @property {string} cwd
 * @property {string} description
 * @property {string} result
 * @property {string} reason
 * @property {string} feedback
 * @property {string | null} policy_name
 * @property {string | null} answered_by
 * @property {{command?: string} | null} call
 */

const ROWS = 200;

/** @param {Decision} record */
function row(record) {
  const what = visible(
    record.call?.command ?? record.description.replaceAll(`\`${record.project}/`, "").replaceAll("`", ""),
  );
  const why = record.answered_by
    ? `by ${record.answered_by}`
    : (record.policy_name?.replace(/ \([^(]*\)$/, "") ?? record.reason);
  const facts = {
    Call: what,
    Why: record.reason,
    Rule: record.policy_name,
    "Answered by": record.answered_by,
    Feedback: record.feedback,
    Folder: record.cwd,
    Time: new Date(record.time).toLocaleString(),
  };
  const given = Object.entries(facts).flatMap(([name, value]) =>
    value ? [el("dt", {}, name), el("dd", {}, visible(value))] : [],
  );
  const note = el(
    "span",
    { className: "soft note" },
    `${visible(record.agent)} in ${folderName(record.project)} · ${visible(why)}`,
  );
  const summary = el(
    "summary",
    { className: "row" },
    badge(record.result),
    el("div", {}, el("code", {}, what.slice(0, 300)), note),
    age(Date.parse(record.time)),
  );
  return el("li", {}, el("details", {}, summary, el("dl", {}, ...given)));
}

export async function historyPage() {
  const list = el("ul", { className: "rows" });
  const search = el("input", { type: "search", placeholder: "Search", ariaLabel: "Search the history" });
  const load = async () => {
    const text = search.value;
    /** @type {Decision[]} */
    const records = await call("sayso/log", { limit: ROWS, filter: { text: text || null } });
    if (text === search.value)
      list.replaceChildren(
        ...(records.length ? records.map(row) : [el("li", { className: "row soft" }, "No decision matches.")]),
      );
  };
  search.oninput = () => load().catch(toast);
  await load();
  return [el("div", { className: "title" }, el("h2", {}, "History"), search), list];
}
