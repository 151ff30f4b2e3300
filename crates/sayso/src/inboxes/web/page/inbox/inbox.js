// The list of waiting requests, beside those that are on show.
import { Fragment, h, useLayoutEffect } from "../preact.js";
import { useFresh } from "../screens/fresh.js";
import { useIsOnline } from "../state/link.js";
import { READING, route, stopReading } from "../state/route.js";
import { keyOf, onShow, selection } from "../state/selection.js";
import { useStore } from "../state/store.js";
import { arrivalOf, list } from "../state/waiting.js";
import { query } from "../wire/connection.js";
import { Detail } from "./detail.js";
import { onKey } from "./keys.js";
import { Queue } from "./queue.js";
import { stopTyping, typing } from "./typing.js";

function FirstSteps() {
  return h(
    Fragment,
    null,
    h("p", null, "Connect an agent, and its requests appear here."),
    h("pre", null, "sayso install claude"),
    h("p", { class: "soft" }, "Add --help to list the other agents. To try it now:"),
    h("pre", null, "sayso exec -- touch hello.txt"),
  );
}

function Empty() {
  const { value: sessions } = useFresh(() => query("sayso/sessions", {}));
  if (!useIsOnline()) return null;
  const hasNoAgent = sessions?.every(({ activity = "idle" }) => activity === "idle");
  return h(
    "div",
    { id: "empty", class: "blank" },
    h("img", { src: "icon.svg", alt: "", width: 48, height: 48 }),
    h("h2", null, "Nothing is waiting"),
    hasNoAgent && h(FirstSteps, null),
  );
}

function TypingNotice() {
  const isTyping = useStore(typing, ({ isTyping }) => isTyping);
  const words = "That looked like typing, so the keys are off. Press Esc or click.";
  return h("p", { id: "typing", role: "status", hidden: !isTyping }, isTyping && words);
}

function Announcer() {
  const view = useStore(list, ({ latest }) => latest?.sayso.view);
  const where = view?.machine ? `A request ${view.machine}. ` : "";
  return h("p", { class: "unseen", "aria-live": "polite" }, view && `${where}${view.asker} asks: ${view.summary}`);
}

export function Inbox() {
  useStore(selection, (value) => value);
  const isReading = useStore(route, ({ hash }) => hash === READING);
  const requests = onShow();
  const isEmpty = requests.length === 0;
  // A far request that comes back under its id may show something else.
  const farArrivals = requests.filter(({ sayso }) => sayso.machine).map(arrivalOf);
  useLayoutEffect(() => {
    if (isEmpty) stopReading();
  }, [isEmpty, isReading]);
  useLayoutEffect(() => {
    addEventListener("keydown", onKey);
    addEventListener("pointerdown", stopTyping);
    return () => {
      removeEventListener("keydown", onKey);
      removeEventListener("pointerdown", stopTyping);
      stopTyping();
    };
  }, []);

  return h(
    "section",
    { id: "inbox", class: isReading ? "reading" : undefined, "aria-label": "Inbox" },
    h(Queue, null),
    // Other requests get other buttons, which are not steady yet.
    isEmpty ? h(Empty, null) : h(Detail, { key: keyOf(requests) + farArrivals.join(), requests }),
    h(Announcer, null),
    h(TypingNotice, null),
  );
}
