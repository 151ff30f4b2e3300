// No slip of a finger is taken for an answer.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, PHONE, button, click, go, press, ready } from "./harness.js";

/** Longer than the page waits for anything to settle. */
const SLOWLY = { delay: 600 };
/** Between the halves of a double tap. */
const TAP_GAP_MS = 200;

/** Two single clicks in one place, which the browser does not count as a double one. */
async function tapTwice(page, name) {
  const { x, y, width, height } = await (await ready(page, name)).boundingBox();
  await page.evaluate(
    async ({ x, y, gap }) => {
      const tap = () => document.elementFromPoint(x, y).closest("button")?.click();
      tap();
      await new Promise((resolve) => setTimeout(resolve, gap));
      tap();
    },
    { x: x + width / 2, y: y + height / 2, gap: TAP_GAP_MS },
  );
}

test("words for a request that ends elsewhere decide nothing", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two", "make three");
  await press(page, "Feedback…");
  await page.keyboard.type("do not s");
  await inbox.home.sayso("reject", "r0");
  await page.getByText("This request has ended.").waitFor();
  await page.keyboard.type("ay\n", SLOWLY);
  assert.equal(await page.getByRole("textbox").inputValue(), "do not say\n");
  assert.equal(await page.locator(".call").textContent(), "make one");

  // The same if it ends just before the form is opened.
  await click(page, "Move on");
  await ready(page, "Approve once");
  await inbox.home.sayso("reject", "r1");
  await page.getByText("This request has ended.").waitFor();
  await page.keyboard.type("fjy", SLOWLY);
  assert.equal(await page.getByRole("textbox").inputValue(), "jy");
  assert.deepEqual(await inbox.waitingIds(), ["r2"]);
  assert.deepEqual(await inbox.home.list("grants"), []);
});

test("a double click or tap stays with the scope that it was on", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one");
  await (await ready(page, "Session…")).dblclick();
  await ready(page, "Approve and allow");
  assert.equal(await page.getByRole("button", { pressed: true }).textContent(), "Session");
  await page.keyboard.press("Escape");

  await page.setViewportSize(PHONE.viewport);
  await tapTwice(page, /^make one/);
  await tapTwice(page, "Project…");
  await ready(page, "Approve and allow");
  assert.equal(await page.getByRole("button", { pressed: true }).textContent(), "Project");
  await tapTwice(page, "Cancel");
  await ready(page, "Approve once");
  assert.deepEqual(await inbox.waitingIds(), ["r0"]);
});

test("a double tap answers one request and revokes one grant, and a list that moves takes no click", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make a", "make b", "make c", "make d", "make e");
  await tapTwice(page, "Approve once");
  await ready(page, "Approve once");
  assert.deepEqual(await inbox.waitingIds(), ["r1", "r2", "r3", "r4"]);
  for (const id of ["r1", "r2", "r3"]) await inbox.home.sayso("approve", id, "--for", "project");
  await go(page, "Grants");
  await tapTwice(page, "Revoke");
  await ready(page, "Revoke");
  assert.equal((await inbox.home.list("grants")).length, 2);

  // A click in the very moment that a new grant has pushed the others down.
  await page.evaluate(() => {
    const rows = document.querySelector(".rows");
    const clickAll = () => rows.querySelectorAll("button").forEach((button) => button.click());
    new MutationObserver(clickAll).observe(rows, { childList: true });
  });
  await inbox.home.sayso("approve", "r4", "--for", "project");
  await ready(page, "Revoke Bash(make e *)");
  assert.equal((await inbox.home.list("grants")).length, 3);
});

test("no key or arrival decides by accident", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  // A key that is pressed in the very moment that a request is drawn.
  await page.evaluate(() => {
    const press = () => dispatchEvent(new KeyboardEvent("keydown", { key: "y" }));
    new MutationObserver(press).observe(document.getElementById("inbox"), { childList: true });
  });
  const door = await inbox.hold(page, "make one");
  door.ask("first-in-the-list", "make two", { agent: "a" });
  await page.getByRole("checkbox", { name: "make two" }).waitFor();
  assert.equal(await page.locator(".call").textContent(), "make one");
  await (await ready(page, "Approve once")).press("Enter");
  await ready(page, "Approve once");
  assert.equal((await inbox.waitingIds()).length, 2);
});

test("a group is selected in one step, and answered only once each of it has been in sight", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const commands = Array.from({ length: 8 }, (_, index) => `make target${index}`);
  const door = await inbox.hold(page, ...commands);
  door.ask("other", "make other", { agent: "zed" });
  await page.getByRole("checkbox", { name: "Select all of test" }).check();
  await ready(page, "Feedback…");
  assert.equal(await button(page, /^Approve/).count(), 0);
  assert.ok(await button(page, "Reject 8").isDisabled());
  await inbox.home.until("all to be seen", async () => {
    await page.keyboard.press("m");
    return button(page, "Approve 8 once").isVisible();
  });
  await click(page, "Approve 8 once");
  await page.locator(".call", { hasText: "make other" }).waitFor();
  assert.deepEqual(await inbox.waitingIds(), ["other"]);
});

test("a lone request that ends elsewhere stays when the next arrives", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const door = await inbox.hold(page, "make one");
  await inbox.home.sayso("reject", "r0");
  await page.getByText("This request has ended.").waitFor();
  door.ask("next", "make two");
  await ready(page, /^make two/);
  await page.keyboard.press("y", SLOWLY);
  assert.equal(await page.locator(".call").textContent(), "make one");
  assert.deepEqual(await inbox.waitingIds(), ["next"]);
});

test("on a phone an answer leads back to the list", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired(PHONE);
  await inbox.hold(page, "make one", "make two");
  await click(page, /^make one/);
  await click(page, "Approve once");
  await ready(page, /^make two/);
  assert.ok(await page.locator("#detail").isHidden());
});

test("a row or a select that has just come under the finger takes no tap", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, "make one", "make two", "make three");
  await ready(page, /^make three/);
  /** Notes whether a tap would reach the element, just after children of the other have changed. */
  const watch = (parent, target) =>
    page.evaluate(
      ({ parent, target }) => {
        window.reached = new Promise((resolve) => {
          function look() {
            const element = document.querySelector(target);
            const { x, y, width, height } = element.getBoundingClientRect();
            resolve(element.contains(document.elementFromPoint(x + width / 2, y + height / 2)));
          }
          new MutationObserver(look).observe(document.querySelector(parent), { childList: true });
        });
      },
      { parent, target },
    );
  await watch("#groups ul", "#groups li:last-child input");
  await inbox.home.sayso("reject", "r1");
  assert.equal(await page.evaluate(() => window.reached), false);
  await page.getByRole("checkbox", { name: "make three" }).check();

  await watch("#detail", "#detail select");
  await click(page, "Project…");
  assert.equal(await page.evaluate(() => window.reached), false);
  await page.getByLabel("How long").click({ trial: true });
});
