// What a call or a session has changed, with a button that takes it back.
import { h, useEffect, useState } from "../preact.js";
import { notify } from "../state/notice.js";
import { Button } from "../ui/button.js";
import { Lines } from "../ui/lines.js";
import { decide, query } from "../wire/connection.js";

/** @import { Line, Pick } from "wire-schema" */
/** @import { Results } from "../wire/types.js" */

/**
 * It does not refresh by itself, so that what the button takes back is what was read.
 * @param {{pick: Pick}} props
 */
export function Changes({ pick }) {
  const [diff, setDiff] = useState(/** @type {Results["sayso/diff"] | null} */ (null));
  const [outcome, setOutcome] = useState(/** @type {Line[]} */ ([]));
  useEffect(() => {
    query("sayso/diff", pick).then(setDiff, notify);
  }, []);
  if (!diff) return null;
  if (diff.steps.length === 0) return h("p", { class: "changes soft" }, "No checkpoint holds a change by this.");

  const { undone_by } = diff;
  async function undo() {
    const undone = await decide("sayso/undo", undone_by ? { ...pick, which: { id: undone_by } } : pick);
    setOutcome(undone.lines);
    setDiff(await query("sayso/diff", pick));
  }
  return h(
    "div",
    { class: "changes" },
    h("p", null, h(Button, { needsGate: true, onPress: undo }, undone_by ? "Bring it back" : "Undo")),
    h("div", { role: "status" }, h(Lines, { lines: outcome })),
    h(Lines, { lines: diff.lines }),
  );
}
