// Starts the page: pairs it if its link says so, connects, and draws.
import { App } from "./app.js";
import { h, render } from "./preact.js";
import { link } from "./state/link.js";
import { notify } from "./state/notice.js";
import { followAddress } from "./state/route.js";
import * as selection from "./state/selection.js";
import * as waiting from "./state/waiting.js";
import { connect } from "./wire/connection.js";
import { pairByLink } from "./wire/pairing.js";

const failure = await pairByLink();
link.set({ trouble: failure });
followAddress();
render(h(App, null), document.body);

connect({
  onConnected: waiting.startAnew,
  onRequest(request) {
    waiting.add(request);
    selection.noteArrival(request);
  },
  onSettled(outcome) {
    waiting.end(outcome);
    selection.noteEnding();
  },
  onUnpaired() {
    waiting.forgetAll();
    selection.forgetAll();
  },
});

// A browser that was paired before goes on under its old token.
if (failure && link.value.state !== "unpaired") notify(`${failure} This browser keeps its earlier pairing.`);
