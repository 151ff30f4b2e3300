// What the page's fields share.
import { h } from "../preact.js";
import { useSteadyProps } from "./steadiness.js";

/** @param {Event} event An event of a field. */
export function valueOf(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget).value;
}

/**
 * @param {object} props
 * @param {string} props.label
 * @param {string} props.value
 * @param {{value: string, label: string}[]} props.options
 * @param {(value: string) => void} props.onChange
 */
export function Select({ label, value, options, onChange }) {
  const steady = useSteadyProps();
  return h(
    "select",
    { ...steady, value, "aria-label": label, onChange: (/** @type {Event} */ event) => onChange(valueOf(event)) },
    options.map((option) => h("option", { key: option.value, value: option.value }, option.label)),
  );
}
