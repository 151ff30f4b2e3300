// Shows requests in full, with the controls that answer them.
import { age, byId, el, toast, visible } from "./dom.js";
import { call } from "./wire.js";

/** @typedef {import("./wire.js").Request} Request */

/** For this long after what is on show changes, no click or key decides anything. */
const SETTLING_MS = 500;
/** The browser lays out only the chunks of a long diff that are in sight. */
const CHUNK = 100;
const SCOPES = { session: "Session", project: "Project", always: "Always" };

let settledAt = 0;
let settleTimer = 0;

export function isSettling() {
  return performance.now() < settledAt;
}

export function settle() {
  settledAt = performance.now() + SETTLING_MS;
  markSettling();
}

function markSettling() {
  for (const button of byId("detail").querySelectorAll("footer button")) button.ariaDisabled = String(isSettling());
  clearTimeout(settleTimer);
  if (isSettling()) settleTimer = window.setTimeout(markSettling, settledAt - performance.now() + 1);
}

/** @param {import("./wire.js").Line} line */
function lineElement({ kind, number, spans }) {
  const text = el("span", { className: "text" });
  for (const span of spans) text.append(el(span.marked ? "mark" : "span", { className: span.kind }, span.text));
  const sign = { added: "+", removed: "-", context: " " }[kind];
  const gutter = sign && el("span", { className: "gutter" }, `${String(number ?? "").padStart(4)} ${sign}`);
  return el("div", { className: `line ${kind}` }, gutter, text);
}

/** @param {Request} request */
function card({ sayso: { view, session, asked_at } }) {
  const code = el("div", { className: "code" });
  for (let start = 0; start < view.lines.length; start += CHUNK) {
    code.append(
      el("div", { className: start ? "chunk" : "" }, ...view.lines.slice(start, start + CHUNK).map(lineElement)),
    );
  }
  return el(
    "article",
    {},
    el("h2", {}, el("b", {}, view.asker), ` wants to ${view.wish}`),
    el("p", { className: "soft where" }, `in ${visible(session.cwd)} · waiting `, age(asked_at)),
    el("ul", { className: "reasons" }, ...view.reasons.map((reason) => el("li", {}, reason))),
    view.lines.length > 30 && el("p", { className: "soft" }, `${view.lines.length.toLocaleString()} lines`),
    code,
  );
}

/**
 * @param {string} label
 * @param {string} className
 * @param {string} key
 * @param {() => void} act
 */
function button(label, className, key, act) {
  const hint = key && el("kbd", { ariaHidden: "true" }, key);
  return el("button", { className, ariaKeyShortcuts: key || null, onclick: () => isSettling() || act() }, label, hint);
}

/** Enter alone never approves. Space and the button's own key do. */
function withoutEnter(/** @type {HTMLButtonElement} */ approving) {
  approving.onkeydown = (event) => event.key !== "Enter";
  return approving;
}

/** @param {Request[]} requests */
function controls(requests) {
  const footer = el("footer");
  const several = requests.length > 1 ? ` ${requests.length}` : "";
  const suggested = [...new Set(requests.flatMap((request) => request.sayso.decision.suggested))];
  const isOnceOnly = requests.some((request) => request.sayso.view.once_only);

  /** @param {object} answer */
  const send = (answer) => {
    settle();
    for (const { id } of requests) {
      const told = (/** @type {{first: boolean, outcome: import("./wire.js").Outcome}} */ { first, outcome }) =>
        first || outcome.answered_by === null || toast(`That was already ${outcome.result} by ${outcome.answered_by}.`);
      call("sayso/answer", { request_id: id, ...answer }).then(told, toast);
    }
  };
  const back = () => button("Back", "", "", choices);

  /** @param {string} scope */
  const grant = (scope) => {
    // Each of several gets its own suggestion, since they may belong to different sessions.
    const rules = el("textarea", {
      value: visible(suggested.join("\n")),
      rows: Math.max(2, suggested.length),
      readOnly: several !== "",
      spellcheck: false,
    });
    const options = Object.entries(SCOPES).map(([value, label]) =>
      el(
        "label",
        {},
        el("input", { type: "radio", name: "scope", checked: value === scope, onchange: () => (scope = value) }),
        label,
      ),
    );
    const edited = () =>
      rules.value === visible(suggested.join("\n")) ? null : rules.value.split("\n").filter((rule) => rule.trim());
    const save = withoutEnter(
      button("Approve and allow", "primary", "y", () =>
        send({ response: "approve_for_session", scope, rules: edited() }),
      ),
    );
    const scopes = el("div", { className: "scopes", role: "radiogroup", ariaLabel: "For how long" }, ...options);
    footer.replaceChildren(
      el("label", {}, "Allow from now on, one rule a line", rules),
      el("div", { className: "buttons" }, scopes, save, back()),
    );
    save.focus();
  };

  const feedback = () => {
    const text = el("textarea", { rows: 2, className: "prose" });
    const reject = button("Reject and send", "danger", "", () => send({ response: "reject", feedback: text.value }));
    text.onkeydown = (event) => {
      if (event.key === "Escape") choices();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      reject.click();
    };
    footer.replaceChildren(
      el("label", {}, "What should it do instead?", text),
      el("div", { className: "buttons" }, reject, back()),
    );
    text.focus();
  };

  function choices() {
    const scopes = Object.entries(SCOPES).map(([scope, label]) =>
      button(`${label}…`, "", scope.charAt(0), () => grant(scope)),
    );
    const offer = isOnceOnly
      ? "This must be answered each time."
      : suggested.length
        ? "A grant would allow "
        : "No grant is suggested.";
    footer.replaceChildren(
      el(
        "p",
        { className: "soft" },
        offer,
        ...(isOnceOnly ? [] : suggested.map((rule) => el("code", { className: "rule" }, visible(rule)))),
      ),
      el(
        "div",
        { className: "buttons" },
        withoutEnter(button(`Approve${several} once`, "primary", "y", () => send({ response: "approve" }))),
        ...(isOnceOnly ? [] : scopes),
        button(`Reject${several}`, "danger apart", "n", () => send({ response: "reject" })),
        button("Feedback…", "danger wide", "f", feedback),
      ),
    );
    // The second tap of a double tap on Back would land on another button.
    settle();
  }

  choices();
  return footer;
}

/** @param {Request[]} requests */
export function showRequests(requests) {
  const detail = byId("detail");
  detail.hidden = requests.length === 0;
  const back = el(
    "button",
    { className: "back", onclick: () => byId("inbox").classList.remove("reading") },
    "‹ All requests",
  );
  const cards = el(
    "div",
    { className: "cards", tabIndex: 0, role: "region", ariaLabel: "The request in full" },
    back,
    ...requests.map(card),
  );
  detail.replaceChildren(...(detail.hidden ? [] : [cards, controls(requests)]));
  settle();
}
