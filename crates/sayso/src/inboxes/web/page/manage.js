// The grants in force, and the sessions with their modes.
import { age, el, folderName, toast, visible } from "./dom.js";
import { call } from "./wire.js";

/**
 * @typedef {{id: string, rule: string, scope: string, holder: string, granted_at: number}} Grant
 * @typedef {{agent: string, session: string, cwd: string, started_at: number, mode: Record<string, boolean>}} Session
 */

const MODES = { manual: "Manual: ask", yolo: "Yolo: allow", afk: "Afk: never ask", plan: "Plan: only read" };

/**
 * @param {string} title
 * @param {string} lead
 * @param {HTMLElement[]} rows
 */
function listing(title, lead, rows) {
  const list = el(
    "ul",
    { className: "rows" },
    ...rows,
    rows.length === 0 && el("li", { className: "row soft" }, "There are none."),
  );
  return [el("div", { className: "title" }, el("h2", {}, title)), el("p", { className: "soft" }, lead), list];
}

/** @param {Grant} grant */
function reach({ scope, holder }) {
  if (scope !== "session") return scope === "always" ? "In every project" : `In the project ${visible(holder)}`;
  const [agent, session, project] = JSON.parse(holder);
  return visible(`For ${agent}’s session ${session.slice(0, 8)} in ${folderName(project)}`);
}

/** @param {() => void} redraw */
export async function grantsPage(redraw) {
  /** @type {Grant[]} */
  const grants = await call("sayso/grants");
  const rows = grants.toReversed().map((grant) => {
    const onclick = () => call("sayso/revoke", { id: grant.id }).then(redraw, toast);
    const revoke = el("button", { className: "danger", ariaLabel: `Revoke ${visible(grant.rule)}`, onclick }, "Revoke");
    const what = el(
      "div",
      {},
      el("code", { className: "whole" }, visible(grant.rule)),
      el("span", { className: "soft note" }, reach(grant)),
    );
    return el("li", { className: "row" }, what, age(grant.granted_at), revoke);
  });
  return listing("Grants", "What you have allowed from now on. Rules in your policy files are not listed here.", rows);
}

/** @param {() => void} redraw */
export async function sessionsPage(redraw) {
  /** @type {Session[]} */
  const sessions = await call("sayso/sessions");
  const rows = sessions.slice(0, 100).map(({ agent, session, cwd, started_at, mode }) => {
    const current = ["plan", "afk", "yolo"].find((name) => mode[name]) ?? "manual";
    const options = Object.entries(MODES).map(([value, label]) =>
      el("option", { value, selected: value === current }, label),
    );
    const choice = el("select", { ariaLabel: `Mode of ${visible(agent)} in ${folderName(cwd)}` }, ...options);
    // A key that only moves through the list must not switch a session to yolo on its way.
    const apply = el("button", { hidden: true, className: "primary" }, "Set");
    choice.onchange = () => (apply.hidden = choice.value === current);
    apply.onclick = () => {
      const change = { yolo: choice.value === "yolo", afk: choice.value === "afk", plan: choice.value === "plan" };
      call("sayso/mode", { session: { agent, session, cwd, roams: true }, change }).then(redraw, toast);
    };
    const who = el(
      "div",
      {},
      el("b", {}, `${visible(agent)} in ${folderName(cwd)}`),
      el("span", { className: "soft note" }, visible(session)),
    );
    return el("li", { className: "row" }, who, age(started_at), choice, apply);
  });
  return listing("Sessions", "Deny rules hold in every mode. Ask rules still ask in yolo, and deny in afk.", rows);
}
