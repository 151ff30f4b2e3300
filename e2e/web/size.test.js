// Very large requests, and very many.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, button, click, ready } from "./harness.js";

test("a 10 MB Write arrives, and says that only a part is shown", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const call = inbox.call("Write", { file_path: "a", content: "some text\n".repeat(1_000_000) });
  await page.getByText(/Only the first [\d,]+ lines are shown/).waitFor();
  await click(page, "Approve once");
  assert.equal((await call).permissionDecision, "allow");
  assert.deepEqual(inbox.errors, []);
});

test("the rest of a long diff can be fetched", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  inbox.call("Write", { file_path: "a", content: `${"x\n".repeat(15_000)}the end\n` });
  await page.locator(".partial button").click();
  await page.locator(".partial").waitFor({ state: "detached" });
  assert.equal(await page.locator(".line.added").count(), 15_001);
  assert.equal(await page.locator(".line.added .text").last().textContent(), "the end");
});

test("Approve waits for a marked part that has not been fetched", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, `echo '${"\n".repeat(14_000)}'; git push --force`);
  await ready(page, "Reject");
  assert.equal(await button(page, /^Approve/).count(), 0);

  await page.locator(".partial button").click();
  await page.locator(".partial").waitFor({ state: "detached" });
  assert.equal(await button(page, /^Approve/).count(), 0);

  await page.locator(".jumps button", { hasText: "git push" }).click();
  await ready(page, "Approve once");
});

test("a crowd is listed a page at a time", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const door = inbox.door();
  for (let number = 0; number < 2200; number += 1) door.ask(`r${number}`, "make");
  const more = page.locator("#unlisted", { hasText: /^200 more are waiting/ });
  await more.waitFor();
  assert.equal(await page.title(), "(2200) Sayso");
  await more.click();
  await more.waitFor({ state: "detached" });
  assert.equal(await page.locator("#groups li").count(), 2200);
  door.close();
  await click(page, "Move on");
  await page.locator("#empty").waitFor();
});
