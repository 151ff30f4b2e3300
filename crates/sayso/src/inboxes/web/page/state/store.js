// State that outlives the components that show it.
import { useLayoutEffect, useRef, useState } from "../preact.js";

/** @template {object} Value */
export class Store {
  /** @type {Set<() => void>} */
  listeners = new Set();

  /** @param {Value} value */
  constructor(value) {
    this.value = value;
  }

  /** @param {Partial<Value>} changes */
  set(changes) {
    this.value = { ...this.value, ...changes };
    for (const listener of this.listeners) listener();
  }
}

/**
 * Gives a part of a store's value, and draws the component again when that part changes.
 * @template {object} Value
 * @template Part
 * @param {Store<Value>} store
 * @param {(value: Value) => Part} pick It must not make a new object each time.
 * @returns {Part}
 */
export function useStore(store, pick) {
  const [, setDrawings] = useState(0);
  const part = pick(store.value);
  const drawn = useRef({ pick, part });
  drawn.current = { pick, part };
  useLayoutEffect(() => {
    function redrawIfChanged() {
      if (drawn.current.pick(store.value) !== drawn.current.part) setDrawings((count) => count + 1);
    }
    redrawIfChanged();
    store.listeners.add(redrawIfChanged);
    return () => {
      store.listeners.delete(redrawIfChanged);
    };
  }, [store]);
  return part;
}
