// Counts over the audit log.
import { Fragment, h, useState } from "../preact.js";
import { Select } from "../ui/field.js";
import { wordsFor } from "../ui/text.js";
import { roughly } from "../ui/time.js";
import { query } from "../wire/connection.js";
import { bucketsOf, startOfPeriod } from "./buckets.js";
import { OverTime, Ranking } from "./charts.js";
import { useFresh } from "./fresh.js";
import { Screen } from "./screen.js";

const AVOIDED_BY = new Map([
  ["read_only", "Only reads"],
  ["sandbox", "Sandbox"],
  ["rule", "Rules"],
  ["auto_session", "Grants"],
  ["yolo", "Yolo"],
  ["afk", "Afk"],
]);
/** By their length in days. */
const PERIODS = [
  { value: "1", label: "24 hours" },
  { value: "7", label: "7 days" },
  { value: "30", label: "30 days" },
  { value: "90", label: "90 days" },
];

/** @param {number} days */
async function load(days) {
  const since = startOfPeriod(days);
  const stats = await query("sayso/stats", { filter: { since: since.toISOString() } });
  return { stats, buckets: bucketsOf(stats, since, days) };
}

/** @param {{name: string, value: string}} props */
function Tile({ name, value }) {
  return h("p", null, h("b", null, value), h("span", { class: "soft" }, name));
}

/** @param {Awaited<ReturnType<typeof load>>} props */
function Figures({ stats, buckets }) {
  const asking = Object.entries(stats.asks_most).map(([name, count]) => ({
    name: wordsFor(name, stats.in_words),
    count,
  }));
  const avoiding = Object.entries(stats.avoided_by).map(([by, count]) => ({ name: AVOIDED_BY.get(by) ?? by, count }));
  return h(
    Fragment,
    null,
    h(
      "div",
      { class: "tiles" },
      h(Tile, { name: "Decisions", value: stats.decisions.toLocaleString() }),
      h(Tile, { name: "Prompts avoided", value: stats.prompts_avoided.toLocaleString() }),
      h(Tile, { name: "Prompts", value: stats.prompts.toLocaleString() }),
      h(Tile, { name: "Agents waited", value: roughly(stats.waited_ms) }),
    ),
    h(OverTime, { buckets }),
    h(
      "div",
      { class: "pair" },
      h(Ranking, { title: "What asks most", counts: asking, fill: "approved" }),
      h(Ranking, { title: "What avoided prompts", counts: avoiding, fill: "automatic" }),
    ),
  );
}

export function Stats() {
  const [days, setDays] = useState("7");
  const { value, problem } = useFresh(() => load(Number(days)), days);
  const tools = h(Select, { label: "Period", value: days, options: PERIODS, onChange: setDays });
  return h(Screen, { title: "Stats", tools, problem }, value && h(Figures, value));
}
