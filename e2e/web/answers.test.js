// Each kind of answer.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, PHONE, button, click, go, press, ready } from "./harness.js";

test("approve, and reject with feedback", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.open(inbox.link);
  await page.getByText("sayso install claude").waitFor();
  const approved = inbox.bash("ls && make test");
  await page.locator("mark").first().waitFor();
  assert.equal((await page.locator("mark").allTextContents()).join(""), "make test");
  assert.equal(await page.title(), "(1) Sayso");
  await click(page, "Approve once");
  assert.equal((await approved).permissionDecision, "allow");

  const rejected = inbox.call("Write", { file_path: "a.txt", content: "one\n" });
  await page.locator(".line.added", { hasText: "one" }).waitFor();
  await click(page, "Feedback…");
  await page.keyboard.type("say yes in a new file");
  await press(page, "Reject and send");
  assert.match((await rejected).permissionDecisionReason, /said: say yes in a new file/);
  await go(page, "History");
  await page
    .locator("button.row", { hasText: /web \((Chrome|Firefox) on Linux\)/ })
    .first()
    .waitFor();
  await go(page, "Stats");
  await page.getByRole("button", { name: /1 approved, 1 refused/ }).waitFor();
  assert.deepEqual(inbox.errors, []);
});

test("a rule is previewed as it is typed, a refused one cannot be sent, and a grant can lapse", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const call = inbox.bash("cargo test");
  await click(page, "Project…");
  const rules = page.getByRole("textbox", { name: "Allow from now on" });
  assert.equal(await rules.inputValue(), "Bash(cargo test *)");
  await rules.fill("Bash(cargo");
  await page.locator(".fit-refused", { hasText: "is not a rule" }).waitFor();
  await rules.fill("Bash(cargo tset *)");
  await page.locator(".fit-refused", { hasText: "no part of this call" }).waitFor();
  assert.equal(await button(page, "Approve and allow").getAttribute("data-off"), "");

  await rules.fill("Bash(cargo *)");
  await page.locator(".fit-whole").waitFor();
  await page.getByLabel("How long").selectOption("For some minutes");
  await page.getByLabel("How many").fill("soon");
  assert.ok(await button(page, "Approve and allow").isDisabled());
  await page.getByLabel("How many").fill("90");
  await press(page, "Approve and allow");
  assert.equal((await call).permissionDecision, "allow");
  const [grant, ...others] = await inbox.home.list("grants");
  assert.deepEqual(others, []);
  assert.equal(grant.rule, "Bash(cargo *)");
  assert.equal(grant.scope, "project");
  assert.equal(Math.round((grant.lapses_at - grant.granted_at) / 60_000), 90);
  await go(page, "Grants");
  await page.getByText("89m left").waitFor();
});

test("a command can be amended, and a denied amendment leaves it waiting", async (t) => {
  const inbox = await Inbox.start(t, (home) => home.setPolicy('deny = ["Bash(make clean *)"]'));
  const page = await inbox.paired();
  const call = inbox.bash("make test");
  await press(page, "Amend…");
  const command = page.getByRole("textbox");
  assert.equal(await command.inputValue(), "make test");
  await command.fill("make clean");
  await page.locator(".fit-refused").waitFor();
  assert.equal(await button(page, "Approve as amended").getAttribute("data-off"), "");
  await command.fill("make check");
  await click(page, "Approve as amended");
  assert.equal((await call).updatedInput.command, "make check");
  await page.locator("#endings code", { hasText: "make check" }).waitFor();
});

test("an exact rule is shown in words, beside a box for another rule", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  await inbox.hold(page, 'eval "$ONE"');
  for (const form of ["Deny…", "Project…"]) {
    await click(page, form);
    await page.locator(".exact", { hasText: "exactly this command" }).waitFor();
    assert.equal(await page.getByRole("textbox").inputValue(), "");
    await page.getByRole("textbox").fill("Bash(eval *)");
    await page.locator(".exact").waitFor({ state: "detached" });
    await page.getByRole("textbox").fill("");
    await page.locator(".fit-whole").waitFor();
    if (form === "Deny…") await click(page, "Cancel");
  }
  await click(page, "Approve and allow");
  await page.locator("#endings", { hasText: "exactly this command" }).waitFor();
  await go(page, "Stats");
  await page.getByText("exactly this command").waitFor();
});

test("a rejection can store a denial", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const call = inbox.bash("make deploy");
  await click(page, "Deny…");
  await click(page, "Always");
  await ready(page, "Reject and deny");
  const shown = await page.getByRole("textbox").inputValue();
  await click(page, "Reject and deny");
  assert.equal((await call).permissionDecision, "deny");
  const [grant] = await inbox.home.list("grants");
  assert.equal(grant.rule, shown);
  assert.equal(grant.denies, true);
  assert.equal(grant.scope, "always");
});

test("an exact denial is shown in words", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const call = inbox.bash("mysql -pswordfish9 shop");
  await click(page, "Deny…");
  await ready(page, "Reject and deny");
  await page.locator(".exact", { hasText: "exactly this command" }).waitFor();
  await click(page, "Reject and deny");
  assert.equal((await call).permissionDecision, "deny");
  await page.locator("#endings p", { hasText: "deny exactly this command: mysql" }).waitFor();
});

test("away refuses what would ask, and back lists it", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired(PHONE);
  await button(page, "Away…").dblclick();
  await page.getByLabel("How long").selectOption("For some hours");
  await inbox.hold(page, "make early");
  await click(page, "Go away");
  await page.locator("#endings", { hasText: "while you were away" }).waitFor();
  await page.getByText("Nothing is waiting").waitFor();
  await page.getByText("59m left").waitFor();
  assert.equal((await inbox.bash("make deploy")).permissionDecision, "deny");
  await click(page, "I am back");
  const missed = page.getByRole("region", { name: "While you were away" });
  await missed.getByText("make deploy").waitFor();
  await inbox.home.sayso("away");
  await page.getByText("You are away").waitFor();
});

test("two browsers race, and both show who won", async (t) => {
  const inbox = await Inbox.start(t);
  const pages = [await inbox.paired(), await inbox.paired()];
  const call = inbox.bash("make test");
  const buttons = [await ready(pages[0], "Approve once"), await ready(pages[1], "Reject")];
  const handles = await Promise.all(buttons.map((button) => button.elementHandle()));
  await Promise.all(handles.map((handle) => handle.evaluate((button) => button.click())));
  const result = (await call).permissionDecision === "allow" ? "approved" : "rejected";
  for (const page of pages) await page.locator("#endings", { hasText: `${result} by web` }).waitFor();
  assert.deepEqual(await inbox.home.decisions("make"), [`${result}/manual`]);
});
