// The sessions, with their modes.
import { h, useState } from "../preact.js";
import { Button, choice } from "../ui/button.js";
import { NO_LIMIT, SpanPicker, isValid, lastsMs } from "../ui/span-picker.js";
import { folderName, visible } from "../ui/text.js";
import { Age, TimeLeft } from "../ui/time.js";
import { decide, query } from "../wire/connection.js";
import { Changes } from "./changes.js";
import { useFresh } from "./fresh.js";
import { Rows, Screen } from "./screen.js";

/** @import { Mode, SessionInfo } from "wire-schema" */

const LEAD = "Deny rules hold in every mode. An idle session has made no call lately, and may be over.";
const PAGE_ROWS = 100;
const MODES = [
  { value: "manual", label: "Manual", words: "Asks about what no rule allows." },
  {
    value: "yolo",
    label: "Yolo",
    words: "Allows without asking, except what an ask rule matches and the most dangerous calls.",
  },
  { value: "afk", label: "Afk", words: "Allows what yolo allows, and refuses what would ask even in yolo." },
  { value: "plan", label: "Plan", words: "Allows only reads." },
];

/** @param {Mode} mode */
function modeName(mode) {
  if (mode.plan) return "plan";
  if (mode.afk) return "afk";
  if (mode.yolo) return "yolo";
  return "manual";
}

/**
 * Gives a session one mode and no other.
 * @param {{info: SessionInfo, onClose: () => void}} props
 */
function ModeForm({ info, onClose }) {
  const [name, setName] = useState(modeName(info.mode));
  const [chosenSpan, setSpan] = useState(NO_LIMIT);
  // The end of another mode would make the gate less careful.
  const mayLapse = name === "yolo" || name === "afk";
  const span = mayLapse ? chosenSpan : NO_LIMIT;
  async function apply() {
    const session = { agent: info.agent, session: info.session, cwd: info.cwd, roams: true };
    const change = { yolo: name === "yolo", afk: name === "afk", plan: name === "plan" };
    await decide("sayso/mode", { session, change, lasts_ms: lastsMs(span) });
    onClose();
  }
  return h(
    "div",
    { class: "mode-form" },
    choice({ label: "Mode", options: MODES, value: name, onChange: setName }),
    mayLapse && h(SpanPicker, { span, unlimited: "Until changed", onChange: setSpan }),
    h("p", { class: "soft" }, MODES.find(({ value }) => value === name)?.words),
    h(
      Button,
      { class: "primary", approves: true, needsGate: true, disabled: !isValid(span), onPress: apply },
      `Set ${name}`,
    ),
    h(Button, { onPress: onClose }, "Cancel"),
  );
}

/** @param {{info: SessionInfo}} props */
function SessionRow({ info }) {
  const [isEditing, setEditing] = useState(false);
  const [showsChanges, setShowsChanges] = useState(false);
  const { agent, session, cwd, activity = "idle", title, mode_lapses_at } = info;
  const who = `${visible(agent)} in ${folderName(cwd)}`;
  const mode = modeName(info.mode);
  const facts = h(
    "p",
    { class: "soft facts" },
    activity === "waiting" && h("span", { class: "activity waiting" }, activity),
    h("span", null, "last call ", h(Age, { since: info.active_at || info.started_at }), " ago"),
    h("span", { class: "note" }, visible(session)),
  );
  const row = h(
    "div",
    { class: "row" },
    h("div", null, h("b", { title: visible(cwd) }, who), title && h("span", { class: "note" }, visible(title)), facts),
    h(
      "p",
      { class: "mode" },
      h("span", { class: `badge ${mode}` }, mode),
      mode_lapses_at && h(TimeLeft, { until: mode_lapses_at }),
    ),
    h(Button, { label: `Change the mode of ${who}`, onPress: () => setEditing(!isEditing) }, "Mode…"),
  );
  const changes = h(
    "details",
    { onToggle: (/** @type {ToggleEvent} */ event) => setShowsChanges(event.newState === "open") },
    h("summary", { class: "soft opener" }, "What it changed"),
    showsChanges && h(Changes, { pick: { folders: [cwd], which: { session: { agent, session } } } }),
  );
  return h(
    "li",
    { class: activity },
    row,
    isEditing && h(ModeForm, { info, onClose: () => setEditing(false) }),
    changes,
  );
}

/** @param {SessionInfo} info */
function isOfNote({ activity, mode }) {
  return activity !== "idle" || modeName(mode) !== "manual";
}

export function Sessions() {
  const { value: sessions, problem } = useFresh(() => query("sayso/sessions", {}));
  const [mostRows, setMostRows] = useState(PAGE_ROWS);
  const shown = sessions?.filter((info, index) => index < mostRows || isOfNote(info));
  const rest = (sessions?.length ?? 0) - (shown?.length ?? 0);
  const rows = shown?.map((info) => h(SessionRow, { key: JSON.stringify([info.agent, info.session]), info }));
  return h(
    Screen,
    { title: "Sessions", lead: LEAD, problem },
    h(Rows, { rows }),
    rest > 0 && h("button", { onClick: () => setMostRows(mostRows + PAGE_ROWS) }, `Show more of ${rest} idle sessions`),
  );
}
