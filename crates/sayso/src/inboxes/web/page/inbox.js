// The list of waiting requests, and which of them are on show.
import { isSettling, settle, showRequests } from "./detail.js";
import { age, badge, byId, el, folderName, visible } from "./dom.js";

export { settle };

/**
 * @typedef {import("./wire.js").Request} Request
 * @typedef {{request: Request, row: HTMLLIElement, box: HTMLInputElement, open: HTMLButtonElement}} Entry
 */

const RECENT = 5;

/** @type {Map<string, Entry>} */
const entries = new Map();
/** @type {Map<string, HTMLUListElement>} */
const groups = new Map();
/** @type {Set<Entry>} */
const checked = new Set();
/** @type {Entry | undefined} */
let selected;
let isRedrawDue = false;

/** @param {Request} request */
const groupOf = ({ sayso }) => `${sayso.project}\0${sayso.view.asker}`;

/** @param {Request} request */
function listFor(request) {
  const key = groupOf(request);
  const known = groups.get(key);
  if (known) return known;
  const { project, view } = request.sayso;
  const list = el("ul");
  const heading = el(
    "h2",
    { title: visible(project) },
    el("b", {}, folderName(project)),
    " ",
    el("span", {}, view.asker),
  );
  const next = [...groups.keys()].sort().find((other) => other > key);
  byId("groups").insertBefore(el("section", {}, heading, list), groups.get(next ?? "")?.parentElement ?? null);
  groups.set(key, list);
  return list;
}

/** @param {Request} request */
export function add(request) {
  if (entries.has(request.id)) return;
  const { view, asked_at } = request.sayso;
  const box = el("input", { type: "checkbox", ariaLabel: `Select ${view.summary}` });
  const open = el("button", {}, el("code", {}, view.summary), age(asked_at));
  const entry = { request, row: el("li", {}, el("label", {}, box), open), box, open };
  box.onchange = () => check(entry, box.checked);
  open.onclick = () => {
    for (const other of checked) check(other, false);
    select(entry);
    read();
  };
  entries.set(request.id, entry);
  listFor(request).append(entry.row);
  byId("announcer").textContent = `${view.asker} asks: ${view.summary}`;
  if (!selected) select(entry);
  count();
}

/** @param {import("./wire.js").Outcome} outcome */
export function remove(outcome) {
  const entry = entries.get(outcome.request_id);
  if (!entry) return;
  const said = outcome.feedback
    ? `: “${outcome.feedback}”`
    : outcome.granted.length
      ? `: ${outcome.granted.join(", ")}`
      : "";
  const how = visible(outcome.answered_by ? `by ${outcome.answered_by}${said}` : outcome.reason);
  const ending = el(
    "li",
    {},
    el("code", {}, entry.request.sayso.view.summary),
    el("p", {}, badge(outcome.result), " ", how),
  );
  byId("endings").prepend(ending);
  byId("endings").children[RECENT]?.remove();
  byId("recent").hidden = false;
  drop(entry);
}

export function clear() {
  select(undefined);
  for (const entry of entries.values()) drop(entry);
}

/** @param {Entry} entry */
function drop(entry) {
  if (entry === selected) select(neighbour(1) ?? neighbour(-1));
  if (checked.has(entry)) check(entry, false);
  const list = entry.row.parentElement;
  entry.row.remove();
  entries.delete(entry.request.id);
  if (list?.childElementCount === 0) {
    list.parentElement?.remove();
    groups.delete(groupOf(entry.request));
  }
  count();
}

function count() {
  document.title = entries.size ? `(${entries.size}) Sayso` : "Sayso";
  Object.assign(byId("count"), { textContent: String(entries.size), hidden: entries.size === 0 });
  byId("empty").hidden = entries.size > 0;
  if (entries.size === 0) byId("inbox").classList.remove("reading");
}

/** @param {1 | -1} direction */
function neighbour(direction) {
  const row = selected?.row;
  const step = direction > 0 ? "nextElementSibling" : "previousElementSibling";
  const edge = direction > 0 ? "li:first-child" : "li:last-child";
  const next = row?.[step] ?? row?.closest("section")?.[step]?.querySelector(edge);
  return [...entries.values()].find((entry) => entry.row === next);
}

/** @param {Entry | undefined} entry */
function select(entry) {
  if (selected) selected.open.ariaCurrent = null;
  if (entry) entry.open.ariaCurrent = "true";
  selected = entry;
  if (checked.size === 0) redraw();
}

/**
 * @param {Entry} entry
 * @param {boolean} isOn
 */
function check(entry, isOn) {
  entry.box.checked = isOn;
  if (isOn) checked.add(entry);
  else checked.delete(entry);
  Object.assign(byId("review"), { textContent: `Review ${checked.size} selected`, hidden: checked.size === 0 });
  redraw();
}

/** Many changes in a row are drawn once, and nothing can be answered in between. */
function redraw() {
  settle();
  if (isRedrawDue) return;
  isRedrawDue = true;
  setTimeout(() => {
    isRedrawDue = false;
    const shown = checked.size ? [...checked] : selected ? [selected] : [];
    showRequests(shown.map((entry) => entry.request));
  });
}

/** On a narrow screen the request takes the list's place. */
function read() {
  byId("inbox").classList.add("reading");
  byId("detail").focus();
  settle();
}

byId("review").onclick = read;

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLTextAreaElement;
  if (byId("inbox").hidden || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") {
    select(neighbour(event.key === "j" ? 1 : -1) ?? selected);
    selected?.row.scrollIntoView({ block: "nearest" });
  } else if (event.key === "x" && selected) {
    check(selected, !checked.has(selected));
  } else if (event.key.length === 1 && (isSettling() || event.repeat)) {
    // Somebody who is still typing has not seen what is on show.
    settle();
  } else {
    const button = [...byId("detail").querySelectorAll("button")].find(
      (button) => button.ariaKeyShortcuts === event.key,
    );
    if (!button?.checkVisibility()) return;
    event.preventDefault();
    button.click();
  }
});
