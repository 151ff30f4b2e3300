// The switch for being away, and what was refused meanwhile.
import { h, useEffect, useState } from "./preact.js";
import { link } from "./state/link.js";
import { Store, useStore } from "./state/store.js";
import { list } from "./state/waiting.js";
import { Button } from "./ui/button.js";
import { RecordSummary } from "./ui/record.js";
import { NO_LIMIT, SpanPicker, isValid, lastsMs } from "./ui/span-picker.js";
import { counted } from "./ui/text.js";
import { TimeLeft } from "./ui/time.js";
import { decide } from "./wire/connection.js";

/** @import { Away } from "wire-schema" */
/** @import { Missed } from "./wire/types.js" */

const panel = new Store({ isLeaving: false });

export function AwaySwitch() {
  const isAway = useStore(link, ({ away }) => away !== null);
  if (isAway) return null;
  return h(Button, { class: "away", needsGate: true, onPress: () => panel.set({ isLeaving: true }) }, "Away…");
}

function Leaving() {
  const [span, setSpan] = useState(NO_LIMIT);
  const count = useStore(list, ({ count }) => count);
  const close = () => panel.set({ isLeaving: false });
  async function leave() {
    await decide("sayso/away", { lasts_ms: lastsMs(span) });
    close();
  }
  return h(
    "section",
    { class: "bar", "aria-label": "Away" },
    h(
      "p",
      null,
      "While you are away, agents go on under their rules, and what would ask is refused at once.",
      count > 0 && h("b", null, ` That includes the ${counted(count, "request")} waiting now.`),
    ),
    h(SpanPicker, { span, unlimited: "Until I am back", onChange: setSpan }),
    h(Button, { class: "primary", needsGate: true, disabled: !isValid(span), onPress: leave }, "Go away"),
    h(Button, { onPress: close }, "Cancel"),
  );
}

/** @param {{missed: Missed, onClose: () => void}} props */
function Refused({ missed, onClose }) {
  const { count, records } = missed;
  const rest = count - records.length;
  return h(
    "section",
    { class: "bar missed", "aria-label": "While you were away" },
    h("p", null, h("b", null, `${count === 0 ? "Nothing" : counted(count, "call")} refused while you were away`)),
    h(Button, { onPress: onClose }, "Close"),
    count > 0 &&
      h(
        "ul",
        { class: "rows" },
        records.map((record) => h("li", { class: "row" }, h(RecordSummary, { record }))),
        rest > 0 && h("li", { class: "row soft" }, `${rest.toLocaleString()} more are in History.`),
      ),
  );
}

/** @param {{away: Away | null, onBack: () => Promise<void>}} props Without `away`, its time has run out. */
function Absence({ away, onBack }) {
  const words = away ? "You are away: what would ask is refused. " : "Your time away is over.";
  return h(
    "section",
    { class: "bar", role: "status" },
    h("p", null, words, away?.until && h(TimeLeft, { until: away.until })),
    h(Button, { needsGate: true, onPress: onBack }, away ? "I am back" : "Show what was refused"),
  );
}

export function AwayBar() {
  const away = useStore(link, ({ away }) => away);
  const hasLapsed = useStore(link, ({ hasAwayLapsed }) => hasAwayLapsed);
  const isLeaving = useStore(panel, ({ isLeaving }) => isLeaving);
  const [missed, setMissed] = useState(/** @type {Missed | null} */ (null));
  useEffect(() => {
    if (isLeaving) setMissed(null);
  }, [isLeaving]);

  async function comeBack() {
    setMissed(await decide("sayso/back", {}));
    link.set({ away: null, hasAwayLapsed: false });
  }
  if (isLeaving && !away) return h(Leaving, null);
  if (away || hasLapsed) return h(Absence, { away, onBack: comeBack });
  return missed && h(Refused, { missed, onClose: () => setMissed(null) });
}
