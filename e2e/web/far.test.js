// Requests that come over a link, or from a team.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { test } from "node:test";

import { Home, SAYSO } from "../support/home.js";
import { Inbox, PHONE, button, click, go, ready } from "./harness.js";

const TWO_OF_OPS = 'ask = [{ rule = "Bash(make *)", by = "ops", approvals = 2 }]';

/** A machine with no page of its own. It is made after the inbox, so that no link outlives it. */
async function machine(t) {
  return new Inbox(t, await Home.create(t));
}

function link(near, far) {
  return near.home.sayso("link", "add", "box", "--", "env", `HOME=${far.home.path}`, `PATH=${dirname(SAYSO)}`);
}

async function linked(t, options) {
  const near = await Inbox.start(t);
  const far = await machine(t);
  await link(near, far);
  return { near, far, page: await near.paired(options) };
}

/** The inbox's person is ann, who is in `ops` with bob. */
async function team(t) {
  const ann = await Inbox.start(t);
  const bob = await machine(t);
  const asker = await machine(t);
  const host = await Home.create(t);
  host.env.PATH += ":/usr/sbin";
  const broker = host.start(["nats-server", "-js", "-a", "127.0.0.1", "-p", "-1", "-sd", host.file("store")]);
  const address = await host.until("the broker", () => broker.said.match(/client connections on (\S+)\n/)?.[1]);
  for (const { home } of [ann, bob, asker]) {
    home.write("~/.config/sayso/config.toml", `[team]\nurl = "nats://${address}"\n`);
  }
  const entry = async ({ home }, name) => `"${(await home.sayso("team", "key")).split(/\s/)[0]} ${name}"`;
  asker.home.setPolicy(`${TWO_OF_OPS}\n[approvers]\nops = [${await entry(ann, "ann")}, ${await entry(bob, "bob")}]`);
  return { ann, bob, asker };
}

async function answersOn(page) {
  const labels = await page.locator("footer button").allTextContents();
  // Each ends in its key.
  return labels.map((label) => label.slice(0, -1));
}

test("a linked request names its machine, and takes each kind of answer", async (t) => {
  const { near, far, page } = await linked(t);
  const approved = far.bash("make one");
  for (const place of ["#groups header", "article header", ".destination"]) {
    await page.locator(`${place} .machine`, { hasText: "on box" }).waitFor();
  }
  await click(page, "Approve once");
  assert.equal((await approved).permissionDecision, "allow");
  await page.locator("#endings .machine", { hasText: "on box" }).waitFor();

  const rejected = far.bash("make two");
  await click(page, "Feedback…");
  await page.keyboard.type("not there");
  await click(page, "Reject and send");
  assert.match((await rejected).permissionDecisionReason, /said: not there/);

  const amended = far.bash("make three");
  await click(page, "Amend…");
  await page.getByRole("textbox").fill("make check");
  await click(page, "Approve as amended");
  assert.equal((await amended).updatedInput.command, "make check");

  const granted = far.bash("make four");
  await click(page, "Project…");
  await page.getByText("The rules are stored on box").waitFor();
  await click(page, "Approve and allow");
  assert.equal((await granted).permissionDecision, "allow");

  const denied = far.bash("make five");
  await click(page, "Deny…");
  await click(page, "Reject and deny");
  assert.equal((await denied).permissionDecision, "deny");
  assert.equal((await far.home.list("grants")).length, 2);
  assert.deepEqual(await near.home.list("grants"), []);
  assert.deepEqual(near.errors, []);
});

test("a request cannot pass for another machine's, and a selection says which it spans", async (t) => {
  const { near, far, page } = await linked(t);
  near.door().ask("here", "make here", { agent: "on box" });
  await page.locator("article", { hasText: "make here" }).waitFor();
  assert.equal(await page.locator(".machine").count(), 0);

  far.door().ask("there", "make there", { agent: "on box", cwd: near.home.project });
  await page.locator("#groups section").nth(1).waitFor();
  for (const name of ["Select make here", "Select make there"]) await page.getByLabel(name).check();
  await ready(page, "Approve 2 once");
  assert.deepEqual(await page.locator(".destination .machine").allTextContents(), ["on this machine", "on box"]);
});

test("on a phone, a request whose link is down has not ended, and comes back to its draft", async (t) => {
  const { near, far, page } = await linked(t, PHONE);
  const call = far.bash("make one");
  await click(page, "make one");
  await click(page, "Feedback…");
  await page.keyboard.type("later");
  await near.home.sayso("link", "remove", "box");
  await page.getByText("This request is out of reach").waitFor();
  assert.equal(await page.locator("#endings li").count(), 0);
  assert.equal(await button(page, "Reject and send").count(), 0);

  await link(near, far);
  await click(page, "Reject and send");
  assert.match((await call).permissionDecisionReason, /said: later/);
});

test("a team's request takes only yes or no, and an approval is counted", async (t) => {
  const { ann, bob, asker } = await team(t);
  const page = await ann.paired();
  const call = asker.bash("make deploy");
  await page.locator("article .machine", { hasText: "from the team: " }).waitFor();
  await page.getByText("It needs 2 of ops.").waitFor();
  await ready(page, "Approve once");
  assert.deepEqual(await answersOn(page), ["Approve once", "Reject", "Feedback…"]);
  await click(page, "Approve once");
  await page.locator("#endings", { hasText: "Your approval is counted; it waits for others." }).waitFor();
  await bob.home.sayso("approve", (await bob.home.nextRequest()).id);
  assert.equal((await call).permissionDecision, "allow");

  const rejected = asker.bash("make again");
  await click(page, "Feedback…");
  await page.keyboard.type("not today");
  await click(page, "Reject and send");
  assert.match((await rejected).permissionDecisionReason, /not today/);
  await go(page, "History");
  await page.locator("option", { hasText: "deferred" }).waitFor({ state: "attached" });
  assert.equal(await page.locator("option", { hasText: "counted" }).count(), 0);
  assert.deepEqual(ann.errors, []);
});

test("one's own request that others must approve can only be rejected", async (t) => {
  const { ann, asker } = await team(t);
  ann.home.setPolicy(asker.home.read("~/.config/sayso/policy.toml").replace("approvals = 2", "approvals = 1"));
  const page = await ann.paired();
  const call = ann.bash("make deploy");
  await page.getByText("so you can only reject it").waitFor();
  assert.deepEqual(await answersOn(page), ["Reject", "Feedback…"]);
  await click(page, "Reject");
  assert.equal((await call).permissionDecision, "deny");
});
