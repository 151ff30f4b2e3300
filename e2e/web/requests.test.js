// What is shown of a request.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, PHONE, button, click, go, ready } from "./harness.js";

const STEPS = Array.from({ length: 15 }, (_, step) => `echo "step ${step} of the release, which takes a while"`);
const RELEASE = [...STEPS, "git push --force origin main"].join(" &&\n");

function isInSight(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}

test("a request says where, why and what is behind it", async (t) => {
  const inbox = await Inbox.start(t);
  const { home } = inbox;
  home.write(".git/HEAD", "ref: refs/heads/fix-cart\n");
  home.write("package.json", JSON.stringify({ scripts: { ship: "node upload.js --all" } }));
  const prompt = { type: "user", message: { role: "user", content: "Ship the cart fix" } };
  home.write("~/.claude/projects/p/s.jsonl", `${JSON.stringify(prompt)}\n`);
  const page = await inbox.paired();
  const transcript_path = home.file("~/.claude/projects/p/s.jsonl");
  inbox.call("Bash", { command: "npm run ship", description: "Only a dry run" }, { transcript_path });
  const fact = (name) => page.locator(".fact", { has: page.getByRole("heading", { name }) });
  await fact("What is behind it").getByText("upload.js").waitFor();
  await fact("You asked").getByText("Ship the cart fix").waitFor();
  await fact("claim, not checked").getByText("Only a dry run").waitFor();
  await fact("A grant would allow").getByText("Bash(npm run ship").waitFor();
  assert.match(await page.locator("#groups h2").textContent(), /fix-cart.*Ship the cart fix/);
  assert.match(await page.locator(".where").textContent(), /fix-cart.*Ship the cart fix/);

  await click(page, "Amend…");
  await page.getByRole("textbox").fill("npm test");
  await fact("What is behind it").waitFor({ state: "detached" });
});

test("on a phone the worst reason is above a long diff", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired(PHONE);
  inbox.call("Write", { file_path: inbox.home.file("~/other/a.txt"), content: "text\n".repeat(80) });
  await click(page, /a\.txt/);
  await ready(page, "Reject");
  assert.ok(await isInSight(page.locator(".reasons li").first()));
});

test("Approve waits for the end of a command in which nothing is marked", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, `${"echo fine\n".repeat(150)}echo 'open`);
  await ready(page, "Reject");
  assert.equal(await page.locator("mark").count(), 0);
  assert.equal(await button(page, /^Approve/).count(), 0);
  await inbox.home.until("the end to be seen", async () => {
    await page.keyboard.press("m");
    return button(page, "Approve once").isVisible();
  });
  assert.ok(await isInSight(page.locator(".call .line").last()));
});

test("on a phone the command comes first, Approve waits for its marks, and Back leads to the list", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired(PHONE);
  await inbox.hold(page, RELEASE, "make other");
  assert.equal(await page.locator("#groups .worst").textContent(), "git push --force origin main");
  await click(page, /^echo/);
  await ready(page, "Reject");
  assert.ok(await isInSight(page.locator(".call .program").first()));
  assert.ok(!(await isInSight(page.locator("mark").first())));
  assert.equal(await button(page, /^Approve/).count(), 0);
  await click(page, "Session…");
  await page.getByText("First see all that matters").waitFor();
  await click(page, "Cancel");

  await click(page, "Show the next unseen part");
  await ready(page, "Approve once");
  assert.ok(await isInSight(page.locator("mark").first()));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  await page.evaluate(() => history.back());
  await ready(page, /^make other/);
  assert.ok(await page.locator("#detail").isHidden());
});

test("keys scroll a long request, and a jump leads to its mark", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, `${"echo fine\n".repeat(150)}git push --force\n${"echo fine\n".repeat(150)}`);
  const scrolled = () => page.locator(".cards").evaluate(({ scrollTop }) => scrollTop);
  await page.keyboard.press("d");
  assert.ok((await scrolled()) > 0);
  await page.keyboard.press("g");
  assert.equal(await scrolled(), 0);
  await page.locator(".jumps button", { hasText: "git push" }).click();
  await ready(page, "Approve once");
  assert.ok(await isInSight(page.locator("mark.target")));
});

test("a change of whitespace shows, and so does who answered, beside a long list", async (t) => {
  const inbox = await Inbox.start(t, (home) => home.write("a.txt", "one\n"));
  const page = await inbox.paired();
  inbox.call("Edit", { file_path: "a.txt", old_string: "one", new_string: "one  " });
  await page.locator(".line.added .whitespace").waitFor();
  const door = inbox.door();
  for (let number = 0; number < 60; number += 1) door.ask(`r${number}`, `make t${number}`);
  await page.locator("#count", { hasText: "61" }).waitFor();
  await inbox.home.sayso("reject", "r30");
  assert.ok(await isInSight(page.locator("#endings p", { hasText: "in the shell" })));
});

test("hostile text stays text", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const hostile = "<img src=x onerror=alert(1)>\u001b[2J\u202e";
  const call = inbox.bash(`make '${hostile}'`, { agent_type: hostile, agent_id: "a" });
  await page.locator(".code", { hasText: "<img src=x onerror=alert(1)><ESC>[2J<U+202E>" }).waitFor();
  await click(page, "Reject");
  await call;
  await go(page, "History");
  await page.locator("button.row", { hasText: "<U+202E>" }).waitFor();
  assert.equal(await page.locator("img[src=x]").count(), 0);
  assert.doesNotMatch(await page.locator("body").textContent(), /\u202e/);
  assert.deepEqual(inbox.errors, []);
});

test("a long diff and a long command can be read in full on a phone", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired(PHONE);
  inbox.call("Write", { file_path: "a", content: `${"x\n".repeat(4999)}${"y".repeat(600)}\n` });
  await click(page, / a /);
  const last = page.locator(".line.added").nth(4999);
  await last.scrollIntoViewIfNeeded();
  const box = await last.locator(".text").boundingBox();
  assert.ok(box.x + box.width <= 390, `the line is wider than the screen: ${JSON.stringify(box)}`);
  assert.ok(box.height > 200, `the line is not wrapped: ${JSON.stringify(box)}`);
});
