import assert from "node:assert/strict";
import { createConnection } from "node:net";
import { after, test } from "node:test";

import { Inbox, launch } from "./inbox.js";

const browser = await launch();
after(() => browser.close());

test("a 10 MB Write arrives, and says that only a part is shown", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const call = inbox.call("Write", { file_path: "a", content: "some text\n".repeat(1_000_000) });
  await page.getByText(/Only the first [\d,]+ lines are shown/).waitFor();
  await page.getByRole("button", { name: "Approve once" }).click();
  assert.equal((await call).permissionDecision, "allow");
  assert.deepEqual(inbox.errors, []);
});

test("the rest of a long diff can be fetched", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  inbox.call("Write", { file_path: "a", content: `${"x\n".repeat(15_000)}the end\n` });
  await page.locator(".partial button").click();
  await page.locator(".partial").waitFor({ state: "detached" });
  assert.equal(await page.locator(".line.added").count(), 15_001);
  assert.equal(await page.locator(".line.added .text").last().textContent(), "the end");
});

test("a crowd is listed a page at a time", async (t) => {
  const inbox = await Inbox.start(t, browser);
  const page = await inbox.paired();
  const asker = createConnection(`${inbox.home.path}/.local/share/sayso/sayso.sock`).resume();
  t.after(() => asker.destroy());
  const send = (method, params) => asker.write(`${JSON.stringify({ id: 1, method, params })}\n`);
  send("initialize", { protocol_version: "1.10", capabilities: { sayso: {} } });
  const session = { agent: "test", session: "s", cwd: inbox.home.project };
  for (let number = 0; number < 1200; number += 1) {
    send("sayso/ask", { id: `r${number}`, session, ask: { sender: "Mailer", action: "mail", description: "Send" } });
  }
  const more = page.locator("#unlisted", { hasText: "200 more are waiting" });
  await more.waitFor();
  assert.equal(await page.title(), "(1200) Sayso");
  await more.click();
  assert.equal(await page.locator("#groups li").count(), 1200);
  asker.destroy();
  await page.locator("#empty").waitFor();
});
