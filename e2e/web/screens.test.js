// History, grants and sessions.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Inbox, PHONE, button, click, go, ready } from "./harness.js";

test("one early call among 600 can be reached by filter and by paging", async (t) => {
  const inbox = await Inbox.start(t, (home) => home.setPolicy('allow = ["Bash(cargo test *)", "Bash(make *)"]'));
  const page = await inbox.paired();
  await go(page, "History");
  await page.getByText("No call matches.").waitFor();
  const rows = page.locator("button.row");
  const showsOnly = (count) => inbox.home.until(`${count} rows`, async () => (await rows.count()) === count);
  const door = inbox.door();
  door.ask("early", "cargo test -p billing && make '`x`'", { agent: "codex", cwd: inbox.home.path });
  await rows
    .filter({ hasText: "make '`x`'" })
    .filter({ hasText: /cargo test \*.*make \*/ })
    .waitFor();
  for (let number = 1; number < 600; number += 1) door.ask(`r${number}`, "cargo test -p billing", { agent: "claude" });
  await inbox.home.until("600 records", async () => (await inbox.home.list("stats"))[0].decisions === 600);
  for (let pages = 1; pages < 6; pages += 1) {
    await showsOnly(pages * 100);
    await page.getByText("Show older calls").click();
  }
  await rows.nth(599).getByText("codex").waitFor();

  await page.getByLabel("Agent").selectOption("codex");
  await showsOnly(1);
  await page.getByLabel("Result").selectOption("rejected");
  await showsOnly(0);
  await page.getByLabel("Result").selectOption("");
  await page.getByLabel("Agent").selectOption("");
  await showsOnly(100);
  await page.getByLabel("Project").selectOption(inbox.home.path);
  await showsOnly(1);
  await page.getByLabel("Search the history").fill("no such words");
  await showsOnly(0);
  await go(page, "Inbox");
  await page.getByText("Nothing is waiting").waitFor();
  await page.evaluate(() => history.back());
  assert.equal(await page.getByLabel("Search the history").inputValue(), "no such words");
});

test("sessions follow the shell, a mode can lapse, and a live one outlasts 100 newer ones", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired();
  const door = await inbox.hold(page, "make one");
  await go(page, "Sessions");
  await page.locator(".activity", { hasText: "waiting" }).waitFor();
  await click(page, "Change the mode");
  await click(page, "Afk");
  await page.getByLabel("How long").selectOption("For some hours");
  await click(page, "Set afk");
  await page.locator(".mode", { hasText: /afk.*59m left/ }).waitFor();
  await inbox.home.sayso("mode", "s", "yolo");
  await page.locator(".mode", { hasText: "yolo" }).waitFor();
  for (let number = 0; number < 120; number += 1) door.ask(`n${number}`, "ls", { session: `newer${number}` });
  await page.locator(".rows > li").nth(120).waitFor();
  assert.equal(await page.locator(".mode", { hasText: "yolo" }).count(), 1);
});

test("grants appear by themselves, and on a phone two projects' differ", async (t) => {
  const inbox = await Inbox.start(t);
  const page = await inbox.paired(PHONE);
  await go(page, "Grants");
  await page.getByText("There are none.").waitFor();
  const door = inbox.door();
  for (const name of ["shop", "blog"]) {
    const folder = `~/work/a-customer-with-a-long-name/and-its-many-sites/${name}`;
    inbox.home.write(`${folder}/.git/HEAD`, "ref: refs/heads/main\n");
    door.ask(name, "make test", { cwd: inbox.home.file(folder), session: name });
    await inbox.home.nextRequest();
    await inbox.home.sayso("approve", name, "--for", "project");
    const reach = page.locator(".reach-words", { hasText: name });
    assert.ok(await reach.evaluate((words) => words.getBoundingClientRect().right < innerWidth));
    assert.ok(await reach.evaluate((words) => words.scrollWidth <= words.clientWidth));
  }
});

test("a call and a session show what they changed, and can be undone", async (t) => {
  const inbox = await Inbox.start(t);
  const { home } = inbox;
  home.write("~/.config/sayso/config.toml", "checkpoints = true");
  home.setPolicy('allow = ["Bash", "Edit"]');
  home.write("notes.txt", "<b>mine</b>\n");
  await home.sayso("daemon", "stop");
  await home.sayso("exec", "--", "sh", "-c", "echo theirs > notes.txt");
  const page = await inbox.paired();
  await go(page, "History");
  await page.locator("button.row", { hasText: "echo theirs" }).click();
  await page.locator(".line.removed", { hasText: "<b>mine</b>" }).waitFor();
  await (await ready(page, "Undo")).dblclick();
  await page.getByText("Took back the changes to 1 path:").waitFor();
  assert.equal(home.read("notes.txt"), "<b>mine</b>\n");
  await click(page, "Bring it back");
  await button(page, "Undo").waitFor();
  assert.equal(home.read("notes.txt"), "theirs\n");

  home.write("notes.txt", "later\n");
  await go(page, "Sessions");
  await page.getByText("What it changed").click();
  await page.locator(".line.added", { hasText: "theirs" }).waitFor();
  await click(page, "Undo");
  await page.getByText("These were changed later").waitFor();
  assert.equal(home.read("notes.txt"), "later\n");
});

test("an undo takes back no more than was shown", async (t) => {
  const inbox = await Inbox.start(t);
  const { home } = inbox;
  home.write("~/.config/sayso/config.toml", "checkpoints = true");
  home.setPolicy('allow = ["Bash", "Edit"]');
  await home.sayso("daemon", "stop");
  async function write(name) {
    const call = { tool_name: "Write", tool_input: { file_path: home.file(name), content: name }, tool_use_id: name };
    await inbox.hook(["claude", "--wait"], call);
    home.write(name, name);
    await inbox.hook(["claude", "--wait"], { ...call, hook_event_name: "PostToolUse" });
  }
  await write("first.txt");
  const page = await inbox.paired();
  await go(page, "Sessions");
  await page.getByText("What it changed").click();
  await page.locator(".line.added", { hasText: "first.txt" }).waitFor();
  await write("second.txt");
  await click(page, "Undo");
  await page.getByRole("alert").getByText("nothing was undone").waitFor();
  assert.equal(home.read("second.txt"), "second.txt");
  await page.locator(".line.added", { hasText: "second.txt" }).waitFor();
  await click(page, "Undo");
  await page.getByText("Took back the changes to 2 paths:").waitFor();
});

test("a call with no checkpoint says how to get them", async (t) => {
  const inbox = await Inbox.start(t);
  await inbox.bash("ls");
  const page = await inbox.paired();
  await go(page, "History");
  await page.locator("button.row").click();
  await page.getByText("checkpoints = true").waitFor();
});
