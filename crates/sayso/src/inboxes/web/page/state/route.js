// The screen that the address names. On a narrow screen a request has an address too, so that Back leads to the list.
import { Store } from "./store.js";

export const READING = "#request";
/** As in the style sheets. */
const NARROW = matchMedia("(max-width: 760px)");

export const route = new Store({ hash: "" });

function onHashChange() {
  if (location.hash.startsWith("#pair=")) {
    location.reload();
  } else {
    route.set({ hash: location.hash });
  }
}

export function followAddress() {
  // A page that has just loaded has no request open.
  if (location.hash === READING) history.replaceState(null, "", "#inbox");
  route.set({ hash: location.hash });
  addEventListener("hashchange", onHashChange);
}

/** Lets the requests on show take the list's place, if there is no room for both. */
export function startReading() {
  if (NARROW.matches) location.hash = READING;
}

/** Whether the list has the screen to itself. */
export function isOnlyListing() {
  return NARROW.matches && route.value.hash !== READING;
}

export function stopReading() {
  if (route.value.hash !== READING) return;
  // The address follows a moment later, and a second step back would leave the page.
  route.set({ hash: "#inbox" });
  history.back();
}
