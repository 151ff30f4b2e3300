// Charts of the audit log.
import { el, span, visible } from "./dom.js";
import { call } from "./wire.js";

/** @import { Stats, Tally } from "wire-schema" */

/** @typedef {{start: number, tally: Tally}} Bucket */
/** @typedef {{name: string, count: number}} Count */

const HOUR_MS = 60 * 60 * 1000;
const HOURS_A_DAY = 24;
const MOST_RANKED = 8;

/** @type {{outcome: keyof Tally, label: string}[]} */
const OUTCOMES = [
  { outcome: "automatic", label: "Automatic" },
  { outcome: "approved", label: "Approved" },
  { outcome: "refused", label: "Refused" },
  { outcome: "other", label: "Other" },
];
const AVOIDED_BY = new Map([
  ["read_only", "Only reads"],
  ["sandbox", "Sandbox"],
  ["rule", "Rules"],
  ["auto_session", "Grants"],
  ["yolo", "Yolo"],
  ["afk", "Afk"],
]);
/** By their length in days. */
const PERIODS = new Map([
  [1, "24 hours"],
  [7, "7 days"],
  [30, "30 days"],
  [90, "90 days"],
]);

let days = 7;

function isByHour() {
  return days === 1;
}

/** @param {number} hoursAgo */
function startOfHour(hoursAgo) {
  const thisHour = Math.floor(Date.now() / HOUR_MS);
  return (thisHour - hoursAgo) * HOUR_MS;
}

/** @param {number} daysAgo */
function startOfDay(daysAgo) {
  const day = new Date();
  day.setDate(day.getDate() - daysAgo);
  day.setHours(0, 0, 0, 0);
  return day.getTime();
}

/**
 * One for each hour of the last day, or for each day in local time. The oldest is first.
 * @returns {Bucket[]}
 */
function emptyBuckets() {
  const count = isByHour() ? HOURS_A_DAY : days;
  const buckets = [];
  for (let ago = count - 1; ago >= 0; ago--) {
    const start = isByHour() ? startOfHour(ago) : startOfDay(ago);
    buckets.push({ start, tally: { automatic: 0, approved: 0, refused: 0, other: 0 } });
  }
  return buckets;
}

/**
 * @param {Bucket[]} buckets
 * @param {Stats} stats
 */
function fill(buckets, stats) {
  for (const [hour, tally] of Object.entries(stats.by_hour)) {
    // In some time zones a day starts in the middle of an hour.
    const bucket = buckets.findLast(({ start }) => start <= Number(hour)) ?? buckets[0];
    for (const { outcome } of OUTCOMES) bucket.tally[outcome] += tally[outcome];
  }
}

/** @param {Bucket} bucket */
function total({ tally }) {
  return OUTCOMES.reduce((sum, { outcome }) => sum + tally[outcome], 0);
}

/** @param {Bucket} bucket */
function bucketName({ start }) {
  if (isByHour()) return new Date(start).toLocaleString([], { hour: "numeric" });
  return new Date(start).toLocaleString([], { month: "short", day: "numeric" });
}

/**
 * @param {number} part
 * @param {number} whole
 */
function percentage(part, whole) {
  return `${(100 * part) / whole}%`;
}

/**
 * @param {Bucket} bucket
 * @param {number} tallest
 */
function column(bucket, tallest) {
  const counts = OUTCOMES.map(({ outcome }) => `${bucket.tally[outcome]} ${outcome}`);
  const title = `${bucketName(bucket)}: ${counts.join(", ")}`;
  const element = el("div", { className: "column", role: "img", title, ariaLabel: title });
  for (const { outcome } of OUTCOMES) {
    const piece = el("div", { className: `fill-${outcome}` });
    piece.style.height = percentage(bucket.tally[outcome], tallest);
    element.append(piece);
  }
  return element;
}

function legend() {
  const element = el("p", { className: "legend" });
  for (const { outcome, label } of OUTCOMES) {
    element.append(el("span", {}, el("i", { className: `fill-${outcome}` }), label));
  }
  return element;
}

/** @param {Bucket[]} buckets */
function ticks(buckets) {
  const middle = Math.floor(buckets.length / 2);
  const last = buckets.length - 1;
  const names = [0, middle, last].map((index) => el("span", {}, bucketName(buckets[index])));
  return el("p", { className: "ticks soft" }, ...names);
}

/** @param {Bucket[]} buckets */
function overTime(buckets) {
  const tallest = Math.max(1, ...buckets.map(total));
  const columns = buckets.map((bucket) => column(bucket, tallest));
  return el(
    "figure",
    {},
    el("figcaption", {}, el("h3", {}, "Decisions over time"), legend()),
    el("p", { className: "soft" }, tallest.toLocaleString()),
    el("div", { className: "columns" }, ...columns),
    ticks(buckets),
  );
}

/**
 * @param {Count[]} counts
 * @param {string} fillClass
 */
function bars(counts, fillClass) {
  if (counts.length === 0) return el("p", { className: "soft" }, "Nothing yet.");
  const ranked = counts.toSorted((a, b) => b.count - a.count).slice(0, MOST_RANKED);
  const longest = ranked[0].count;
  const list = el("ul", { className: "ranking" });
  for (const { name, count } of ranked) {
    const bar = el("div", { className: `bar ${fillClass}` });
    bar.style.width = percentage(count, longest);
    list.append(el("li", {}, el("span", {}, visible(name)), el("b", {}, count.toLocaleString()), bar));
  }
  return list;
}

/**
 * @param {string} title
 * @param {HTMLElement} chart
 */
function figure(title, chart) {
  return el("figure", {}, el("figcaption", {}, el("h3", {}, title)), chart);
}

/** @param {Stats} stats */
function rankings(stats) {
  const asking = Object.entries(stats.asks_most).map(([name, count]) => ({ name, count }));
  const avoiding = Object.entries(stats.avoided_by).map(([by, count]) => ({ name: AVOIDED_BY.get(by) ?? by, count }));
  return el(
    "div",
    { className: "pair" },
    figure("What asks most", bars(asking, "fill-approved")),
    figure("What avoided prompts", bars(avoiding, "fill-automatic")),
  );
}

/**
 * @param {string} name
 * @param {string} value
 */
function tile(name, value) {
  return el("p", {}, el("b", {}, value), el("span", { className: "soft" }, name));
}

/** @param {Stats} stats */
function tiles(stats) {
  return el(
    "div",
    { className: "tiles" },
    tile("Decisions", stats.decisions.toLocaleString()),
    tile("Prompts avoided", stats.prompts_avoided.toLocaleString()),
    tile("Prompts", stats.prompts.toLocaleString()),
    tile("Agents waited", span(stats.waited_ms)),
  );
}

/** @param {() => void} redraw */
function periodPicker(redraw) {
  const picker = el("select", { ariaLabel: "Period" });
  for (const [length, label] of PERIODS) {
    picker.append(el("option", { value: String(length), selected: length === days }, label));
  }
  picker.onchange = () => {
    days = Number(picker.value);
    redraw();
  };
  return picker;
}

/** @param {() => void} redraw */
export async function statsPage(redraw) {
  const buckets = emptyBuckets();
  const since = new Date(buckets[0].start).toISOString();
  const stats = await call("sayso/stats", { filter: { since } });
  fill(buckets, stats);
  const title = el("div", { className: "title" }, el("h2", {}, "Stats"), periodPicker(redraw));
  return [title, tiles(stats), overTime(buckets), rankings(stats)];
}
