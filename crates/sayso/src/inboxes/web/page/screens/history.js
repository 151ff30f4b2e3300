// The calls that were decided, the latest first, each with why it went as it did.
import { Fragment, h, useState } from "../preact.js";
import { Store, useStore } from "../state/store.js";
import { Select, valueOf } from "../ui/field.js";
import { ENDINGS, RecordSummary } from "../ui/record.js";
import { counted, visible } from "../ui/text.js";
import { query } from "../wire/connection.js";
import { Changes } from "./changes.js";
import { useFresh } from "./fresh.js";
import { Rows, Screen } from "./screen.js";

/** @import { Ending, Filter } from "wire-schema" */
/** @import { Entry, History as Found } from "../wire/types.js" */

/** @typedef {{text: string, agent: string, result: string, project: string}} Search An empty field takes all. */

const PAGE_ROWS = 100;

/** It outlasts a visit to another screen. */
const lastSearch = new Store({ text: "", agent: "", result: "", project: "" });

/**
 * @param {Search} search
 * @param {number} pages
 */
async function load({ text, agent, result, project }, pages) {
  /** @type {Filter} */
  const filter = {
    text: text || null,
    agent: agent || null,
    result: /** @type {Ending} */ (result) || null,
    project: project || null,
  };
  let found = await query("sayso/history", { filter, limit: PAGE_ROWS });
  for (let page = 1; page < pages && found.next !== null; page++) {
    const older = await query("sayso/history", { filter, limit: PAGE_ROWS, before: found.next });
    found = { ...older, entries: found.entries.concat(older.entries) };
  }
  return found;
}

/** @param {{record: Entry}} props */
function Facts({ record }) {
  const facts = {
    Call: record.view.what,
    "Decided by": record.view.decider,
    Why: visible(record.reason),
    Feedback: visible(record.feedback),
    Folder: visible(record.cwd),
    Session: visible(record.session),
    Time: new Date(record.time).toLocaleString(),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  return h(
    "dl",
    null,
    known.map(([name, value]) => h(Fragment, null, h("dt", null, name), h("dd", null, value))),
  );
}

/** @param {{record: Entry, isOpen: boolean, onToggle: () => void}} props */
function EntryRow({ record, isOpen, onToggle }) {
  const pick = { folders: [record.cwd, record.project], which: { id: record.request_id } };
  return h(
    "li",
    null,
    h("button", { class: "row", "aria-expanded": isOpen, onClick: onToggle }, h(RecordSummary, { record })),
    isOpen && h(Facts, { record }),
    isOpen && h(Changes, { pick }),
  );
}

/** @param {{search: Search, found: Found | undefined, onChange: (changes: Partial<Search>) => void}} props */
function Filters({ search, found, onChange }) {
  const named = (/** @type {string} */ value) => ({ value, label: visible(value) });
  const logged = Object.entries(ENDINGS).filter(([value]) => value !== "counted");
  const results = logged.map(([value, { label }]) => ({ value, label }));
  /**
   * @param {keyof Search} field
   * @param {string} label
   * @param {{value: string, label: string}[]} options
   */
  function select(field, label, options) {
    const all = [{ value: "", label: `Any ${field}` }, ...options];
    return h(Select, { label, value: search[field], options: all, onChange: (value) => onChange({ [field]: value }) });
  }
  return h(
    "div",
    { class: "filters", role: "search" },
    h("input", {
      type: "search",
      value: search.text,
      placeholder: "Search",
      "aria-label": "Search the history",
      onInput: (/** @type {Event} */ event) => onChange({ text: valueOf(event) }),
    }),
    select("agent", "Agent", found?.agents.map(named) ?? []),
    select("result", "Result", results),
    select("project", "Project", found?.projects.map(named) ?? []),
  );
}

/**
 * The entry that is being read stays, though newer ones push it off the last page.
 * @param {Entry[]} entries
 * @param {Entry | null} opened
 */
function withOpened(entries, opened) {
  const isPushedOff = opened && entries.every(({ seq }) => seq > opened.seq);
  return isPushedOff ? [...entries, opened] : entries;
}

export function History() {
  const search = useStore(lastSearch, (value) => value);
  const [pages, setPages] = useState(1);
  const [opened, setOpened] = useState(/** @type {Entry | null} */ (null));
  const { value: found, problem } = useFresh(() => load(search, pages), JSON.stringify([search, pages]));

  /** @param {Partial<Search>} changes */
  function narrow(changes) {
    lastSearch.set(changes);
    setPages(1);
    setOpened(null);
  }
  /** @param {Entry} record */
  function row(record) {
    const isOpen = record.seq === opened?.seq;
    return h(EntryRow, { key: record.seq, record, isOpen, onToggle: () => setOpened(isOpen ? null : record) });
  }
  const older = found && found.next !== null && `Show older calls (${counted(found.entries.length, "call")} so far)`;
  return h(
    Screen,
    { title: "History", problem },
    h(Filters, { search, found, onChange: narrow }),
    h(Rows, { rows: found && withOpened(found.entries, opened).map(row), ifNone: "No call matches." }),
    older && h("button", { onClick: () => setPages(pages + 1) }, older),
  );
}
