// Which requests are on show, and what is being typed for them.
//
// Only the person puts one request in the place of another. One that ends elsewhere stays, with its draft, so that
// what was meant for it reaches no other.
import { isOnlyListing, stopReading } from "./route.js";
import { Store } from "./store.js";
import * as waiting from "./waiting.js";

/** @import { Scope } from "wire-schema" */
/** @import { Span } from "../ui/span-picker.js" */
/** @import { Request } from "../wire/types.js" */

/**
 * An answer that is being written.
 * @typedef {object} Draft
 * @property {"allow" | "deny" | "amend" | "feedback"} form
 * @property {string | null} text It is null until it has been edited.
 * @property {Scope} scope
 * @property {Span} span
 */

/**
 * @typedef {object} Selection
 * @property {Request | undefined} cursor
 * @property {Map<string, Request>} checked By id.
 * @property {Map<string, Draft>} drafts By the `keyOf` their requests.
 */

/** @returns {Selection} */
function nothing() {
  return { cursor: undefined, checked: new Map(), drafts: new Map() };
}

export const selection = new Store(nothing());

/** The checked requests, else the one under the cursor. */
export function onShow() {
  const { cursor, checked } = selection.value;
  if (checked.size > 0) return [...checked.values()];
  return cursor ? [cursor] : [];
}

/** @param {Request[]} requests */
export function keyOf(requests) {
  return JSON.stringify(requests.map(({ id }) => id));
}

export function draftOnShow() {
  return selection.value.drafts.get(keyOf(onShow()));
}

/**
 * @param {Request[]} requests
 * @param {Draft | undefined} draft
 */
export function setDraft(requests, draft) {
  const drafts = new Map(selection.value.drafts);
  if (draft) {
    drafts.set(keyOf(requests), draft);
  } else {
    drafts.delete(keyOf(requests));
  }
  selection.set({ drafts });
}

/** @param {Request} request */
export function showAlone(request) {
  selection.set({ cursor: request, checked: new Map() });
}

/**
 * Checks them all, or unchecks them if all are checked.
 * @param {Request[]} requests
 */
export function toggleChecks(requests) {
  const checked = new Map(selection.value.checked);
  const wereChecked = requests.every(({ id }) => checked.has(id));
  for (const request of requests) {
    if (wereChecked) {
      checked.delete(request.id);
    } else {
      checked.set(request.id, request);
    }
  }
  for (const request of checked.values()) {
    if (!waiting.isWaiting(request)) checked.delete(request.id);
  }
  const before = onShow();
  selection.set({ checked });
  carryDraft(before, onShow());
}

/**
 * A draft follows a selection that grows or shrinks, unless it was written for one request's command or rules.
 * @param {Request[]} from
 * @param {Request[]} to
 */
function carryDraft(from, to) {
  const { drafts } = selection.value;
  const draft = drafts.get(keyOf(from));
  if (!draft || drafts.has(keyOf(to))) return;
  const earlier = new Set(from.map(({ id }) => id));
  const overlaps = to.some(({ id }) => earlier.has(id));
  const suitsAny = draft.form === "feedback" || (draft.form !== "amend" && draft.text === null);
  const isTakenByAll = draft.form === "feedback" || to.every(({ sayso }) => sayso.view.answers === "any");
  if (!overlaps || !suitsAny || !isTakenByAll) return;
  setDraft(from, undefined);
  setDraft(to, draft);
}

export function clearChecks() {
  selection.set({ checked: new Map() });
}

export function toggleCursor() {
  const { cursor } = selection.value;
  if (cursor) toggleChecks([cursor]);
}

export function toggleGroupOfCursor() {
  const id = selection.value.cursor?.id;
  const group = waiting.groups().find(({ requests }) => requests.some((request) => request.id === id));
  if (group) toggleChecks(group.requests);
}

/** The listed requests around the cursor, even if its own has ended. */
function neighbours() {
  const { cursor } = selection.value;
  const rows = waiting.groups().flatMap(({ requests }) => requests);
  if (!cursor) return { above: undefined, below: rows.at(0) };
  const at = rows.findIndex(({ id }) => id === cursor.id);
  if (at >= 0) return { above: rows[at - 1], below: rows.at(at + 1) };
  const next = rows.findIndex((request) => waiting.isListedAfter(request, cursor));
  return next >= 0 ? { above: rows[next - 1], below: rows[next] } : { above: rows.at(-1), below: undefined };
}

/** @param {"above" | "below"} side */
export function step(side) {
  const around = neighbours();
  const { cursor } = selection.value;
  const staying = cursor && waiting.isWaiting(cursor) ? cursor : (around.below ?? around.above);
  selection.set({ cursor: around[side] ?? staying });
}

/**
 * Leaves requests that are done with, for the next that waits. On a narrow screen that is by way of the list.
 * @param {Request[]} requests
 */
export function moveOnFrom(requests) {
  setDraft(requests, undefined);
  const hasMovedAlready = keyOf(requests) !== keyOf(onShow());
  if (hasMovedAlready) return;
  clearChecks();
  stopReading();
  const { cursor } = selection.value;
  if (!cursor || !waiting.isWaiting(cursor)) step("below");
}

/**
 * It may be one that is on show, told of again by a new connection.
 * @param {Request} request
 */
export function noteArrival(request) {
  const { cursor, checked } = selection.value;
  if (!cursor || cursor.id === request.id) selection.set({ cursor: request });
  if (checked.has(request.id)) selection.set({ checked: new Map(checked).set(request.id, request) });
}

/** Only a request that is out of sight, behind the list, goes by itself. */
export function noteEnding() {
  if (isOnlyListing() && waiting.isEmpty() && !draftOnShow()) forgetAll();
}

export function forgetAll() {
  selection.set(nothing());
}
