// The grants and denials in force.
import { h } from "../preact.js";
import { Button } from "../ui/button.js";
import { Age, TimeLeft } from "../ui/time.js";
import { decide, query } from "../wire/connection.js";
import { useFresh } from "./fresh.js";
import { Rows, Screen } from "./screen.js";

/** @import { Grant } from "../wire/types.js" */

const LEAD = "What you have allowed or denied from now on. Rules in your policy files are not listed here.";

/** @param {{grant: Grant}} props */
function GrantRow({ grant }) {
  const { view, denies, lapses_at } = grant;
  const revoke = () => decide("sayso/revoke", { id: grant.id });
  const note = h(
    "p",
    { class: "soft facts" },
    h("span", { class: "reach-words" }, view.reach),
    lapses_at ? h(TimeLeft, { until: lapses_at }) : h(Age, { since: grant.granted_at }),
  );
  return h(
    "li",
    { class: "row" },
    h("div", null, h("code", { class: denies ? "whole danger" : "whole" }, view.rule), note),
    h(Button, { class: "danger", label: `Revoke ${view.rule}`, needsGate: true, onPress: revoke }, "Revoke"),
  );
}

export function Grants() {
  const { value: grants, problem } = useFresh(() => query("sayso/grants", {}));
  const rows = grants?.toReversed().map((grant) => h(GrantRow, { key: grant.id, grant }));
  return h(Screen, { title: "Grants", lead: LEAD, problem }, h(Rows, { rows }));
}
