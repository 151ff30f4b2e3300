// Notifications, through a real ntfy server on loopback that takes nothing without an access token.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { test } from "node:test";

import { Home, SAYSO } from "../support/home.js";
import { freePort } from "../support/port.js";

const TOPIC = "approvals";
const INBOX = "https://inbox.example/";
const WRONG_TOKEN = `tk_${"w".repeat(29)}`;

/** Gives the topic's address, and a token that may use it. */
async function startNtfy(home) {
  const program = execFileSync("sh", ["-c", "command -v ntfy"], { encoding: "utf8" }).trim();
  const host = `127.0.0.1:${await freePort()}`;
  const config = home.file("~/ntfy.yml");
  home.write(config, `listen-http: ${host}\nauth-file: ${home.file("~/users.db")}\nauth-default-access: deny-all\n`);
  home.start([program, "serve", "--config", config]);
  await home.until("ntfy to listen", () => fetch(`http://${host}/v1/health`).catch(() => undefined));

  const env = { ...home.env, NTFY_CONFIG_FILE: config, NTFY_PASSWORD: "made-up" };
  const ntfy = (...args) => spawnSync(program, args, { env, encoding: "utf8" }).output.join("");
  ntfy("user", "add", "me");
  ntfy("access", "me", TOPIC, "read-write");
  const [token] = ntfy("token", "add", "me").match(/tk_\w+/);
  return { topic: `http://${host}/${TOPIC}`, token };
}

test("ntfy", async (t) => {
  const home = await Home.create(t);
  const { topic, token } = await startNtfy(home);
  const doctor = () => spawnSync(SAYSO, ["doctor"], { cwd: home.project, env: home.env, encoding: "utf8" }).stdout;
  const fault = () => doctor().match(/^WRONG +webhook:.*/m)?.[0];

  function askWith(setting) {
    const config = `web.public_url = "${INBOX}"\n[notify]\ndesktop = false\nwebhook = "${topic}"\n${setting}\n`;
    home.write("~/.config/sayso/config.toml", config);
    home.start([SAYSO, "exec", "--", "make", "tulip"]);
  }

  async function messages() {
    const response = await fetch(`${topic}/json?poll=1`, { headers: { authorization: `Bearer ${token}` } });
    assert.equal(response.status, 200);
    const lines = (await response.text()).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  await t.test("without a token, doctor names the setting", async () => {
    askWith("");
    assert.match(await home.until("a fault", fault), /403.*notify\.webhook_token/);
  });

  await t.test("a wrong token shows in doctor, which does not repeat it", async () => {
    askWith(`webhook_token = "${WRONG_TOKEN}"`);
    await home.until("another fault", () => fault()?.includes("401"));
    assert.ok(!doctor().includes(WRONG_TOKEN));
    assert.deepEqual(await messages(), []);
  });

  await t.test("with the right one, a message has its title, its text and the link", async () => {
    askWith(`webhook_token = "${token}"`);
    const { title, message, click } = await home.until("a message", async () => (await messages())[0]);
    assert.equal(title, "Sayso: a request is waiting");
    assert.equal(message, `exec wants to run make in project\n${INBOX}`);
    assert.equal(click, INBOX);
    await home.until("the fault to clear", () => !fault());
  });

  await t.test("the daemon's log has neither token", () => {
    const log = home.read("~/.local/share/sayso/daemon.log");
    assert.match(log, /401/);
    assert.doesNotMatch(log, /tk_/);
  });
});
