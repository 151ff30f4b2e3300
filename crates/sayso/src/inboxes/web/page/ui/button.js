// The button for all that decides something, or leads to it.
import { h, useLayoutEffect, useRef, useState } from "../preact.js";
import { useIsOnline } from "../state/link.js";
import { notify } from "../state/notice.js";
import { useShortcut } from "./shortcuts.js";
import { useFooting } from "./steadiness.js";

/** @import { ComponentChildren } from "preact" */

/**
 * @typedef {object} Props
 * @property {() => unknown} onPress It takes no other press until this is done. A failure is shown.
 * @property {string} [class]
 * @property {string} [label] For a screen reader, if its text does not say enough.
 * @property {string} [shortcut]
 * @property {boolean} [disabled]
 * @property {boolean} [needsGate] It is disabled while there is no connection.
 * @property {boolean} [approves] Enter alone never approves. Space and its shortcut do.
 * @property {boolean} [isChosen] For one of several to choose from.
 * @property {ComponentChildren} [children]
 */

/**
 * It ignores a press until it is steady, and the second half of a double click.
 * @param {Props} props
 */
export function Button(props) {
  const { footing, isSteady } = useFooting();
  const [isBusy, setBusy] = useState(false);
  const isOnline = useIsOnline();
  const wasTouchedEarly = useRef(false);
  const isCutOff = Boolean(props.needsGate) && !isOnline;
  const isDisabled = Boolean(props.disabled) || isCutOff || isBusy;
  useLayoutEffect(() => footing.unsettle(), [footing, isCutOff]);

  const isReady = () => !isDisabled && footing.isSteady() && Boolean(footing.ref.current?.checkVisibility());
  useShortcut(props.shortcut, { isReady, press });

  async function press() {
    if (!isReady()) return;
    footing.unsettle();
    setBusy(true);
    try {
      await props.onPress();
    } catch (error) {
      notify(error);
    }
    setBusy(false);
    footing.unsettle();
  }

  /** @param {MouseEvent} event Its `detail` counts the clicks in a row, and is 0 for a key. */
  function onClick({ detail }) {
    const isSlip = detail > 1 || (detail === 1 && wasTouchedEarly.current);
    if (!isSlip) press();
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === "Enter" && (props.approves || event.repeat)) event.preventDefault();
  }

  function onPointerDown() {
    wasTouchedEarly.current = !footing.isSteady();
  }

  return h(
    "button",
    {
      ref: footing.ref,
      type: "button",
      class: props.class,
      "aria-label": props.label,
      "aria-keyshortcuts": props.shortcut,
      "aria-pressed": props.isChosen,
      "aria-disabled": isDisabled || !isSteady,
      "data-off": isDisabled ? "" : undefined,
      onClick,
      onKeyDown,
      onPointerDown,
    },
    props.children,
    props.shortcut && h("kbd", { "aria-hidden": true }, props.shortcut.replace("Control+Enter", "Ctrl ↵")),
  );
}

/**
 * A row of buttons of which one is chosen.
 * @template {string} Value
 * @param {object} choice
 * @param {string} choice.label
 * @param {{value: Value, label: string}[]} choice.options
 * @param {Value} choice.value
 * @param {(value: Value) => void} choice.onChange
 */
export function choice({ label, options, value, onChange }) {
  const buttons = options.map((option) =>
    h(Button, { isChosen: option.value === value, onPress: () => onChange(option.value) }, option.label),
  );
  return h("div", { class: "choice", role: "group", "aria-label": label }, buttons);
}
