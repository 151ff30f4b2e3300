// A control is steady once it has stood in one place for half a second. Until then, a click on it was meant for what
// was there before: the second half of a double click, or a tap on a list that has just moved.
import { useLayoutEffect, useMemo, useRef, useState } from "../preact.js";

const SETTLING_MS = 500;
/** In pixels. Less than this is a neighbour's text growing by a letter. */
const LEAST_MOVE = 10;

/** @type {Set<Footing>} */
const footings = new Set();
let isLookDue = false;

class Footing {
  /** @type {{current: HTMLElement | null}} */
  ref = { current: null };
  /** @type {DOMRect | undefined} */
  #place;
  #isSteady = false;
  #timer = 0;
  #onChange;

  /** @param {(isSteady: boolean) => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  isSteady() {
    lookForMoves();
    return this.#isSteady;
  }

  unsettle() {
    this.#setSteady(false);
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => this.#setSteady(true), SETTLING_MS);
  }

  /** @param {boolean} isSteady */
  #setSteady(isSteady) {
    this.#isSteady = isSteady;
    this.#onChange(isSteady);
  }

  notePlace() {
    this.#place = this.ref.current?.getBoundingClientRect();
  }

  /** One that is hidden is at 0, 0, so showing it is a move too. */
  unsettleIfMoved() {
    const before = this.#place;
    this.notePlace();
    const now = this.#place;
    if (before && now && Math.hypot(now.x - before.x, now.y - before.y) >= LEAST_MOVE) this.unsettle();
  }
}

function lookForMoves() {
  if (!isLookDue) return;
  isLookDue = false;
  for (const footing of footings) footing.unsettleIfMoved();
}

function lookSoon() {
  if (!isLookDue) requestAnimationFrame(lookForMoves);
  isLookDue = true;
}

/** Scrolling is the person's own doing, unless the page has just changed too. */
function onScroll() {
  lookForMoves();
  for (const footing of footings) footing.notePlace();
}

const CHANGES = { subtree: true, childList: true, characterData: true, attributeFilter: ["class", "hidden", "open"] };
new MutationObserver(lookSoon).observe(document.body, CHANGES);
addEventListener("resize", lookSoon);
addEventListener("scroll", onScroll, { capture: true, passive: true });
// What came while the page was out of sight has only just appeared.
document.addEventListener("visibilitychange", unsettleAll);

export function unsettleAll() {
  for (const footing of footings) footing.unsettle();
}

/** The control must take `footing.ref`. */
export function useFooting() {
  const [isSteady, setSteady] = useState(false);
  const footing = useMemo(() => new Footing(setSteady), []);
  useLayoutEffect(() => {
    footings.add(footing);
    footing.unsettle();
    return () => {
      footings.delete(footing);
    };
  }, [footing]);
  return { footing, isSteady };
}

/**
 * The same for the rows of a list, which may be too many to measure. A row that takes the place of another has
 * `data-unsteady` for a moment.
 * @param {{current: HTMLElement | null}} list
 * @param {string} selector Its rows.
 * @param {unknown} contents It differs whenever the rows may.
 */
export function useSteadyRows(list, selector, contents) {
  const before = useRef(/** @type {Element[]} */ ([]));
  useLayoutEffect(() => {
    const rows = [...(list.current?.querySelectorAll(selector) ?? [])];
    const moved = rows.filter((row, place) => place < before.current.length && before.current[place] !== row);
    before.current = rows;
    const stamp = String(performance.now());
    for (const row of moved) row.setAttribute("data-unsteady", stamp);
    setTimeout(() => {
      for (const row of moved) {
        if (row.getAttribute("data-unsteady") === stamp) row.removeAttribute("data-unsteady");
      }
    }, SETTLING_MS);
  }, [contents]);
}

/** The props with which an element that is no `Button` takes no click or tap until it is steady. */
export function useSteadyProps() {
  const { footing, isSteady } = useFooting();
  return { ref: footing.ref, "data-unsteady": isSteady ? undefined : "" };
}
