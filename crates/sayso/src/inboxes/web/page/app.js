// Starts the page, and shows the view that the address names.
import { byId, refreshAges, toast } from "./dom.js";
import { historyPage } from "./history.js";
import * as inbox from "./inbox.js";
import { grantsPage, sessionsPage } from "./manage.js";
import { startSettling } from "./settling.js";
import { statsPage } from "./stats.js";
import { connect, pair } from "./wire.js";

/** @import { State } from "./wire.js" */

const REFRESH_AGES_MS = 1000;

/** @type {Map<string, (redraw: () => void) => Promise<Node[]>>} */
const PAGES = new Map([
  ["#history", historyPage],
  ["#grants", grantsPage],
  ["#sessions", sessionsPage],
  ["#stats", statsPage],
]);

/** @type {State} */
let state = "offline";

/** @param {string} hash */
function markCurrentLink(hash) {
  for (const link of document.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === hash ? "page" : null;
  }
}

async function show() {
  const { hash } = location;
  const page = PAGES.get(hash);
  const isPaired = state !== "unpaired";
  const isInbox = page === undefined;
  byId("unpaired").hidden = isPaired;
  byId("inbox").hidden = !isPaired || !isInbox;
  byId("page").hidden = !isPaired || isInbox;
  markCurrentLink(isInbox ? "#inbox" : hash);
  startSettling();
  if (isInbox || state !== "online") return;

  const content = await page(redraw);
  const isStillWanted = location.hash === hash;
  if (isStillWanted) byId("page").replaceChildren(...content);
}

function redraw() {
  show().catch(toast);
}

function onHashChange() {
  if (location.hash.startsWith("#pair=")) {
    location.reload();
    return;
  }
  byId("page").replaceChildren();
  redraw();
}

/** @param {State} next */
function onState(next) {
  state = next;
  byId("offline").hidden = state !== "offline";
  // The gate sends all that is still waiting when the connection is back.
  if (state !== "online") inbox.clear();
  byId("inbox").classList.toggle("offline", state !== "online");
  redraw();
}

addEventListener("hashchange", onHashChange);
setInterval(refreshAges, REFRESH_AGES_MS);

await pair().catch(toast);
connect({ onState, onRequest: inbox.add, onSettled: inbox.remove });
