// The frame of each screen but the inbox.
import { h } from "../preact.js";

/** @import { ComponentChildren } from "preact" */

/**
 * @param {object} props
 * @param {string} props.title
 * @param {string} [props.lead]
 * @param {string} [props.problem]
 * @param {ComponentChildren} [props.tools] They go beside the title.
 * @param {ComponentChildren} [props.children]
 */
export function Screen({ title, lead, problem, tools, children }) {
  return h(
    "section",
    { id: "page" },
    h("div", { class: "title" }, h("h2", null, title), tools),
    lead && h("p", { class: "soft" }, lead),
    problem && h("p", { class: "problem", role: "alert" }, problem),
    children,
  );
}

/** @param {{rows: ComponentChildren[] | undefined, ifNone?: string}} props There are no rows until they are loaded. */
export function Rows({ rows, ifNone = "There are none." }) {
  if (!rows) return null;
  return h("ul", { class: "rows" }, rows.length > 0 ? rows : h("li", { class: "row soft" }, ifNone));
}
