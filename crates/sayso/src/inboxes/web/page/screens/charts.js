// The charts of the statistics.
import { h, useState } from "../preact.js";
import { counted, visible } from "../ui/text.js";
import { OUTCOMES, total } from "./buckets.js";

/** @import { Bucket } from "./buckets.js" */

const MOST_RANKED = 8;

/**
 * @param {number} part
 * @param {number} whole
 */
function percentage(part, whole) {
  return `${(100 * part) / whole}%`;
}

/** @param {{bucket: Bucket, tallest: number, isChosen: boolean, onChoose: () => void}} props */
function Column({ bucket, tallest, isChosen, onChoose }) {
  const counts = OUTCOMES.map(({ outcome }) => `${bucket.tally[outcome]} ${outcome}`);
  const pieces = OUTCOMES.map(({ outcome }) =>
    h("i", { class: `fill-${outcome}`, style: { height: percentage(bucket.tally[outcome], tallest) } }),
  );
  const label = `${bucket.name}: ${counts.join(", ")}`;
  const choosing = { onClick: onChoose, onFocus: onChoose, onMouseEnter: onChoose };
  return h("button", { class: "column", "aria-label": label, "aria-pressed": isChosen, ...choosing }, pieces);
}

/**
 * The legend, with the numbers of one bar.
 * @param {{bucket: Bucket}} props
 */
function Reading({ bucket }) {
  const entries = OUTCOMES.map(({ outcome, label }) =>
    h(
      "span",
      null,
      h("i", { class: `fill-${outcome}` }),
      `${label} `,
      h("b", null, bucket.tally[outcome].toLocaleString()),
    ),
  );
  const heading = h("b", { class: "when" }, `${bucket.name}: ${counted(total(bucket), "decision")}`);
  return h("p", { class: "legend", role: "status" }, heading, entries);
}

/** @param {{buckets: Bucket[]}} props */
export function OverTime({ buckets }) {
  const [chosenStart, setChosenStart] = useState(0);
  const last = buckets.length - 1;
  const chosen = buckets.find(({ start }) => start === chosenStart) ?? buckets[last];
  const tallest = Math.max(1, ...buckets.map(total));
  const columns = buckets.map((bucket) =>
    h(Column, { bucket, tallest, isChosen: bucket === chosen, onChoose: () => setChosenStart(bucket.start) }),
  );
  return h(
    "figure",
    null,
    h("figcaption", null, h("h3", null, "Decisions over time")),
    h("p", { class: "soft" }, tallest.toLocaleString()),
    h("div", { class: "columns" }, columns),
    h("p", { class: "ticks soft" }, h("span", null, buckets[0].name), h("span", null, buckets[last].name)),
    h(Reading, { bucket: chosen }),
  );
}

/** @param {{title: string, counts: {name: string, count: number}[], fill: string}} props */
export function Ranking({ title, counts, fill }) {
  const ranked = counts.toSorted((a, b) => b.count - a.count).slice(0, MOST_RANKED);
  const items = ranked.map(({ name, count }) =>
    h(
      "li",
      null,
      h("span", null, visible(name)),
      h("b", null, count.toLocaleString()),
      h("div", { class: `length fill-${fill}`, style: { width: percentage(count, ranked[0].count) } }),
    ),
  );
  const chart = items.length > 0 ? h("ul", { class: "ranking" }, items) : h("p", { class: "soft" }, "Nothing yet.");
  return h("figure", null, h("figcaption", null, h("h3", null, title)), chart);
}
