// The latest decisions, each with why it went as it did.
import { withChanges } from "./changes.js";
import { age, badge, el, folderName, toast, visible } from "./dom.js";
import { call } from "./wire.js";

/** @import { DecisionRecord } from "./wire.js" */

const MOST_ROWS = 200;
const SUMMARY_LENGTH = 300;

/**
 * A record's command, or its description with the project's folder left out.
 * @param {DecisionRecord} record
 */
function what(record) {
  if (record.call?.kind === "shell") return record.call.command;
  return record.description.replaceAll(`\`${record.project}/`, "").replaceAll("`", "");
}

/** @param {DecisionRecord} record */
function why(record) {
  if (record.answered_by) return `by ${record.answered_by}`;
  return record.rule ?? record.policy_name ?? record.reason;
}

/** @param {DecisionRecord} record */
function summary(record) {
  const code = el("code", {}, visible(what(record)).slice(0, SUMMARY_LENGTH));
  const who = `${visible(record.agent)} in ${folderName(record.project)}`;
  const note = el("span", { className: "soft note" }, `${who} · ${visible(why(record))}`);
  const when = age(Date.parse(record.time));
  return el("summary", { className: "row" }, badge(record.result), el("div", {}, code, note), when);
}

/** @param {DecisionRecord} record */
function factList(record) {
  const facts = {
    Call: what(record),
    Why: record.reason,
    Rule: record.policy_name,
    "Answered by": record.answered_by,
    Feedback: record.feedback,
    Folder: record.cwd,
    Time: new Date(record.time).toLocaleString(),
  };
  const list = el("dl");
  for (const [name, value] of Object.entries(facts)) {
    if (value) list.append(el("dt", {}, name), el("dd", {}, visible(value)));
  }
  return list;
}

/** @param {DecisionRecord} record */
function row(record) {
  const details = el("details", {}, summary(record), factList(record));
  const pick = { folders: [record.cwd, record.project], which: { id: record.request_id } };
  return el("li", {}, withChanges(details, pick));
}

/** @param {DecisionRecord[]} records */
function rows(records) {
  if (records.length === 0) return [el("li", { className: "row soft" }, "No decision matches.")];
  return records.map(row);
}

/**
 * @param {HTMLUListElement} list
 * @param {HTMLInputElement} search
 */
async function load(list, search) {
  const text = search.value;
  const records = await call("sayso/log", { limit: MOST_ROWS, filter: { text: text || null } });
  const isStillWanted = text === search.value;
  if (isStillWanted) list.replaceChildren(...rows(records));
}

export async function historyPage() {
  const list = el("ul", { className: "rows" });
  const search = el("input", { type: "search", placeholder: "Search", ariaLabel: "Search the history" });
  search.oninput = () => load(list, search).catch(toast);
  await load(list, search);
  return [el("div", { className: "title" }, el("h2", {}, "History"), search), list];
}
