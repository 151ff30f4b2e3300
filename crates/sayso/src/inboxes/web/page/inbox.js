// The list of waiting requests, and which of them are on show.
import { showRequests, startReading, stopReading } from "./detail.js";
import { age, badge, byId, el, folderName, visible } from "./dom.js";
import { isSettling, startSettling } from "./settling.js";

/** @import { Outcome } from "wire-schema" */
/** @import { Request } from "./wire.js" */

/** @typedef {{request: Request, row: HTMLLIElement, box: HTMLInputElement, opener: HTMLButtonElement}} Entry */

const RECENT_ENDINGS = 5;
/** How many more requests get a row at a time. */
const PAGE_ROWS = 1000;

/** @type {Map<string, Entry>} */
const entries = new Map();
/** @type {WeakMap<Element, Entry>} */
const entriesByRow = new WeakMap();
/**
 * The requests that the list has no room for yet, oldest first.
 * @type {Map<string, Request>}
 */
const unlisted = new Map();
let mostRows = PAGE_ROWS;
/** @type {Map<string, {section: HTMLElement, list: HTMLUListElement}>} */
const groups = new Map();
/** @type {Set<Entry>} */
const checked = new Set();
/** @type {Entry | undefined} */
let selected;
let isRedrawDue = false;

/**
 * Sorts by project, then asker.
 * @param {Request} request
 */
function groupKey({ sayso }) {
  return `${sayso.project}\0${sayso.view.asker}`;
}

/** @param {Request} request */
function addGroup(request) {
  const { project, view } = request.sayso;
  const heading = el("h2", { title: visible(project) });
  heading.append(el("b", {}, folderName(project)), " ", el("span", {}, view.asker));
  const list = el("ul");
  const group = { section: el("section", {}, heading, list), list };

  const key = groupKey(request);
  const nextKey = [...groups.keys()].sort().find((other) => other > key);
  const next = nextKey === undefined ? undefined : groups.get(nextKey);
  byId("groups").insertBefore(group.section, next?.section ?? null);
  groups.set(key, group);
  return group;
}

/** @param {Request} request */
function newEntry(request) {
  const { view, asked_at } = request.sayso;
  const box = el("input", { type: "checkbox", ariaLabel: `Select ${view.summary}` });
  const opener = el("button", {}, el("code", {}, view.summary), age(asked_at));
  const row = el("li", {}, el("label", {}, box), opener);
  const entry = { request, row, box, opener };
  box.onchange = () => toggleCheck(entry);
  opener.onclick = () => openAlone(entry);
  return entry;
}

/** @param {Request} request */
export function add(request) {
  if (entries.has(request.id)) return;
  unlisted.set(request.id, request);
  fillList();
}

function fillList() {
  if (entries.size < mostRows) {
    for (const request of unlisted.values()) {
      unlisted.delete(request.id);
      addRow(request);
      if (entries.size >= mostRows) break;
    }
  }
  showCount();
}

function listMore() {
  mostRows += PAGE_ROWS;
  fillList();
}

/** @param {Request} request */
function addRow(request) {
  const entry = newEntry(request);
  entries.set(request.id, entry);
  entriesByRow.set(entry.row, entry);
  const group = groups.get(groupKey(request)) ?? addGroup(request);
  group.list.append(entry.row);
  const { view } = request.sayso;
  byId("announcer").textContent = `${view.asker} asks: ${view.summary}`;
  if (!selected) select(entry);
}

/** @param {Outcome} outcome */
function howItEnded({ answered_by, feedback, granted = [], reason }) {
  if (!answered_by) return reason;
  if (feedback) return `by ${answered_by}: “${feedback}”`;
  if (granted.length > 0) return `by ${answered_by}: ${granted.join(", ")}`;
  return `by ${answered_by}`;
}

/** @param {Outcome} outcome */
export function remove(outcome) {
  if (unlisted.delete(outcome.request_id)) showCount();
  const entry = entries.get(outcome.request_id);
  if (!entry) return;
  const what = el("code", {}, entry.request.sayso.view.summary);
  const how = el("p", {}, badge(outcome.result), " ", visible(howItEnded(outcome)));
  const endings = byId("endings");
  endings.prepend(el("li", {}, what, how));
  endings.children[RECENT_ENDINGS]?.remove();
  byId("recent").hidden = false;
  drop(entry);
}

export function clear() {
  unlisted.clear();
  select(undefined);
  for (const entry of entries.values()) drop(entry);
}

/** @param {Entry} entry */
function drop(entry) {
  if (entry === selected) select(entryBelow() ?? entryAbove());
  if (checked.has(entry)) uncheck(entry);
  entry.row.remove();
  entries.delete(entry.request.id);
  const key = groupKey(entry.request);
  const group = groups.get(key);
  if (group && !group.list.hasChildNodes()) {
    group.section.remove();
    groups.delete(key);
  }
  fillList();
}

function showCount() {
  const count = entries.size + unlisted.size;
  const isEmpty = count === 0;
  document.title = isEmpty ? "Sayso" : `(${count}) Sayso`;
  byId("count").textContent = String(count);
  byId("unlisted").hidden = unlisted.size === 0;
  byId("unlisted").textContent = `${unlisted.size.toLocaleString()} more are waiting`;
  byId("count").hidden = isEmpty;
  byId("empty").hidden = !isEmpty;
  if (isEmpty) stopReading();
}

/** @param {Element | null | undefined} row */
function entryOf(row) {
  return row ? entriesByRow.get(row) : undefined;
}

function entryBelow() {
  if (!selected) return undefined;
  const nextGroup = selected.row.closest("section")?.nextElementSibling;
  return entryOf(selected.row.nextElementSibling ?? nextGroup?.querySelector("li:first-child"));
}

function entryAbove() {
  if (!selected) return undefined;
  const previousGroup = selected.row.closest("section")?.previousElementSibling;
  return entryOf(selected.row.previousElementSibling ?? previousGroup?.querySelector("li:last-child"));
}

/** @param {Entry | undefined} entry */
function select(entry) {
  if (selected) selected.opener.ariaCurrent = null;
  if (entry) entry.opener.ariaCurrent = "true";
  selected = entry;
  if (checked.size === 0) redraw();
}

/** @param {Entry} entry */
function openAlone(entry) {
  for (const other of checked) uncheck(other);
  select(entry);
  startReading();
}

/** @param {Entry} entry */
function check(entry) {
  entry.box.checked = true;
  checked.add(entry);
  showChecked();
}

/** @param {Entry} entry */
function uncheck(entry) {
  entry.box.checked = false;
  checked.delete(entry);
  showChecked();
}

/** @param {Entry} entry */
function toggleCheck(entry) {
  if (checked.has(entry)) {
    uncheck(entry);
  } else {
    check(entry);
  }
}

function showChecked() {
  byId("review").textContent = `Review ${checked.size} selected`;
  byId("review").hidden = checked.size === 0;
  redraw();
}

/** The checked requests, else the selected one. */
function requestsOnShow() {
  if (checked.size > 0) return [...checked].map((entry) => entry.request);
  return selected ? [selected.request] : [];
}

/** Many changes in a row are drawn once, and nothing can be answered in between. */
function redraw() {
  startSettling();
  if (isRedrawDue) return;
  isRedrawDue = true;
  setTimeout(() => {
    isRedrawDue = false;
    showRequests(requestsOnShow());
  });
}

/** @param {Entry | undefined} entry At either end of the list there is none, and the selection stays. */
function stepTo(entry) {
  select(entry ?? selected);
  selected?.row.scrollIntoView({ block: "nearest" });
}

/** @param {KeyboardEvent} event */
function pressButtonFor(event) {
  const buttons = [...byId("detail").querySelectorAll("button")];
  const button = buttons.find((button) => button.ariaKeyShortcuts === event.key);
  if (!button?.checkVisibility()) return;
  event.preventDefault();
  button.click();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof HTMLTextAreaElement;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (byId("inbox").hidden || isTyping || hasModifier) return;

  const isCharacter = event.key.length === 1;
  const isUnmeant = isSettling() || event.repeat;
  if (event.key === "j") {
    stepTo(entryBelow());
  } else if (event.key === "k") {
    stepTo(entryAbove());
  } else if (event.key === "x" && selected) {
    toggleCheck(selected);
  } else if (isCharacter && isUnmeant) {
    // Somebody who is still typing has not seen what is on show.
    startSettling();
  } else {
    pressButtonFor(event);
  }
}

byId("unlisted").onclick = listMore;
byId("review").onclick = startReading;
addEventListener("keydown", onKey);
