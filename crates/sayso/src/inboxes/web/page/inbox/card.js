// One request in full.
import { h } from "../preact.js";
import { outcomeOf } from "../state/waiting.js";
import { Lines } from "../ui/lines.js";
import { visible } from "../ui/text.js";
import { Age, TimeLeft } from "../ui/time.js";
import { Call } from "./call.js";
import { Ending } from "./endings.js";
import { Machine } from "./machines.js";

/** @import { ComponentChildren } from "preact" */
/** @import { View } from "wire-schema" */
/** @import { Request } from "../wire/types.js" */

/** @param {{request: Request, hasEnded: boolean}} props */
function Timing({ request, hasEnded }) {
  const { view, asked_at } = request.sayso;
  if (hasEnded) {
    const outcome = outcomeOf(request);
    return h("span", null, outcome ? h(Ending, { request, outcome }) : "no longer waiting");
  }
  return h(
    "span",
    null,
    "waiting ",
    h(Age, { since: asked_at }),
    view.deadline && [", ", h(TimeLeft, { until: view.deadline })],
  );
}

/** @param {{name: string, children?: ComponentChildren}} props */
function Fact({ name, children }) {
  return h("section", { class: "fact" }, h("h3", null, name), children);
}

/** @param {{view: View}} props */
function Offer({ view }) {
  if (view.answers !== "any") return null;
  if (view.once_only) return h("p", { class: "soft" }, "This must be answered each time.");
  if (view.grants.length === 0) return null;
  const rules = view.grants.map((rule) => h("code", { class: "rule" }, rule));
  const name = view.machine ? `A grant, stored ${view.machine}, would allow` : "A grant would allow";
  return h(Fact, { name }, h("p", { class: "rules" }, rules));
}

/** @param {{reasons: string[], kind: "worst" | "lesser"}} props */
function Reasons({ reasons, kind }) {
  const items = reasons.map((reason) => h("li", null, reason));
  return items.length > 0 ? h("ul", { class: `reasons ${kind}` }, items) : null;
}

/** @param {{request: Request, hasEnded: boolean, isAmended: boolean}} props */
export function Card({ request, hasEnded, isAmended }) {
  const { view, session } = request.sayso;
  const where = h(
    "p",
    { class: "soft where" },
    h("b", { title: visible(session.cwd) }, view.place),
    view.title && h("span", null, view.title),
    h(Timing, { request, hasEnded }),
  );
  const heading = h("h2", null, h("b", null, view.asker), ` wants to ${view.wish}`);
  const needs = view.needs && h("p", { class: "needs" }, view.needs);
  const whoAsked = view.answers === "yes_or_no" ? "They asked" : "You asked";
  const hasBehind = view.behind.length > 0 && !isAmended;
  return h(
    "article",
    { class: hasEnded ? "ended" : undefined },
    h("header", null, h(Machine, { words: view.machine }), heading, where, needs),
    h(Reasons, { reasons: view.reasons.slice(0, 1), kind: "worst" }),
    h(Reasons, { reasons: view.reasons.slice(1), kind: "lesser" }),
    h(Call, { request }),
    hasBehind && h(Fact, { name: "What is behind it" }, h(Lines, { lines: view.behind })),
    view.prompt && h(Fact, { name: whoAsked }, h("blockquote", null, view.prompt)),
    view.claim && h(Fact, { name: "The agent’s claim, not checked" }, h("blockquote", { class: "claim" }, view.claim)),
    !isAmended && h(Offer, { view }),
  );
}
