// How a call ended, in a list.
import { Fragment, h } from "../preact.js";
import { visible } from "./text.js";
import { Age } from "./time.js";

/** @import { Ending } from "wire-schema" */
/** @import { Entry } from "../wire/types.js" */

const SUMMARY_LENGTH = 300;

/** @type {Record<Ending, {label: string, tone: string}>} */
export const ENDINGS = {
  approved: { label: "approved", tone: "good" },
  approved_for_session: { label: "granted", tone: "good" },
  rejected: { label: "rejected", tone: "bad" },
  denied: { label: "denied", tone: "bad" },
  error: { label: "error", tone: "bad" },
  cancelled: { label: "cancelled", tone: "" },
  timed_out: { label: "timed out", tone: "" },
  deferred: { label: "deferred", tone: "" },
  counted: { label: "counted", tone: "good" },
};

/** @param {{result: Ending}} props */
export function Badge({ result }) {
  // The page may have been open since before the gate was upgraded.
  const { label, tone } = ENDINGS[result] ?? { label: result, tone: "" };
  return h("span", { class: `badge ${tone}` }, label);
}

/** @param {{record: Entry}} props */
export function RecordSummary({ record }) {
  const { view } = record;
  // Without a sign, a second command would pass for arguments or a comment.
  const summary = view.what.slice(0, SUMMARY_LENGTH).trimEnd().replaceAll("\n", " ↵ ");
  const note = `${visible(record.agent)} in ${view.place} · ${view.decider}`;
  return h(
    Fragment,
    null,
    h(Badge, { result: record.result }),
    h("div", null, h("code", null, summary), h("span", { class: "soft note" }, note)),
    h(Age, { since: Date.parse(record.time) }),
  );
}
