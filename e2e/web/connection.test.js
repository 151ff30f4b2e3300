// Pairing, and a connection that breaks or stalls.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, button, click, ready } from "./harness.js";
import { startProxy } from "./proxy.js";

/** Opens a link in a tab that shows the inbox already, which then loads anew. */
async function follow(page, link) {
  const loaded = page.waitForEvent("load");
  await page.evaluate((link) => location.assign(link), link);
  await loaded;
}

test("the draft and the selection outlast a killed daemon", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  inbox.bash("make one");
  await page.locator("article").waitFor();
  const call = inbox.bash("make two");
  await click(page, /^make two/);
  await click(page, "Feedback…");
  await page.keyboard.type("not now");
  const daemon = JSON.parse(await inbox.home.sayso("daemon", "status", "--json"));
  await page.evaluate(() => {
    const note = () => (window.wasOffline ||= document.getElementById("offline") !== null);
    new MutationObserver(note).observe(document.body, { childList: true });
  });
  process.kill(daemon.pid, "SIGKILL");
  await inbox.home.until("the page to notice", () => page.evaluate(() => window.wasOffline));
  await page.locator("main.online #groups li").nth(1).waitFor();
  assert.equal(await page.locator(".call").textContent(), "make two");
  await click(page, "Reject and send");
  assert.match((await call).permissionDecisionReason, /said: not now/);
});

test("a stalled connection shows, and an answer given into it never arrives", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two");
  const approve = await ready(page, "Approve once");
  inbox.server.kill("SIGSTOP");
  await approve.click();
  await page.getByText("Not connected").waitFor();
  assert.ok(await button(page, "Reject").isDisabled());
  await page.getByRole("alert").getByText("was not sent").waitFor();
  inbox.server.kill("SIGCONT");
  await page.locator("main.online").waitFor();
  await ready(page, "Approve once");
  assert.deepEqual(await inbox.waitingIds(), ["r0", "r1"]);
  assert.equal(await page.locator(".call").textContent(), "make one");
});

test("a program that takes the port is not sent the token, even if it passes all on to Sayso", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const token = await page.evaluate(() => localStorage.getItem("sayso-token"));
  const elsewhere = await Inbox.serve(t, inbox.home, "0");
  await inbox.stop();
  const proxy = await startProxy(t, inbox.port, elsewhere.port);
  await inbox.home.until("two tries", () => proxy.heard.match(/ HTTP\/1.1/g)?.length >= 2);
  assert.ok(!proxy.heard.includes(token));

  proxy.stop();
  await Inbox.serve(t, inbox.home, inbox.port);
  await page.locator("main.online").waitFor();
});

test("a browser that was revoked while it was away says so", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.stop();
  const device = JSON.parse(await inbox.home.sayso("web", "devices", "--json"));
  await inbox.home.sayso("web", "revoke", device.id);
  await Inbox.serve(t, inbox.home, inbox.port);
  await page.getByText("Its pairing was revoked").waitFor();
});

test("a permission request of Codex outlasts a reload", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const event = { hook_event_name: "PermissionRequest", tool_name: "Bash", tool_input: { command: "make test" } };
  const call = inbox.hook(["codex"], { ...event, turn_id: "1" });
  await page.locator("article").waitFor();
  await page.reload();
  await click(page, "Approve once");
  assert.equal((await call).decision.behavior, "allow");
});

test("each failure to pair says which it is, and an unpaired browser sees nothing", async (t) => {
  const inbox = await Inbox.start(t);
  await inbox.open(inbox.link).then((first) => first.locator("main.online").waitFor());
  inbox.bash("make secret-plan");
  await inbox.home.nextRequest();
  const [address] = inbox.link.split("#");
  const page = await inbox.open(address);
  await page.getByText("This browser is not paired").waitFor();
  await follow(page, inbox.link);
  await page.getByText("was used already").waitFor();
  await follow(page, `${address}#pair=made-up`);
  await page.getByText("does not know that link").waitFor();
  assert.doesNotMatch(await page.content(), /secret-plan/);
});

test("a browser that pairs twice is one device, and once revoked it keeps no text", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await follow(page, await inbox.newLink());
  await inbox.hold(page, "make secret-plan", "make secret-too");
  await click(page, "Reject");
  await page.locator("#endings").waitFor();
  const device = JSON.parse(await inbox.home.sayso("web", "devices", "--json"));
  await inbox.home.sayso("web", "revoke", device.id);
  await page.getByText("Its pairing was revoked").waitFor();
  assert.doesNotMatch(await page.content(), /secret/);
  assert.equal(await page.title(), "Sayso");
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});
