// The frame of the page, and the screen that the address names.
import { AwayBar, AwaySwitch } from "./away.js";
import { Inbox } from "./inbox/inbox.js";
import { Fragment, h, useLayoutEffect } from "./preact.js";
import { Grants } from "./screens/grants.js";
import { History } from "./screens/history.js";
import { Sessions } from "./screens/sessions.js";
import { Stats } from "./screens/stats.js";
import { link } from "./state/link.js";
import { notice } from "./state/notice.js";
import { route } from "./state/route.js";
import { useStore } from "./state/store.js";
import { list } from "./state/waiting.js";

const SCREENS = [
  { hash: "#inbox", label: "Inbox", Screen: Inbox },
  { hash: "#history", label: "History", Screen: History },
  { hash: "#grants", label: "Grants", Screen: Grants },
  { hash: "#sessions", label: "Sessions", Screen: Sessions },
  { hash: "#stats", label: "Stats", Screen: Stats },
];

function Count() {
  const count = useStore(list, ({ count }) => count);
  useLayoutEffect(() => {
    if (count > 0) document.title = `(${count}) Sayso`;
    return () => {
      document.title = "Sayso";
    };
  }, [count]);
  return h("span", { id: "count", class: "count", hidden: count === 0 }, count);
}

/** @param {{current: string}} props */
function Header({ current }) {
  const links = SCREENS.map(({ hash, label }) =>
    h(
      "a",
      { href: hash, "aria-current": hash === current ? "page" : undefined },
      label,
      hash === "#inbox" && h(Count, null),
    ),
  );
  return h(
    "header",
    { class: "top" },
    h("h1", null, h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), h("span", null, "Sayso")),
    h("nav", { "aria-label": "Views" }, links),
    h(AwaySwitch, null),
  );
}

function Notice() {
  const text = useStore(notice, ({ text }) => text);
  return h("p", { id: "toast", role: "alert", hidden: !text }, text);
}

function Unpaired() {
  const trouble = useStore(link, ({ trouble }) => trouble);
  return h(
    "main",
    { class: "blank" },
    h("img", { src: "icon.svg", alt: "", width: 48, height: 48 }),
    h("h2", null, "This browser is not paired"),
    trouble && h("p", { class: "problem", role: "alert" }, trouble),
    h("p", null, "A link pairs one browser, once. For a new link, run this on the machine that your agents are on:"),
    h("pre", null, "sayso web pair"),
  );
}

export function App() {
  const state = useStore(link, ({ state }) => state);
  const current = useStore(route, ({ hash }) => hash);
  if (state === "unpaired") return h(Unpaired, null);

  const { hash, Screen } = SCREENS.find(({ hash }) => hash === current) ?? SCREENS[0];
  return h(
    Fragment,
    null,
    h(Header, { current: hash }),
    state === "offline" &&
      h(
        "p",
        { id: "offline", class: "bar", role: "status" },
        "Not connected, so nothing can be answered. Trying again…",
      ),
    h(AwayBar, null),
    h("main", { class: state }, h(Screen, null)),
    h(Notice, null),
  );
}
