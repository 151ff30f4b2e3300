// The charts, against `sayso stats`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Inbox, PHONE, button, go } from "./harness.js";

const HOUR_MS = 3_600_000;
const FORMAT_1 = new URL("../../crates/sayso-gate/src/store/v1.sql", import.meta.url);
const RUN_SQL = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())";

/** The gate stamps each record itself, so ones from the past come in a store of format 1, which is plain text. */
function storeDecisions(home, times) {
  let sql = `BEGIN; ${readFileSync(FORMAT_1, "utf8")} PRAGMA user_version = 1;`;
  let hash = "";
  for (const [index, time] of times.entries()) {
    const seq = index + 1;
    const ending = { result: "approved", approval_mode: "rule" };
    const record = JSON.stringify({ seq, request_id: `r${seq}`, time: new Date(time), ...ending });
    hash = createHash("sha256").update(hash).update(record).digest("hex");
    sql += `INSERT INTO log VALUES (${seq}, 'r${seq}', '${record}', '${hash}');`;
  }
  const store = "~/.local/share/sayso/sayso.db";
  home.write(store, "");
  execFileSync("/usr/bin/python3", ["-c", RUN_SQL, home.file(store)], { input: `${sql} COMMIT;` });
}

async function chart(inbox, timezoneId, now) {
  const page = await inbox.paired({ ...PHONE, timezoneId, locale: "en-US" });
  if (now) await page.evaluate((time) => (Date.now = () => time), Date.parse(now));
  await go(page, "Stats");
  await page.locator(".column").first().waitFor();
  return page;
}

async function automaticByBar(page) {
  const labels = await page.locator(".column").evaluateAll((bars) => bars.map((bar) => bar.ariaLabel));
  return labels.map((label) => label.split(" automatic")[0]);
}

test("seven days are those of `sayso stats --since 7d`", async (t) => {
  // Ten days of them, with none near the start of the period.
  const times = Array.from({ length: 240 }, (_, hour) => Date.now() - (239.5 - hour) * HOUR_MS);
  const inbox = await Inbox.start(t, (home) => storeDecisions(home, times));
  const page = await chart(inbox, "UTC");
  const { decisions } = JSON.parse(await inbox.home.sayso("stats", "--since", "7d", "--json"));
  assert.equal(decisions, 168);
  assert.equal(await page.locator(".tiles b").first().textContent(), "168");
  const counts = (await automaticByBar(page)).map((bar) => Number(bar.split(": ")[1]));
  assert.equal(
    counts.reduce((sum, count) => sum + count),
    168,
  );
});

test("a call lands on its own day in any time zone, and a tap on a bar shows its numbers", async (t) => {
  // Berlin's 25 October has 25 hours.
  const aroundMidnightInKolkata = ["2026-10-24T18:20Z", "2026-10-24T18:40Z", "2026-10-24T18:50Z"];
  const aroundMidnightsInBerlin = ["2026-10-24T22:10Z", "2026-10-25T22:50Z", "2026-10-25T23:10Z"];
  const times = [...aroundMidnightInKolkata, ...aroundMidnightsInBerlin];
  const inbox = await Inbox.start(t, (home) => storeDecisions(home, times));
  const now = "2026-10-26T12:00Z";
  const berlin = await chart(inbox, "Europe/Berlin", now);
  assert.deepEqual((await automaticByBar(berlin)).slice(-3), ["Oct 24: 3", "Oct 25: 2", "Oct 26: 1"]);
  const kolkata = await chart(inbox, "Asia/Kolkata", now);
  assert.deepEqual((await automaticByBar(kolkata)).slice(-3), ["Oct 24: 1", "Oct 25: 3", "Oct 26: 2"]);
  // As a tap does it, with no pointer over the bar beforehand.
  await button(kolkata, /^Oct 25/).dispatchEvent("click");
  await kolkata.locator(".legend", { hasText: /Oct 25: 3 decisions.*Automatic 3/ }).waitFor();

  inbox.home.env.TZ = "Asia/Kolkata";
  assert.match(await inbox.home.sayso("stats"), /2026-10-24 +1 .*\n2026-10-25 +3 /);
});

test("a tool whose name every object has is ranked under that name", async (t) => {
  const inbox = await Inbox.start(t);
  // Only the second has a rule in other words than its own.
  for (const start of [() => inbox.call("constructor", {}), () => inbox.bash('eval "$ONE"')]) {
    const call = start();
    await inbox.home.sayso("reject", (await inbox.home.nextRequest()).id);
    await call;
  }

  const page = await chart(inbox, "UTC");
  await page.locator(".ranking span", { hasText: "constructor" }).waitFor();
  assert.deepEqual(inbox.errors, []);
});
