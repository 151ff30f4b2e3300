// Runs the web inbox in a real browser: Chromium, or Firefox if SAYSO_BROWSER says so.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import { after } from "node:test";

// Playwright drives a stock Firefox through WebDriver BiDi. Later versions than this one need a command that
// Firefox 153 does not have.
import { firefox } from "playwright-bidi";
import { chromium } from "playwright-core";

import { Home, SAYSO } from "../support/home.js";

export const PHONE = { viewport: { width: 390, height: 664 }, hasTouch: true };

function find(...programs) {
  const script = programs.map((program) => `command -v ${program}`).join(" || ");
  return execFileSync("sh", ["-c", script]).toString().trim();
}

function launch() {
  const { SAYSO_BROWSER = "chromium", CHROMIUM, FIREFOX } = process.env;
  if (SAYSO_BROWSER === "chromium") return chromium.launch({ executablePath: CHROMIUM || find("chromium") });
  assert.equal(SAYSO_BROWSER, "firefox");
  return firefox.launch({ channel: "moz-firefox", executablePath: FIREFOX || find("firefox-esr", "firefox") });
}

const browser = await launch();
after(() => browser.close());

export function button(page, name) {
  return page.getByRole("button", { name });
}

/** Waits until the button is in sight and takes clicks, as a person would. */
export async function ready(page, name) {
  const target = button(page, name).first();
  await target.click({ trial: true });
  return target;
}

export async function click(page, name) {
  const target = await ready(page, name);
  await target.click();
}

/** Presses the key of a button, once that takes it. */
export async function press(page, name) {
  const target = await ready(page, name);
  await page.keyboard.press(await target.getAttribute("aria-keyshortcuts"));
}

export function go(page, name) {
  return page.getByRole("link", { name }).click();
}

/** A running `sayso web` with its real daemon. */
export class Inbox {
  /** What the pages logged as errors, which includes whatever the content security policy stopped. */
  errors = [];

  constructor(t, home, server, link) {
    this.t = t;
    this.home = home;
    this.server = server;
    this.link = link;
  }

  /** `prepare` gets the home before anything runs in it, and may give more arguments for `sayso web`. */
  static async start(t, prepare) {
    const home = await Home.create(t);
    const more = (await prepare?.(home)) ?? [];
    return Inbox.serve(t, home, "0", more);
  }

  static async serve(t, home, port, more = []) {
    const server = home.start([SAYSO, "web", "--no-open", "--port", port, ...more]);
    const link = await home.until("the link", () => server.said.match(/^(http.*)\n/m)?.[1]);
    return new Inbox(t, home, server, link);
  }

  get port() {
    return new URL(this.link).port;
  }

  async stop() {
    this.home.mayExit(this.server);
    this.server.kill();
    await once(this.server, "exit");
  }

  async newPage(options = {}) {
    const context = await browser.newContext(options);
    this.t.after(() => context.close());
    const page = await context.newPage();
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error") this.errors.push(message.text());
    });
    return page;
  }

  async open(link, options) {
    const page = await this.newPage(options);
    await page.goto(link);
    return page;
  }

  async newLink() {
    return (await this.home.sayso("web", "pair")).trim();
  }

  async paired(options) {
    const page = await this.open(await this.newLink(), options);
    await page.locator("main.online").waitFor();
    return page;
  }

  /** Makes a call through a hook, and resolves to what the agent is told. */
  async hook(args, fields) {
    const event = { hook_event_name: "PreToolUse", session_id: "s", cwd: this.home.project, ...fields };
    const hook = this.home.start([SAYSO, "hook", ...args], "pipe");
    this.home.mayExit(hook);
    let said = "";
    hook.stdout.on("data", (text) => {
      said += text;
    });
    hook.stdin.end(JSON.stringify(event));
    await once(hook, "close");
    return JSON.parse(said || "{}").hookSpecificOutput ?? {};
  }

  call(tool_name, tool_input, more) {
    return this.hook(["claude", "--wait"], { tool_name, tool_input, ...more });
  }

  bash(command, more) {
    return this.call("Bash", { command }, more);
  }

  /** A connection to the gate, for more calls than hooks could make in time. */
  door() {
    const socket = createConnection(this.home.file("~/.local/share/sayso/sayso.sock")).resume();
    this.t.after(() => socket.destroy());
    const send = (method, params) => socket.write(`${JSON.stringify({ id: 0, method, params })}\n`);
    send("initialize", { protocol_version: "1.10", capabilities: { sayso: {} } });
    const ask = (id, command, who = {}) => {
      const session = { agent: "test", session: "s", cwd: this.home.project, ...who };
      const display = [{ type: "shell", language: "bash", command }];
      const call = { kind: "shell", command };
      send("sayso/ask", { id, session, ask: { sender: "Bash", action: "run", description: command, call, display } });
    };
    return { ask, close: () => socket.destroy() };
  }

  /** Has these commands wait, with the ids r0, r1 and so on. */
  async hold(page, ...commands) {
    const door = this.door();
    for (const [index, command] of commands.entries()) {
      door.ask(`r${index}`, command);
      await page.locator("#groups li").nth(index).waitFor({ state: "attached" });
    }
    return door;
  }

  async waitingIds() {
    return (await this.home.list("pending")).map(({ id }) => id);
  }
}
