// The keys, and words that are typed where keys are taken.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, press, ready } from "./harness.js";

test("a key that opens a form is never too soon, and Enter does not send it", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two");
  await page.keyboard.type("jfno, use ");
  await ready(page, "Reject and send");
  await page.keyboard.type("yarn\nyou know why");
  assert.equal(await page.getByRole("textbox").inputValue(), "no, use yarn\nyou know why");
  assert.deepEqual(await inbox.waitingIds(), ["r0", "r1"]);
});

test("a word decides nothing, and turns the keys off until Esc or a click", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two");
  const notice = page.getByText("the keys are off");
  for (const word of ["yarn", "no", "guy", "oh"]) {
    await ready(page, "Approve once");
    // All at once, so that a busy machine puts no pause between the letters.
    await page.evaluate((word) => {
      for (const key of word) dispatchEvent(new KeyboardEvent("keydown", { key }));
    }, word);
    await notice.waitFor();
    await press(page, "Approve once");
    await ready(page, "Approve once");
    assert.deepEqual(await inbox.waitingIds(), ["r0", "r1"], word);
    await (word === "oh" ? page.locator("article h2").click() : page.keyboard.press("Escape"));
    await notice.waitFor({ state: "hidden" });
  }
  await press(page, "Approve once");
  await page.locator(".call", { hasText: "make two" }).waitFor();
  assert.deepEqual(await inbox.waitingIds(), ["r1"]);
});

test("only the rows that an answer goes to are highlighted", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two");
  await page.keyboard.type("xj");
  await page.locator("li:has(.cursor)", { hasText: "make two" }).waitFor();
  assert.deepEqual(await page.locator(".on-show .summary").allTextContents(), ["make one"]);
});

test("a draft follows a selection that shrinks", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two", "make three");
  await page.keyboard.type("*fnot now");
  await page.getByRole("checkbox", { name: "make two" }).uncheck();
  await page.locator("article").nth(2).waitFor({ state: "detached" });
  assert.equal(await page.getByRole("textbox").inputValue(), "not now");
});
