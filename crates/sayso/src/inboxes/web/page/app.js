// Starts the page, and shows the view that the address names.
import { byId, refreshAges, toast } from "./dom.js";
import { historyPage } from "./history.js";
import * as inbox from "./inbox.js";
import { grantsPage, sessionsPage } from "./manage.js";
import { statsPage } from "./stats.js";
import { connect, pair } from "./wire.js";

/** @type {Map<string, (redraw: () => void) => Promise<Node[]>>} */
const PAGES = new Map([
  ["#history", historyPage],
  ["#grants", grantsPage],
  ["#sessions", sessionsPage],
  ["#stats", statsPage],
]);

let state = "offline";

async function show() {
  const { hash } = location;
  const page = PAGES.get(hash);
  byId("unpaired").hidden = state !== "unpaired";
  byId("inbox").hidden = state === "unpaired" || page !== undefined;
  byId("page").hidden = state === "unpaired" || page === undefined;
  for (const link of document.querySelectorAll("a"))
    link.ariaCurrent = link.hash === (page ? hash : "#inbox") ? "page" : null;
  inbox.settle();
  if (!page || state !== "online") return;
  const content = await page(() => void show().catch(toast));
  if (location.hash === hash) byId("page").replaceChildren(...content);
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#pair=")) return location.reload();
  byId("page").replaceChildren();
  show().catch(toast);
});
setInterval(refreshAges, 1000);

await pair().catch(toast);
connect({
  onState(next) {
    state = next;
    byId("offline").hidden = state !== "offline";
    // The gate sends all that is still waiting when the connection is back.
    if (state !== "online") inbox.clear();
    byId("inbox").classList.toggle("offline", state !== "online");
    show().catch(toast);
  },
  onRequest: inbox.add,
  onSettled: inbox.remove,
});
