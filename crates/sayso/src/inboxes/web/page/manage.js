// The grants in force, and the sessions with their modes.
import { withChanges } from "./changes.js";
import { age, el, folderName, toast, visible } from "./dom.js";
import { call } from "./wire.js";

/** @import { Grant, Mode, SessionInfo } from "wire-schema" */

const MODES = { manual: "Manual: ask", yolo: "Yolo: allow", afk: "Afk: yolo, never ask", plan: "Plan: only read" };
const MOST_SESSIONS = 100;
/** Enough of a session's id to tell it from others. */
const SESSION_CHARACTERS = 8;

/**
 * @param {string} title
 * @param {string} lead
 * @param {HTMLElement[]} rows
 */
function listing(title, lead, rows) {
  const list = el("ul", { className: "rows" }, ...rows);
  if (rows.length === 0) list.append(el("li", { className: "row soft" }, "There are none."));
  return [el("div", { className: "title" }, el("h2", {}, title)), el("p", { className: "soft" }, lead), list];
}

/**
 * Whom a grant is for.
 * @param {Grant} grant
 */
function reach({ scope, holder }) {
  if (scope === "always") return "In every project";
  if (scope === "project") return `In the project ${holder}`;
  const [agent, session, project] = JSON.parse(holder);
  return `For ${agent}’s session ${session.slice(0, SESSION_CHARACTERS)} in ${folderName(project)}`;
}

/**
 * @param {Grant} grant
 * @param {() => void} redraw
 */
function grantRow(grant, redraw) {
  const rule = visible(grant.rule);
  const code = el("code", { className: "whole" }, rule);
  const note = el("span", { className: "soft note" }, visible(reach(grant)));
  const revoke = el("button", { className: "danger", ariaLabel: `Revoke ${rule}` }, "Revoke");
  revoke.onclick = () => call("sayso/revoke", { id: grant.id }).then(redraw, toast);
  return el("li", { className: "row" }, el("div", {}, code, note), age(grant.granted_at), revoke);
}

/** @param {() => void} redraw */
export async function grantsPage(redraw) {
  const grants = await call("sayso/grants", {});
  const rows = grants.toReversed().map((grant) => grantRow(grant, redraw));
  return listing("Grants", "What you have allowed from now on. Rules in your policy files are not listed here.", rows);
}

/** @param {Mode} mode */
function modeName(mode) {
  if (mode.plan) return "plan";
  if (mode.afk) return "afk";
  if (mode.yolo) return "yolo";
  return "manual";
}

/**
 * Gives a session one mode and no other.
 * @param {SessionInfo} info
 * @param {string} name
 */
function setMode({ agent, session, cwd }, name) {
  const change = { yolo: name === "yolo", afk: name === "afk", plan: name === "plan" };
  return call("sayso/mode", { session: { agent, session, cwd, roams: true }, change });
}

/**
 * @param {SessionInfo} info
 * @param {() => void} redraw
 */
function sessionRow(info, redraw) {
  const who = `${visible(info.agent)} in ${folderName(info.cwd)}`;
  const current = modeName(info.mode);
  const choice = el("select", { ariaLabel: `Mode of ${who}` });
  for (const [value, label] of Object.entries(MODES)) {
    choice.append(el("option", { value, selected: value === current }, label));
  }

  // A key that only moves through the list must not switch a session to yolo on its way.
  const apply = el("button", { hidden: true, className: "primary" }, "Set");
  choice.onchange = () => {
    apply.hidden = choice.value === current;
  };
  apply.onclick = () => setMode(info, choice.value).then(redraw, toast);

  const note = el("span", { className: "soft note" }, visible(info.session));
  const name = el("div", {}, el("b", {}, who), note);
  const row = el("div", { className: "row" }, name, age(info.started_at), choice, apply);
  const changes = el("details", {}, el("summary", { className: "soft opener" }, "What it changed"));
  const pick = { folders: [info.cwd], which: { session: { agent: info.agent, session: info.session } } };
  return el("li", {}, row, withChanges(changes, pick));
}

/** @param {() => void} redraw */
export async function sessionsPage(redraw) {
  const sessions = await call("sayso/sessions", {});
  const rows = sessions.slice(0, MOST_SESSIONS).map((info) => sessionRow(info, redraw));
  const hint = "Deny rules hold in every mode. Afk allows what yolo allows, and refuses what would ask even in yolo.";
  return listing("Sessions", hint, rows);
}
