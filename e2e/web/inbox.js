import { execFileSync } from "node:child_process";
import { once } from "node:events";

import { chromium } from "playwright-core";

import { Home, SAYSO } from "../support/home.js";

export function launch() {
  const executablePath = process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath });
}

/** A running `sayso web` with its real daemon. */
export class Inbox {
  /** What the pages logged as errors, which includes whatever the content security policy stopped. */
  errors = [];

  constructor(t, browser, home, link) {
    this.t = t;
    this.browser = browser;
    this.home = home;
    this.link = link;
  }

  static async start(t, browser) {
    const home = await Home.create(t);
    const server = home.start([SAYSO, "web", "--no-open", "--port", "0"]);
    const link = await home.until("the link", () => server.said.match(/^(.*)\n/)?.[1]);
    return new Inbox(t, browser, home, link);
  }

  async open(link, options = {}) {
    const context = await this.browser.newContext(options);
    this.t.after(() => context.close());
    const page = await context.newPage();
    page.setDefaultTimeout(15_000);
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error") this.errors.push(message.text());
    });
    await page.goto(link);
    return page;
  }

  async paired(options) {
    const link = await this.home.sayso("web", "pair");
    const page = await this.open(link.trim(), options);
    await page.locator("#inbox:not(.offline)").waitFor();
    return page;
  }

  /** Makes a call through a hook, and resolves to what the agent is told. */
  async call(tool_name, tool_input, { agent = "claude", ...more } = {}) {
    const event = {
      hook_event_name: "PreToolUse",
      session_id: "s",
      cwd: this.home.project,
      tool_name,
      tool_input,
      ...more,
    };
    const hook = this.home.start([SAYSO, "hook", agent, "--wait"], "pipe");
    this.home.mayExit(hook);
    let said = "";
    hook.stdout.on("data", (text) => {
      said += text;
    });
    hook.stdin.end(JSON.stringify(event));
    await once(hook, "close");
    return JSON.parse(said || "{}").hookSpecificOutput ?? {};
  }

  bash(command, more) {
    return this.call("Bash", { command }, more);
  }
}
