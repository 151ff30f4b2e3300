// The controls that have a key, for as long as they are on the page.
import { useLayoutEffect, useRef } from "../preact.js";

/** @typedef {{isReady: () => boolean, press: () => unknown}} Actions */
/** @typedef {{current: Actions}} Control It stays the same for as long as its button does. */

/** @type {Map<string, Control>} */
const controls = new Map();

/** @param {string} shortcut */
export function controlFor(shortcut) {
  return controls.get(shortcut);
}

/**
 * @param {string | undefined} shortcut
 * @param {Actions} actions
 */
export function useShortcut(shortcut, actions) {
  const control = useRef(actions);
  control.current = actions;
  useLayoutEffect(() => {
    if (!shortcut) return;
    controls.set(shortcut, control);
    return () => {
      if (controls.get(shortcut) === control) controls.delete(shortcut);
    };
  }, [shortcut, control]);
}
