// The command, diff or arguments of a request, with a jump to each marked part. A long one comes a part at a time.
import { Fragment, h, useLayoutEffect, useRef, useState } from "../preact.js";
import { notify } from "../state/notice.js";
import { Lines } from "../ui/lines.js";
import { fetchPart } from "../wire/connection.js";

/** @import { Line, Mark } from "wire-schema" */
/** @import { Request } from "../wire/types.js" */

/** A request with more lines than this says how many it has. */
const FEW_LINES = 30;
/** In one that is no longer than this, a single mark needs no jump. */
const GLANCE_CHARACTERS = 200;
const FIRST_JUMPS = 3;

/** @param {Request} request */
function useParts({ id, sayso }) {
  const [loaded, setLoaded] = useState(/** @type {{lines: Line[], next?: number | null} | null} */ (null));
  const [isLoading, setLoading] = useState(false);
  const { lines, next } = loaded ?? sayso.view;

  /** @param {number} line */
  async function loadThrough(line) {
    setLoading(true);
    let soFar = { lines, next };
    try {
      while (typeof soFar.next === "number" && soFar.lines.length <= line) {
        const part = await fetchPart(id, soFar.next);
        soFar = { lines: soFar.lines.concat(part.lines), next: part.next };
        setLoaded(soFar);
      }
    } catch (error) {
      notify(error);
    }
    setLoading(false);
  }
  return { lines, hasMore: typeof next === "number", isLoading, loadThrough };
}

/** @param {{marks: Mark[], onJump: (mark: Mark) => void}} props */
function Jumps({ marks, onJump }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? marks : marks.slice(0, FIRST_JUMPS);
  const rest = marks.length - shown.length;
  return h(
    "p",
    { class: "jumps", role: "group", "aria-label": "Jump to a marked part" },
    shown.map((mark) => h("button", { onClick: () => onJump(mark) }, h("code", null, mark.text))),
    rest > 0 && h("button", { class: "rest", onClick: () => setShowsAll(true) }, `${rest.toLocaleString()} more`),
  );
}

/** @param {Line[]} lines */
function isSeenAtAGlance(lines) {
  return lines.length === 1 && lines[0].spans.map(({ text }) => text).join("").length <= GLANCE_CHARACTERS;
}

/** @param {{request: Request}} props */
export function Call({ request }) {
  const { marks } = request.sayso.view;
  const { lines, hasMore, isLoading, loadThrough } = useParts(request);
  const [jump, setJump] = useState(/** @type {Mark | null} */ (null));
  const box = useRef(/** @type {HTMLDivElement | null} */ (null));
  useLayoutEffect(() => {
    if (!jump) return;
    const target = box.current?.querySelectorAll(".line")[jump.line]?.querySelectorAll("mark")[jump.nth];
    target?.scrollIntoView({ block: "center" });
    target?.classList.add("target");
    return () => target?.classList.remove("target");
  }, [jump]);

  /** @param {Mark} mark */
  async function jumpTo(mark) {
    await loadThrough(mark.line);
    setJump({ ...mark });
  }
  const count = lines.length.toLocaleString();
  const partNotice = h(
    "p",
    { class: "partial", role: "status" },
    `Only the first ${count} lines are shown. An answer covers the rest too.`,
    h("button", { disabled: isLoading, onClick: () => loadThrough(lines.length) }, "Show more"),
  );
  const isLong = lines.length > FEW_LINES;
  const hasJumps = marks.length > 1 || (marks.length === 1 && !isSeenAtAGlance(lines));
  // Where nothing in a command is marked, what matters may be anywhere in it. A part still to come may hold a mark.
  const needsEnd = marks.length === 0 ? lines.some(({ kind }) => kind === "command") : hasMore;
  const end = needsEnd && h("div", { class: "end", "data-unloaded": hasMore ? "" : undefined });
  return h(
    Fragment,
    null,
    hasJumps && h(Jumps, { marks, onJump: jumpTo }),
    hasMore ? partNotice : isLong && h("p", { class: "soft size" }, `${count} lines`),
    h("div", { ref: box, class: "call" }, h(Lines, { lines }), end),
  );
}
