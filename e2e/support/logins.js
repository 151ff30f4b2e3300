import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { Home, SAYSO } from "./home.js";
import { guardedServer, Issuer, REVISIONS } from "./oauth.js";

/** A person with a browser, a server that needs a login, and the proxies between them. */
export class Scene {
  /** What the proxies wrote on standard error. */
  said = "";
  #clients = [];
  #pagesTaken = 0;

  static async create(t, revision = REVISIONS[0]) {
    const scene = new Scene();
    // Before the home is removed, so that nothing starts the daemon again.
    t.after(() => Promise.all(scene.#clients.map((client) => client.close())));
    scene.revision = revision;
    scene.home = await Home.create(t);
    scene.issuer = await Issuer.start(t);
    scene.server = await guardedServer(t, scene.issuer, revision);
    scene.home.setPolicy(`allow = ["mcp__docs__read", "mcp__docs__write"]`);
    scene.home.write("~/opened", "");
    scene.home.write("~/browser.sh", `printf '%s\\n' "$1" >> ~/opened`);
    scene.home.env.BROWSER = `sh ${scene.home.file("~/browser.sh")}`;
    return scene;
  }

  /** The official client, behind a new proxy. */
  async connect(flags = [], url = this.server.url) {
    const mode = this.revision === REVISIONS[0] ? "legacy" : { pin: this.revision };
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
    this.#clients.push(client);
    const args = ["mcp", "--name", "docs", "--url", url, ...flags];
    const { env, project } = this.home;
    const transport = new StdioClientTransport({ command: SAYSO, args, env, cwd: project, stderr: "pipe" });
    transport.stderr.on("data", (text) => (this.said += text));
    await client.connect(transport);
    return client;
  }

  /** Every address that the browser was started with. */
  get opened() {
    return this.home.read("~/opened").split("\n").filter(Boolean);
  }

  async nextPage() {
    const index = this.#pagesTaken++;
    return new URL(await this.home.until("the browser", () => this.opened[index]));
  }

  /** Where the authorisation server sends the browser back to. */
  async nextAnswer() {
    const response = await fetch(await this.nextPage(), { redirect: "manual" });
    return new URL(response.headers.get("location"));
  }

  /** Logs in on the next page, and gives the outcome of what was waiting for that. */
  async agreeTo(waiting) {
    const [outcome] = await Promise.all([waiting, this.nextAnswer().then(fetch)]);
    return outcome;
  }

  logIn(...flags) {
    return this.agreeTo(this.home.sayso("mcp", "--url", this.server.url, "--login", ...flags));
  }

  get folder() {
    return this.home.file("~/.local/share/sayso/mcp-logins");
  }

  get tokenFiles() {
    const names = fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : [];
    return names.filter((name) => !name.endsWith(".lock")).map((name) => join(this.folder, name));
  }

  /** No token or code is on standard error, or in any file but its own. */
  assertNothingLeaked() {
    const paths = fs.readdirSync(this.home.path, { recursive: true }).map((name) => join(this.home.path, name));
    const files = paths.filter((path) => fs.lstatSync(path).isFile() && !this.tokenFiles.includes(path));
    for (const secret of this.issuer.secrets) {
      assert.ok(!this.said.includes(secret), this.said);
      for (const file of files) assert.ok(!fs.readFileSync(file).includes(secret), file);
    }
  }
}

export async function use(client, name) {
  const result = await client.callTool({ name, arguments: {} });
  return result.content[0].text;
}
