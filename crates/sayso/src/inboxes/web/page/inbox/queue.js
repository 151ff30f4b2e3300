// The list of waiting requests, in groups.
import { Component, h, useLayoutEffect, useRef } from "../preact.js";
import { startReading } from "../state/route.js";
import { selection, showAlone, toggleChecks } from "../state/selection.js";
import { useStore } from "../state/store.js";
import { list, listMore } from "../state/waiting.js";
import { useSteadyProps, useSteadyRows } from "../ui/steadiness.js";
import { Age, TimeLeft } from "../ui/time.js";
import { Endings } from "./endings.js";
import { Machine } from "./machines.js";

/** @import { Request } from "../wire/types.js" */

/**
 * The command, and its worst part if the start of it does not show that.
 * @param {{view: Request["sayso"]["view"]}} props
 */
function Summary({ view }) {
  const worst = view.marks.at(0)?.text;
  const isFurtherOn = worst !== undefined && !view.summary.startsWith(worst.replace(/…$/, ""));
  return h(
    "span",
    { class: "summary" },
    h("code", null, view.summary),
    isFurtherOn && h("code", { class: "worst" }, worst),
  );
}

/** @param {{request: Request}} props */
function Row({ request }) {
  const { view, asked_at } = request.sayso;
  const isCursor = useStore(selection, ({ cursor }) => cursor?.id === request.id);
  const isChecked = useStore(selection, ({ checked }) => checked.has(request.id));
  // Only the rows that an answer goes to are highlighted.
  const isOnShow = useStore(selection, ({ checked }) => (checked.size > 0 ? isChecked : isCursor));
  const row = useRef(/** @type {HTMLLIElement | null} */ (null));
  useLayoutEffect(() => {
    if (isCursor) row.current?.scrollIntoView({ block: "nearest" });
  }, [isCursor]);

  function open() {
    showAlone(request);
    startReading();
  }
  const box = h("input", {
    type: "checkbox",
    checked: isChecked,
    "aria-label": `Select ${view.summary}`,
    onChange: () => toggleChecks([request]),
  });
  const time = view.deadline ? h(TimeLeft, { until: view.deadline }) : h(Age, { since: asked_at });
  return h(
    "li",
    { ref: row, class: isOnShow ? "on-show" : undefined },
    h("label", { class: isCursor ? "cursor" : undefined }, box),
    h("button", { "aria-current": isOnShow || undefined, onClick: open }, h(Summary, { view }), time),
  );
}

/**
 * Keeps a row from being drawn again with its list, which may have thousands.
 */
class KeptRow extends /** @type {typeof Component<{request: Request}>} */ (Component) {
  /** @param {{request: Request}} next */
  shouldComponentUpdate(next) {
    return next.request !== this.props.request;
  }

  render() {
    return h(Row, { request: this.props.request });
  }
}

/** @param {{requests: Request[]}} props */
function Group({ requests }) {
  const { machine, place, asker, title } = requests[requests.length - 1].sayso.view;
  const checks = useStore(selection, ({ checked }) => requests.filter(({ id }) => checked.has(id)).length);
  const box = h("input", {
    type: "checkbox",
    checked: checks === requests.length,
    indeterminate: checks > 0 && checks < requests.length,
    "aria-label": `Select all of ${asker} in ${place} ${machine ?? ""}`.trimEnd(),
    onChange: () => toggleChecks(requests),
  });
  const note = title && h("span", { class: "note", title }, title);
  const heading = h(
    "h2",
    null,
    machine && [h(Machine, { words: machine }), " "],
    h("b", null, place),
    " ",
    asker,
    note,
  );
  const rows = requests.map((request) => h(KeptRow, { key: request.id, request }));
  return h("section", null, h("header", null, h("label", null, box), heading), h("ul", null, rows));
}

function Hints() {
  const hints = [
    { keys: ["j", "k"], words: "move" },
    { keys: ["x", "*"], words: "select" },
    { keys: ["d", "u"], words: "scroll" },
  ];
  const each = hints.map(({ keys, words }) =>
    h(
      "span",
      null,
      keys.map((key) => h("kbd", null, key)),
      ` ${words}`,
    ),
  );
  return h("p", { id: "keys", class: "soft" }, each);
}

export function Queue() {
  const { groups, count, unlisted, endings } = useStore(list, (value) => value);
  const checks = useStore(selection, ({ checked }) => checked.size);
  const steady = useSteadyProps();
  useSteadyRows(steady.ref, "header, li", groups);
  return h(
    "div",
    { id: "queue", class: count === 0 ? "idle" : undefined, hidden: count === 0 && endings.length === 0 },
    h(
      "div",
      { ...steady, id: "groups" },
      groups.map(({ key, requests }) => h(Group, { key, requests })),
      unlisted > 0 &&
        h("button", { id: "unlisted", onClick: listMore }, `${unlisted.toLocaleString()} more are waiting`),
    ),
    count > 0 && h(Hints, null),
    checks > 0 && h("button", { id: "review", class: "primary", onClick: startReading }, `Review ${checks} selected`),
    endings.length > 0 && h(Endings, { endings }),
  );
}
