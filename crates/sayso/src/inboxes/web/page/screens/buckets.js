// Sorts decisions into the hours or days of the browser's time zone.
import { DAY, HOUR, MINUTE } from "../ui/time.js";

/** @import { Stats, Tally } from "wire-schema" */

/** @typedef {{start: number, name: string, tally: Tally}} Bucket */

/** @type {{outcome: keyof Tally, label: string}[]} */
export const OUTCOMES = [
  { outcome: "automatic", label: "Automatic" },
  { outcome: "approved", label: "Approved" },
  { outcome: "refused", label: "Refused" },
  { outcome: "other", label: "Other" },
];

/**
 * As `sayso stats --since` counts: `24h` is so many hours, and `7d` is this time of day so many days ago.
 * @param {number} days
 */
export function startOfPeriod(days) {
  if (days === 1) return new Date(Date.now() - DAY);
  const start = new Date(Date.now());
  start.setDate(start.getDate() - days);
  return start;
}

/**
 * @param {Date} start
 * @param {Intl.DateTimeFormatOptions} format
 * @returns {Bucket}
 */
function emptyBucket(start, format) {
  const tally = { automatic: 0, approved: 0, refused: 0, other: 0 };
  return { start: start.getTime(), name: start.toLocaleString([], format), tally };
}

/** @param {Date} since */
function hoursSince(since) {
  const first = Math.floor(since.getTime() / MINUTE) * MINUTE - since.getMinutes() * MINUTE;
  const buckets = [];
  for (let start = first; start <= Date.now(); start += HOUR) {
    buckets.push(emptyBucket(new Date(start), { weekday: "short", hour: "numeric" }));
  }
  return buckets;
}

/**
 * By the calendar, since not every day has 24 hours.
 * @param {Date} since
 */
function daysSince(since) {
  const buckets = [];
  for (let day = since.getDate(); ; day++) {
    const start = new Date(since.getFullYear(), since.getMonth(), day);
    if (start.getTime() > Date.now()) return buckets;
    buckets.push(emptyBucket(start, { month: "short", day: "numeric" }));
  }
}

/**
 * The oldest is first. It and the last cover only a part of their hour or day.
 * @param {Stats} stats
 * @param {Date} since
 * @param {number} days
 */
export function bucketsOf(stats, since, days) {
  const buckets = days === 1 ? hoursSince(since) : daysSince(since);
  for (const [quarter, tally] of Object.entries(stats.by_quarter_hour ?? {})) {
    const bucket = buckets.findLast(({ start }) => start <= Number(quarter)) ?? buckets[0];
    for (const { outcome } of OUTCOMES) bucket.tally[outcome] += tally[outcome];
  }
  return buckets;
}

/** @param {Bucket} bucket */
export function total({ tally }) {
  return OUTCOMES.reduce((sum, { outcome }) => sum + tally[outcome], 0);
}
