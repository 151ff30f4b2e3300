// The requests that wait, as the present connection has told of them, and how the latest ones ended.
import { Store } from "./store.js";

/** @import { Outcome } from "wire-schema" */
/** @import { Request } from "../wire/types.js" */

/** @typedef {{key: string, requests: Request[]}} Group The requests of one asker in one place and session, on one machine. */
/** @typedef {{request: Request, outcome: Outcome}} Ended */

const RECENT_ENDINGS = 5;
/** How many more requests get a row at a time. */
const PAGE_ROWS = 2000;

/**
 * By id, the oldest first.
 * @type {Map<string, Request>}
 */
const requests = new Map();
/** @type {WeakMap<Request, Outcome>} */
const outcomes = new WeakMap();
/** @type {WeakMap<Request, number>} */
const arrivals = new WeakMap();
let arrivalCount = 0;
/** @type {Ended[]} */
let endings = [];
/** @type {Request | undefined} */
let latest;
let mostRows = PAGE_ROWS;
let isListDue = false;

/** What the list shows. It follows a moment after a change, so that a burst is drawn once. */
export const list = new Store(listed());

/** @param {Request} request */
function groupKey({ sayso }) {
  const { view, project, session } = sayso;
  return [view.machine ?? "", project, view.place, view.asker, session.session].join("\0");
}

/** @returns {Group[]} */
export function groups() {
  /** @type {Map<string, Group>} */
  const byKey = new Map();
  let rows = 0;
  for (const request of requests.values()) {
    if (rows === mostRows) break;
    rows += 1;
    const key = groupKey(request);
    const group = byKey.get(key) ?? { key, requests: [] };
    group.requests.push(request);
    byKey.set(key, group);
  }
  return [...byKey.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
}

/**
 * Compares two requests by their place in the list, which one that has ended has too.
 * @param {Request} request
 * @param {Request} other
 */
export function isListedAfter(request, other) {
  const key = groupKey(request);
  const otherKey = groupKey(other);
  return key === otherKey ? request.sayso.asked_at >= other.sayso.asked_at : key > otherKey;
}

function listed() {
  return { groups: groups(), count: requests.size, unlisted: Math.max(0, requests.size - mostRows), endings, latest };
}

function listSoon() {
  if (isListDue) return;
  isListDue = true;
  setTimeout(() => {
    isListDue = false;
    list.set(listed());
  });
}

/** @param {Request} request */
export function isWaiting(request) {
  return requests.has(request.id);
}

export function isEmpty() {
  return requests.size === 0;
}

/**
 * Nothing is known of one that ended while there was no connection.
 * @param {Request} request
 */
export function outcomeOf(request) {
  return outcomes.get(request);
}

/**
 * Whether a far request has left because its gate cannot be heard. For all we know it still waits.
 * @param {Request} request
 * @param {Outcome | undefined} outcome
 */
export function isOutOfReach(request, outcome) {
  return Boolean(request.sayso.machine) && Boolean(outcome?.out_of_reach);
}

/**
 * A number that tells a request from an earlier one with its id.
 * @param {Request} request
 */
export function arrivalOf(request) {
  return arrivals.get(request);
}

/** @param {Request} request */
export function add(request) {
  requests.set(request.id, request);
  arrivalCount += 1;
  arrivals.set(request, arrivalCount);
  endings = endings.filter((ended) => ended.request.id !== request.id);
  latest = request;
  listSoon();
}

/** @param {Outcome} outcome */
export function end(outcome) {
  const request = requests.get(outcome.request_id);
  if (!request) return;
  requests.delete(request.id);
  outcomes.set(request, outcome);
  if (!isOutOfReach(request, outcome)) endings = [{ request, outcome }, ...endings].slice(0, RECENT_ENDINGS);
  listSoon();
}

export function listMore() {
  mostRows += PAGE_ROWS;
  listSoon();
}

/** A new connection is sent all that still waits. */
export function startAnew() {
  requests.clear();
  listSoon();
}

export function forgetAll() {
  endings = [];
  latest = undefined;
  startAnew();
}
