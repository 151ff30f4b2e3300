// Keeps track of whether all that an answer rests on has been in sight.
import { useLayoutEffect, useMemo, useState } from "../preact.js";

/** In pixels: how far below the top a thing is put when it is brought into sight. */
const MARGIN = 56;

/** A thing has been seen once both of its edges have, since it may be taller than the screen. */
class Sight {
  /** @type {{current: HTMLDivElement | null}} */
  scroller = { current: null };
  /** @type {WeakSet<Element>} */
  #seenTops = new WeakSet();
  /** @type {WeakSet<Element>} */
  #seenBottoms = new WeakSet();
  #selector;

  /** @param {string} selector What must be seen. */
  constructor(selector) {
    this.#selector = selector;
  }

  #unseen() {
    const all = [...(this.scroller.current?.querySelectorAll(this.#selector) ?? [])];
    return all.filter((element) => !this.#seenTops.has(element) || !this.#seenBottoms.has(element));
  }

  /** Notes what is in sight now, and says whether that was the last of it. */
  look() {
    const frame = this.scroller.current?.getBoundingClientRect();
    if (!frame || frame.height === 0) return false;
    const isInFrame = (/** @type {number} */ y) => y >= frame.top - 1 && y <= frame.bottom + 1;
    for (const element of this.#unseen()) {
      if (element.hasAttribute("data-unloaded")) continue;
      const { top, bottom } = element.getBoundingClientRect();
      if (isInFrame(top)) this.#seenTops.add(element);
      if (isInFrame(bottom)) this.#seenBottoms.add(element);
    }
    return this.#unseen().length === 0;
  }

  /** Scrolls to the first thing that has not been seen, or on through it. */
  showNext() {
    const scroller = this.scroller.current;
    const [element] = this.#unseen();
    if (!scroller || !element) return;
    const frame = scroller.getBoundingClientRect();
    const margin = Math.min(MARGIN, frame.height / 4);
    const top = element.getBoundingClientRect().top - frame.top;
    const isBeingRead = this.#seenTops.has(element) && top <= margin + 1;
    scroller.scrollBy(0, isBeingRead ? frame.height - margin : top - margin);
  }
}

/**
 * The element that scrolls must take `sight.scroller`.
 * @param {string} selector What must be seen.
 */
export function useSight(selector) {
  const sight = useMemo(() => new Sight(selector), [selector]);
  const [hasSeenAll, setSeenAll] = useState(false);
  useLayoutEffect(() => {
    const scroller = sight.scroller.current;
    if (!scroller) return;
    const look = () => setSeenAll(sight.look());
    const resizes = new ResizeObserver(look);
    for (const element of [scroller, ...scroller.children]) resizes.observe(element);
    scroller.addEventListener("scroll", look, { passive: true });
    look();
    return () => {
      resizes.disconnect();
      scroller.removeEventListener("scroll", look);
    };
  }, [sight]);
  return { sight, hasSeenAll };
}
