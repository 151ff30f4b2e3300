// Charts of the audit log.
import { el, span, visible } from "./dom.js";
import { call } from "./wire.js";

/**
 * @typedef {Record<string, number>} Counts
 * @typedef {{decisions: number, prompts: number, prompts_avoided: number, waited_ms: number, by_hour: Record<string, Counts>, asks_most: Counts, avoided_by: Counts}} Stats
 */

const OUTCOMES = { automatic: "Automatic", approved: "Approved", refused: "Refused", other: "Other" };
const AVOIDED = new Map(
  Object.entries({ read_only: "Only reads", rule: "Rules", auto_session: "Grants", yolo: "Yolo", afk: "Afk" }),
);
const RANGES = new Map([
  [1, "24 hours"],
  [7, "7 days"],
  [30, "30 days"],
  [90, "90 days"],
]);

let days = 7;

/** The start of each hour of the last day, or of each day, in local time. */
function buckets() {
  const count = days === 1 ? 24 : days;
  return Array.from({ length: count }, (_, index) => {
    const [start, ago] = [new Date(), count - 1 - index];
    if (days === 1) return (Math.floor(start.getTime() / 3600e3) - ago) * 3600e3;
    start.setDate(start.getDate() - ago);
    return start.setHours(0, 0, 0, 0);
  });
}

/** @param {Counts} counts */
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

/**
 * @param {Stats} stats
 * @param {number[]} starts
 */
function overTime(stats, starts) {
  const sums = starts.map(() => /** @type {Counts} */ ({ automatic: 0, approved: 0, refused: 0, other: 0 }));
  for (const [hour, tally] of Object.entries(stats.by_hour)) {
    const sum =
      sums[
        Math.max(
          0,
          starts.findLastIndex((start) => start <= Number(hour)),
        )
      ];
    for (const outcome in sum) sum[outcome] += tally[outcome];
  }
  const most = Math.max(1, ...sums.map(total));
  const label = (/** @type {number} */ start) =>
    new Date(start).toLocaleString([], days === 1 ? { hour: "numeric" } : { month: "short", day: "numeric" });
  const columns = sums.map((sum, index) => {
    const title = `${label(starts[index])}: ${Object.entries(sum)
      .map(([outcome, count]) => `${count} ${outcome}`)
      .join(", ")}`;
    const pieces = Object.entries(sum).map(([outcome, count]) => {
      const piece = el("div", { className: `fill-${outcome}` });
      piece.style.height = `${(100 * count) / most}%`;
      return piece;
    });
    return el("div", { className: "column", role: "img", title, ariaLabel: title }, ...pieces);
  });
  const ticks = [0, Math.floor(starts.length / 2), starts.length - 1].map((index) =>
    el("span", {}, label(starts[index])),
  );
  const legend = Object.entries(OUTCOMES).map(([outcome, name]) =>
    el("span", {}, el("i", { className: `fill-${outcome}` }), name),
  );
  const parts = [
    el("p", { className: "soft" }, most.toLocaleString()),
    el("div", { className: "columns" }, ...columns),
    el("p", { className: "ticks soft" }, ...ticks),
  ];
  return el(
    "figure",
    {},
    el("figcaption", {}, el("h3", {}, "Decisions over time"), el("p", { className: "legend" }, ...legend)),
    ...parts,
  );
}

/**
 * @param {string} title
 * @param {[string, number][]} counts
 * @param {string} className
 */
function ranking(title, counts, className) {
  const top = counts.toSorted((a, b) => b[1] - a[1]).slice(0, 8);
  const rows = top.map(([name, count]) => {
    const bar = el("div", { className: `bar ${className}` });
    bar.style.width = `${(100 * count) / top[0][1]}%`;
    return el("li", {}, el("span", {}, visible(name)), el("b", {}, count.toLocaleString()), bar);
  });
  return el(
    "figure",
    {},
    el("figcaption", {}, el("h3", {}, title)),
    rows.length ? el("ul", { className: "ranking" }, ...rows) : el("p", { className: "soft" }, "Nothing yet."),
  );
}

/** @param {() => void} redraw */
export async function statsPage(redraw) {
  const starts = buckets();
  /** @type {Stats} */
  const stats = await call("sayso/stats", { filter: { since: new Date(starts[0]).toISOString() } });
  const range = el(
    "select",
    { ariaLabel: "Period" },
    ...[...RANGES].map(([value, label]) => el("option", { value: String(value), selected: value === days }, label)),
  );
  range.onchange = () => {
    days = Number(range.value);
    redraw();
  };
  const figures = {
    Decisions: stats.decisions,
    "Prompts avoided": stats.prompts_avoided,
    Prompts: stats.prompts,
    "Agents waited": span(stats.waited_ms),
  };
  const tiles = Object.entries(figures).map(([name, value]) =>
    el("p", {}, el("b", {}, value.toLocaleString()), el("span", { className: "soft" }, name)),
  );
  const avoided = Object.entries(stats.avoided_by).map(
    ([mode, count]) => /** @type {[string, number]} */ ([AVOIDED.get(mode) ?? mode, count]),
  );
  return [
    el("div", { className: "title" }, el("h2", {}, "Stats"), range),
    el("div", { className: "tiles" }, ...tiles),
    overTime(stats, starts),
    el(
      "div",
      { className: "pair" },
      ranking("What asks most", Object.entries(stats.asks_most), "fill-approved"),
      ranking("What avoided prompts", avoided, "fill-automatic"),
    ),
  ];
}
