import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Inbox, launch } from "./inbox.js";

const browser = await launch();
after(() => browser.close());

/** Playwright waits until the button is enabled, as a person would. */
const click = (page, name) => page.getByRole("button", { name }).click();

test("approve, and reject with feedback", async (t) => {
  const inbox = await Inbox.start(t, browser);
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
  await page.keyboard.type("say yes in a new file\n");
  assert.match((await rejected).permissionDecisionReason, /said: say yes in a new file/);
  await page.getByRole("link", { name: "History" }).click();
  await page.locator("summary", { hasText: "by web (Chrome on Linux)" }).first().waitFor();
  await page.getByRole("link", { name: "Stats" }).click();
  await page.getByRole("img", { name: /1 approved, 1 refused/ }).waitFor();
  assert.deepEqual(inbox.errors, []);
});

test("edit a grant, revoke it, and set a mode", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const call = inbox.bash("make test");
  await click(page, "Project…");
  assert.equal(await page.getByRole("textbox").inputValue(), "Bash(make test *)");
  await page.getByRole("textbox").fill("Bash(make");
  await click(page, "Approve and allow");
  await page.getByRole("alert").getByText("is not a rule").waitFor();
  await page.getByRole("textbox").fill("Bash(make *)");
  await click(page, "Approve and allow");
  await call;
  const grants = await inbox.home.list("grants");
  assert.equal(grants.length, 1);
  assert.equal(grants[0].rule, "Bash(make *)");
  assert.equal(grants[0].scope, "project");
  await page.getByRole("link", { name: "Grants" }).click();
  await click(page, "Revoke");
  await page.getByText("There are none.").waitFor();
  await page.getByRole("link", { name: "Sessions" }).click();
  await page.getByRole("combobox").selectOption("plan");
  await click(page, "Set");
  await inbox.home.until("plan mode", async () => {
    const [session] = await inbox.home.list("mode");
    return session.mode.plan;
  });
});

test("two browsers race, and both show who won", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const pages = [await inbox.paired(), await inbox.paired()];
  const call = inbox.bash("make test");
  const buttons = [
    pages[0].getByRole("button", { name: "Approve once" }),
    pages[1].getByRole("button", { name: "Reject" }),
  ];
  await Promise.all(buttons.map((button) => button.click({ trial: true })));
  const handles = await Promise.all(buttons.map((button) => button.elementHandle()));
  await Promise.all(handles.map((handle) => handle.evaluate((button) => button.click())));
  const result = (await call).permissionDecision === "allow" ? "approved" : "rejected";
  for (const page of pages) await page.locator("#endings", { hasText: `${result} by web` }).waitFor();
  assert.deepEqual(await inbox.home.decisions("make"), [`${result}/manual`]);
});

test("the page comes back by itself after the daemon is killed", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const call = inbox.bash("make test");
  await page.locator("article").waitFor();
  const reconnected = page.waitForEvent("websocket");
  const daemon = JSON.parse(await inbox.home.sayso("daemon", "status", "--json"));
  process.kill(daemon.pid, "SIGKILL");
  await reconnected;
  await click(page, "Approve once");
  assert.equal((await call).permissionDecision, "allow");
});

test("hostile text stays text", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const hostile = "<img src=x onerror=alert(1)>\u001b[2J\u202e";
  const call = inbox.bash(`make '${hostile}'`, { agent_type: hostile, agent_id: "a" });
  await page.locator(".code", { hasText: "<img src=x onerror=alert(1)><ESC>[2J<U+202E>" }).waitFor();
  await click(page, "Reject");
  await call;
  await page.getByRole("link", { name: "History" }).click();
  await page.locator("summary", { hasText: "<U+202E>" }).waitFor();
  assert.equal(await page.locator("img[src=x]").count(), 0);
  assert.doesNotMatch(await page.locator("body").textContent(), /\u202e/);
  assert.deepEqual(inbox.errors, []);
});

test("an unpaired browser sees nothing, and a link works once", async (t) => {
  const inbox = await Inbox.start(t, browser);
  inbox.bash("make secret-plan");
  const first = await inbox.open(inbox.link);
  await first.locator("article").waitFor();
  for (const link of [inbox.link, inbox.link.split("#")[0]]) {
    const page = await inbox.open(link);
    await page.getByText("This browser is not paired").waitFor();
    assert.doesNotMatch(await page.content(), /secret-plan/);
  }
  const device = JSON.parse(await inbox.home.sayso("web", "devices", "--json"));
  await inbox.home.sayso("web", "revoke", device.id);
  await first.getByText("This browser is not paired").waitFor();
});

test("a call and a session show what they changed, and can be undone", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const { home } = inbox;
  home.write("~/.config/sayso/config.toml", "checkpoints = true");
  home.setPolicy('allow = ["Bash", "Edit"]');
  home.write("notes.txt", "<b>mine</b>\n");
  await home.sayso("daemon", "stop");
  await home.sayso("exec", "--", "sh", "-c", "echo theirs > notes.txt");
  const page = await inbox.paired();
  await page.getByRole("link", { name: "History" }).click();
  await page.locator("summary", { hasText: "echo theirs" }).click();
  await page.locator(".line.removed", { hasText: "<b>mine</b>" }).waitFor();
  await page.getByRole("button", { name: "Undo" }).dblclick();
  await page.getByText("Took back the changes to 1 path:").waitFor();
  assert.equal(home.read("notes.txt"), "<b>mine</b>\n");
  await click(page, "Bring it back");
  await page.getByRole("button", { name: "Undo" }).waitFor();
  assert.equal(home.read("notes.txt"), "theirs\n");

  home.write("notes.txt", "later\n");
  await page.getByRole("link", { name: "Sessions" }).click();
  await page.getByText("What it changed").click();
  await page.locator(".line.added", { hasText: "theirs" }).waitFor();
  await click(page, "Undo");
  await page.getByText("These were changed later").waitFor();
  assert.equal(home.read("notes.txt"), "later\n");
});

test("no key or arrival decides by accident, and several can be answered together", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  // A key that is pressed in the very moment that a request is drawn.
  await page.evaluate(() => {
    const press = () => dispatchEvent(new KeyboardEvent("keydown", { key: "y" }));
    new MutationObserver(press).observe(document.getElementById("detail"), { childList: true });
  });
  const calls = [inbox.bash("make one")];
  await page.locator("article").waitFor();
  calls.push(inbox.bash("make two", { cwd: inbox.home.path, session_id: "t" }));
  await page.getByRole("checkbox", { name: "make two" }).waitFor();
  assert.equal(await page.locator(".code").textContent(), "make one");
  const approve = page.getByRole("button", { name: "Approve once" });
  await approve.click({ trial: true });
  await approve.press("Enter");
  for (const box of await page.getByRole("checkbox").all()) await box.check();
  await click(page, "Reject 2");
  for (const told of await Promise.all(calls)) assert.equal(told.permissionDecision, "deny");
});

test("a long diff and a long command can be read in full on a phone", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired({ viewport: { width: 375, height: 700 } });
  inbox.call("Write", { file_path: "a", content: `${"x\n".repeat(4999)}${"y".repeat(600)}\n` });
  await click(page, /Edit file a/);
  const last = page.locator(".line.added").nth(4999);
  await last.scrollIntoViewIfNeeded();
  const box = await last.locator(".text").boundingBox();
  assert.ok(box.x + box.width <= 375, `the line is wider than the screen: ${JSON.stringify(box)}`);
  assert.ok(box.height > 200, `the line is not wrapped: ${JSON.stringify(box)}`);
});
