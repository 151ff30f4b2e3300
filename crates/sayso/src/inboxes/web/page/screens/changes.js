// What a call or a session has changed, with a button that takes it back.
import { h, useEffect, useState } from "../preact.js";
import { notify } from "../state/notice.js";
import { Button } from "../ui/button.js";
import { Lines } from "../ui/lines.js";
import { decide, query } from "../wire/connection.js";

/** @import { Line, Pick } from "wire-schema" */
/** @import { Results } from "../wire/types.js" */

const NO_CHANGES =
  "No checkpoint holds a change by this. “sayso install” turns checkpoints on, and so does “checkpoints = true” in config.toml.";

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
  if (diff.steps.length === 0) return h("p", { class: "changes soft" }, NO_CHANGES);

  const { undone_by } = diff;
  const shown = diff.steps.filter(({ is_running }) => !is_running).map(({ id }) => id);
  async function undo() {
    try {
      const undone = await decide("sayso/undo", undone_by ? { ...pick, which: { id: undone_by } } : { ...pick, shown });
      setOutcome(undone.lines);
    } finally {
      await query("sayso/diff", pick).then(setDiff, notify);
    }
  }
  return h(
    "div",
    { class: "changes" },
    h("p", null, h(Button, { needsGate: true, onPress: undo }, undone_by ? "Bring it back" : "Undo")),
    h("div", { role: "status" }, h(Lines, { lines: outcome })),
    h(Lines, { lines: diff.lines }),
  );
}
