import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { Model } from "../agents/model.js";
import { until } from "./until.js";

export const SAYSO = resolve(
  process.env.SAYSO_BIN || fileURLToPath(new URL("../../target/debug/sayso", import.meta.url)),
);

/** A person's new home folder, with one project and perhaps one agent that is set up to use a scripted model. */
export class Home {
  model = new Model();
  #root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "sayso-agents-")));
  #children = [];
  path = join(this.#root, "home");
  project = join(this.path, "project");
  env = { HOME: this.path, TMPDIR: join(this.#root, "tmp"), PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };

  /** It lasts as long as the test `t`. */
  static async create(t, agent) {
    const isOffline = Object.values(networkInterfaces())
      .flat()
      .every(({ internal }) => internal);
    assert.ok(isOffline || !agent, "these agents must not reach a network: start the tests with e2e/agents/run");
    const home = new Home();
    t.after(() => home.#remove());
    for (const folder of [home.project, home.env.TMPDIR]) fs.mkdirSync(folder, { recursive: true });
    const { env, files = {} } = agent?.settings(await home.model.listen()) ?? {};
    Object.assign(home.env, env);
    for (const [name, text] of Object.entries(files)) home.write(`~/${name}`, text);
    await home.#run("git", ["init", "--quiet"]);
    return home;
  }

  /** A name is in the project, unless it starts with `~/`. */
  file(name) {
    return resolve(this.project, name.replace(/^~(?=\/)/, this.path));
  }

  has(name) {
    return fs.existsSync(this.file(name));
  }

  read(name) {
    return fs.readFileSync(this.file(name), "utf8");
  }

  write(name, text) {
    fs.mkdirSync(dirname(this.file(name)), { recursive: true });
    fs.writeFileSync(this.file(name), text);
  }

  setPolicy(text) {
    this.write("~/.config/sayso/policy.toml", text);
  }

  /** Fails unless the command succeeds. */
  sayso(...args) {
    return this.#run(SAYSO, args);
  }

  async list(command) {
    const lines = (await this.sayso(command, "--json")).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** The audit log's results for the calls that mention `text`, as `result/approval_mode`. */
  async decisions(text) {
    const records = (await this.list("log")).filter(({ description }) => description.includes(text));
    return records.map((record) => `${record.result}/${record.approval_mode}`);
  }

  nextRequest() {
    return this.until("a request in `sayso pending`", async () => (await this.list("pending"))[0]);
  }

  /** Has the model make a call, does what the person does meanwhile, and gives what the model is told. */
  async attempt(call, meanwhile) {
    const step = this.model.call(call);
    await meanwhile?.();
    return this.until("the call's result", () => step.result);
  }

  /** Fails at once if an agent has exited meanwhile. */
  until(what, look) {
    return until(what, async () => {
      const exited = this.#children.find((child) => !isRunning(child) && !child.mayExit);
      return (await look()) || (exited && assert.fail(`the agent exited before ${what}:\n${exited.said}`));
    });
  }

  /** Starts a program in a process group of its own, so that all that it starts can be ended with it. */
  start([program, ...args], stdin = "ignore") {
    const options = { cwd: this.project, env: this.env, detached: true, stdio: [stdin, "pipe", "pipe"] };
    const child = Object.assign(spawn(program, args, options), { said: "" });
    for (const output of stdin === "ignore" ? [child.stdout, child.stderr] : [child.stderr]) {
      output.on("data", (text) => (child.said += text));
    }
    this.#children.push(child);
    return child;
  }

  /** This child's exit is no reason for `until` to fail. */
  mayExit(child) {
    child.mayExit = true;
  }

  async succeeds(child) {
    await until("the agent to exit", () => !isRunning(child));
    assert.equal(child.exitCode, 0, child.said);
  }

  async #run(program, args) {
    const running = promisify(execFile)(program, args, { cwd: this.project, env: this.env, timeout: 30_000 });
    return (await running.catch((error) => assert.fail(`${error.message}${error.stdout}`))).stdout;
  }

  async #remove() {
    try {
      // Agents first, since a hook that is waiting would start the daemon again.
      await Promise.all(this.#children.map(end));
      await this.sayso("daemon", "stop");
    } finally {
      this.model.close();
      fs.rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}

const isRunning = (child) => child.exitCode === null && child.signalCode === null;

async function end(child) {
  if (!isRunning(child)) return;
  const exited = once(child, "exit");
  // A proxy passes this on to its agent, which may be in another group.
  process.kill(-child.pid, "SIGTERM");
  const impatience = setTimeout(() => process.kill(-child.pid, "SIGKILL"), 5000);
  await exited;
  clearTimeout(impatience);
}
