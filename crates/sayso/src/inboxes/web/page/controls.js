// The controls that answer the requests on show.
import { el, toast, visible } from "./dom.js";
import { isSettling, startSettling } from "./settling.js";
import { call } from "./wire.js";

/** @import { Answer, Answered, Scope } from "wire-schema" */
/** @import { Request } from "./wire.js" */

/** @type {{scope: Scope, label: string, key: string}[]} */
const SCOPES = [
  { scope: "session", label: "Session", key: "s" },
  { scope: "project", label: "Project", key: "p" },
  { scope: "always", label: "Always", key: "a" },
];
const TEXT_ROWS = 2;

/**
 * A button that does nothing while the page is settling.
 * @param {{label: string, className?: string, key?: string}} look
 * @param {() => void} act
 */
function button({ label, className = "", key }, act) {
  const element = el("button", { className }, label);
  if (key) {
    element.ariaKeyShortcuts = key;
    element.append(el("kbd", { ariaHidden: "true" }, key));
  }
  element.onclick = () => {
    if (!isSettling()) act();
  };
  return element;
}

/**
 * Enter alone never approves. Space and the button's own key do.
 * @param {string} label
 * @param {() => void} act
 */
function approvingButton(label, act) {
  const element = button({ label, className: "primary", key: "y" }, act);
  element.onkeydown = (event) => {
    if (event.key === "Enter") event.preventDefault();
  };
  return element;
}

/**
 * @param {Scope} first The scope that is chosen to begin with.
 * @param {(scope: Scope) => void} onChoice
 */
function scopePicker(first, onChoice) {
  const group = el("div", { className: "scopes", role: "radiogroup", ariaLabel: "For how long" });
  for (const { scope, label } of SCOPES) {
    const radio = el("input", { type: "radio", name: "scope", checked: scope === first });
    radio.onchange = () => onChoice(scope);
    group.append(el("label", {}, radio, label));
  }
  return group;
}

/** @param {Answered} answered */
function tellIfTooLate({ first, outcome }) {
  if (first || outcome.answered_by === null) return;
  toast(`That was already ${outcome.result} by ${outcome.answered_by}.`);
}

/** Shows one thing at a time: the choices, the form for a grant, or the form for feedback. */
class Controls {
  footer = el("footer");

  /** @param {Request[]} requests */
  constructor(requests) {
    this.requests = requests;
    this.isForSeveral = requests.length > 1;
    this.isOnceOnly = requests.some((request) => request.sayso.view.once_only);
    const suggested = requests.flatMap((request) => request.sayso.decision.suggested);
    this.suggested = [...new Set(suggested)];
  }

  /** @param {Omit<Answer, "request_id">} answer */
  send(answer) {
    startSettling();
    for (const { id } of this.requests) {
      call("sayso/answer", { request_id: id, ...answer }).then(tellIfTooLate, toast);
    }
  }

  showChoices() {
    const count = this.isForSeveral ? ` ${this.requests.length}` : "";
    const buttons = el("div", { className: "buttons" });
    buttons.append(approvingButton(`Approve${count} once`, () => this.send({ response: "approve" })));
    if (!this.isOnceOnly) {
      for (const { scope, label, key } of SCOPES) {
        buttons.append(button({ label: `${label}…`, key }, () => this.showGrant(scope)));
      }
    }
    buttons.append(
      button({ label: `Reject${count}`, className: "danger apart", key: "n" }, () => this.send({ response: "reject" })),
      button({ label: "Feedback…", className: "danger wide", key: "f" }, () => this.showFeedback()),
    );
    this.footer.replaceChildren(el("p", { className: "soft" }, ...this.grantOffer()), buttons);
    // The second tap of a double tap on Back would land on another button.
    startSettling();
  }

  grantOffer() {
    if (this.isOnceOnly) return ["This must be answered each time."];
    if (this.suggested.length === 0) return ["No grant is suggested."];
    const rules = this.suggested.map((rule) => el("code", { className: "rule" }, visible(rule)));
    return ["A grant would allow ", ...rules];
  }

  /** @param {Scope} firstScope */
  showGrant(firstScope) {
    let scope = firstScope;
    const scopes = scopePicker(firstScope, (chosen) => {
      scope = chosen;
    });
    const box = el("textarea", {
      value: this.suggestedText(),
      rows: Math.max(TEXT_ROWS, this.suggested.length),
      // Each of several gets its own suggestion, since they may belong to different sessions.
      readOnly: this.isForSeveral,
      spellcheck: false,
    });
    const save = approvingButton("Approve and allow", () => {
      this.send({ response: "approve_for_session", scope, rules: this.editedRules(box.value) });
    });
    this.showForm("Allow from now on, one rule a line", box, [scopes, save]);
    save.focus();
  }

  suggestedText() {
    return visible(this.suggested.join("\n"));
  }

  /**
   * Null if the text was left alone, so that the gate grants its own suggestion.
   * @param {string} text
   */
  editedRules(text) {
    if (text === this.suggestedText()) return null;
    return text.split("\n").filter((rule) => rule.trim() !== "");
  }

  showFeedback() {
    const box = el("textarea", { rows: TEXT_ROWS, className: "prose" });
    const reject = button({ label: "Reject and send", className: "danger" }, () => {
      this.send({ response: "reject", feedback: box.value });
    });
    box.onkeydown = (event) => {
      const isSending = event.key === "Enter" && !event.shiftKey && !event.isComposing;
      if (isSending) {
        event.preventDefault();
        reject.click();
      } else if (event.key === "Escape") {
        this.showChoices();
      }
    };
    this.showForm("What should it do instead?", box, [reject]);
    box.focus();
  }

  /**
   * @param {string} label
   * @param {HTMLTextAreaElement} box
   * @param {HTMLElement[]} buttons
   */
  showForm(label, box, buttons) {
    const back = button({ label: "Back" }, () => this.showChoices());
    this.footer.replaceChildren(el("label", {}, label, box), el("div", { className: "buttons" }, ...buttons, back));
  }
}

/** @param {Request[]} requests */
export function controls(requests) {
  const controls = new Controls(requests);
  controls.showChoices();
  return controls.footer;
}
