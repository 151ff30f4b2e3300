import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:https";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { ServerError } from "@modelcontextprotocol/sdk/server/auth/errors.js";

import { Scene, use } from "../support/logins.js";
import { guardedServer, Issuer, REVISIONS } from "../support/oauth.js";
import { freePort } from "../support/port.js";

const permissions = (path) => fs.statSync(path).mode & 0o777;

for (const revision of REVISIONS) {
  test(`${revision}: a login through the browser, a refresh and a step up`, async (t) => {
    const scene = await Scene.create(t, revision);
    const client = await scene.agreeTo(scene.connect());
    assert.equal(await use(client, "read"), "did read");
    assert.equal(new URL(scene.opened[0]).searchParams.get("scope"), "read");

    scene.issuer.accessTokens.clear();
    assert.equal(await use(client, "read"), "did read");
    assert.equal(scene.issuer.refreshes.length, 1);

    assert.equal(await scene.agreeTo(use(client, "write")), "did write");
    assert.equal(new URL(scene.opened[1]).searchParams.get("scope"), "read write");
    assert.ok(scene.said.includes(scene.opened[1]), scene.said);

    assert.equal(await use(await scene.connect(), "write"), "did write");
    assert.equal(scene.opened.length, 2);
    assert.equal(permissions(scene.folder), 0o700);
    assert.deepEqual(scene.tokenFiles.map(permissions), [0o600]);
    scene.assertNothingLeaked();
  });
}

test("a login beforehand serves a proxy, until the person logs out", async (t) => {
  const scene = await Scene.create(t);
  assert.equal(await scene.logIn(), "Logged in.\n");
  const client = await scene.connect();
  assert.equal(await use(client, "read"), "did read");
  assert.equal(scene.opened.length, 1);

  assert.equal(await scene.home.sayso("mcp", "--url", scene.server.url, "--logout"), "Logged out.\n");
  assert.deepEqual(scene.tokenFiles, []);
  assert.equal(await scene.agreeTo(use(client, "read")), "did read");
});

test("several proxies share one login, and use each refresh token once", async (t) => {
  const scene = await Scene.create(t);
  const connecting = Promise.all([scene.connect(), scene.connect(), scene.connect()]);
  await scene.home.until("three refusals", () => scene.server.presented.length === 3);
  const clients = await scene.agreeTo(connecting);
  for (const round of [1, 2, 3]) {
    scene.issuer.accessTokens.clear();
    await Promise.all([...clients, ...clients].map((client) => use(client, "read")));
    assert.equal(scene.issuer.refreshes.length, round);
  }
  assert.equal(scene.opened.length, 1);
});

test("a token that has run out is refreshed before it is sent", async (t) => {
  const scene = await Scene.create(t);
  scene.issuer.lifetime = 0;
  await scene.logIn();
  const [first] = scene.issuer.accessTokens.keys();
  scene.issuer.lifetime = 3600;
  await scene.connect();
  assert.ok(!scene.server.presented.includes(`Bearer ${first}`));
  assert.equal(scene.issuer.refreshes.length, 1);
});

for (const forgotten of ["refreshTokens", "clients"]) {
  test(`the person logs in again when the issuer has dropped its ${forgotten}`, async (t) => {
    const scene = await Scene.create(t);
    await scene.logIn();
    scene.issuer.accessTokens.clear();
    scene.issuer[forgotten].clear();
    assert.equal(await use(await scene.agreeTo(scene.connect()), "read"), "did read");
    scene.assertNothingLeaked();
  });
}

test("an outage of the issuer loses no login, and its error shows no token", async (t) => {
  const scene = await Scene.create(t);
  const client = await scene.agreeTo(scene.connect());
  scene.issuer.accessTokens.clear();
  scene.issuer.onRefresh = (token) => Promise.reject(new ServerError(`cannot look up ${token} now`));
  await assert.rejects(use(client, "read"), /could not refresh.*cannot look up … now/);
  scene.issuer.onRefresh = () => {};
  assert.equal(await use(client, "read"), "did read");
});

test("a client that was registered by hand, with its secret in a variable", async (t) => {
  const scene = await Scene.create(t);
  delete scene.issuer.metadata.registration_endpoint;
  await assert.rejects(scene.connect(), /give it as --client-id/);

  const port = await freePort();
  const redirect = `http://127.0.0.1:${port}/callback`;
  scene.issuer.clients.set("mine", { client_id: "mine", client_secret: "walnut", redirect_uris: [redirect] });
  const flags = ["--client-id", "mine", "--client-secret-env", "SECRET", "--callback-port", `${port}`];
  flags.push("--issuer", scene.issuer.url);
  await assert.rejects(scene.home.sayso("mcp", "--url", scene.server.url, "--login", ...flags), /is not set/);
  scene.home.env.SECRET = "walnut";
  const client = await scene.agreeTo(scene.connect(flags));
  assert.equal(new URL(scene.opened[0]).searchParams.get("redirect_uri"), redirect);
  scene.issuer.accessTokens.clear();
  assert.equal(await use(client, "read"), "did read");
  assert.doesNotMatch(scene.home.read(scene.tokenFiles[0]), /walnut/);

  scene.issuer.accessTokens.clear();
  scene.server.metadata.authorization_servers = [(await Issuer.start(t)).url];
  await assert.rejects(scene.connect(flags), /names another authorisation server/);
});

test("a secret goes to no issuer but the person's, even at the first login", async (t) => {
  const scene = await Scene.create(t);
  scene.home.env.SECRET = "walnut";
  const flags = ["--client-id", "mine", "--client-secret-env", "SECRET", "--issuer", scene.issuer.url];
  const other = await Issuer.start(t);
  scene.server.metadata.authorization_servers = [other.url];
  await assert.rejects(scene.connect(flags), /another authorisation server than --issuer/);
  other.metadata.issuer = scene.issuer.url;
  await assert.rejects(scene.connect(flags), /mismatch/i);
  assert.deepEqual(scene.opened, []);
});

test("the time in the browser does not count against the server's", async (t) => {
  const scene = await Scene.create(t);
  const connecting = scene.connect(["--server-timeout", "2s"]);
  const answer = await scene.nextAnswer();
  await setTimeout(2500);
  await fetch(answer);
  assert.equal(await use(await connecting, "read"), "did read");
});

test("a server that asks for ever new scopes gets five logins a minute", async (t) => {
  const scene = await Scene.create(t);
  await scene.logIn();
  const client = await scene.connect();
  let refusals = 0;
  let wantsMore = false;
  scene.server.first = (request, response, next) => {
    if (!wantsMore || request.body?.method !== "ping") return next();
    wantsMore = false;
    response.status(403).set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="s${refusals++}"`).end();
  };
  while (refusals < 5) {
    wantsMore = true;
    await scene.agreeTo(client.ping());
  }
  wantsMore = true;
  await assert.rejects(client.ping(), /5 logins within a minute/);
  assert.equal(scene.opened.length, 6);
});

test("tokens go to no other server, and to no other issuer", async (t) => {
  const scene = await Scene.create(t);
  await scene.logIn();
  const other = await guardedServer(t, scene.issuer);
  await scene.agreeTo(scene.connect([], other.url));
  assert.equal(other.presented[0], undefined);

  const newIssuer = await Issuer.start(t);
  scene.server.metadata.authorization_servers = [newIssuer.url];
  scene.issuer.accessTokens.clear();
  scene.issuer.verifyAccessToken = (token) => newIssuer.verifyAccessToken(token);
  await scene.agreeTo(scene.connect());
  assert.deepEqual(newIssuer.refreshes, []);
});

test("a redirect takes no token to another server", async (t) => {
  const scene = await Scene.create(t);
  await scene.logIn();
  const other = await guardedServer(t, scene.issuer);
  scene.server.first = (_, response) => response.redirect(307, other.url);
  await assert.rejects(scene.connect());
  assert.deepEqual(other.presented.filter(Boolean), []);
});

test("the person's own Authorization header turns OAuth off", async (t) => {
  const scene = await Scene.create(t);
  await scene.logIn();
  scene.server.presented.length = 0;
  await assert.rejects(scene.connect(["--header", "authorization: Bearer mine"]), /401/);
  assert.deepEqual(scene.server.presented, ["Bearer mine"]);
});

test("an answer with the wrong state is turned away, and the right one still counts", async (t) => {
  const scene = await Scene.create(t);
  const connecting = scene.connect();
  const answer = await scene.nextAnswer();
  const wrong = new URL(answer);
  wrong.searchParams.set("state", "guessed");
  assert.equal((await fetch(wrong)).status, 400);
  assert.equal((await fetch(answer)).status, 200);
  assert.equal(await use(await connecting, "read"), "did read");
});

for (const [what, change, error] of [
  ["names another issuer", (query) => query.set("iss", "http://127.0.0.1/other"), /another issuer/],
  ["lacks the issuer that was promised", (query) => query.delete("iss"), /missing required issuer/],
  ["is a refusal", (query) => query.set("error", "access_denied"), /refused: access_denied/],
]) {
  test(`no code is traded if the answer ${what}`, async (t) => {
    const scene = await Scene.create(t);
    const refused = assert.rejects(scene.connect(), error);
    const answer = await scene.nextAnswer();
    change(answer.searchParams);
    await fetch(answer);
    await refused;
    assert.equal(scene.issuer.codes.size, 1);
    assert.deepEqual(scene.tokenFiles, []);
  });
}

for (const [what, whose, change, error] of [
  ["a page that is no web page", "issuer", { authorization_endpoint: "file:///nowhere" }, /not https/],
  ["no PKCE", "issuer", { code_challenge_methods_supported: undefined }, /PKCE/],
  ["another issuer's name", "issuer", { issuer: "http://127.0.0.1/other" }, /issuer mismatch/],
  ["another server's resource", "server", { resource: "http://127.0.0.1/other" }, /unusable/],
]) {
  test(`metadata with ${what} is refused before any registration`, async (t) => {
    const scene = await Scene.create(t);
    Object.assign(scene[whose].metadata, change);
    await assert.rejects(scene.connect(), error);
    assert.equal(scene.issuer.clients.size, 0);
  });
}

test("a login that nobody finishes fails the calls that waited for it, and holds up no other", async (t) => {
  const scene = await Scene.create(t);
  await scene.logIn();
  const client = await scene.connect(["--login-timeout", "2s"]);
  const failures = [1, 2].map(() => assert.rejects(use(client, "write"), /--login.*nobody finished the login/));
  await scene.nextPage();
  scene.issuer.accessTokens.clear();
  assert.equal(await use(client, "read"), "did read");
  await Promise.all(failures);
  assert.equal(scene.opened.length, 2);
});

for (const [status, challenge] of [
  [401, 'Bearer error="invalid_token", resource_metadata="/about"'],
  [403, 'Bearer error="insufficient_scope", scope="read"'],
  [403, "Bearer"],
]) {
  test(`a server that always says ${status} ${challenge} opens no browser`, async (t) => {
    const scene = await Scene.create(t);
    await scene.logIn();
    scene.server.first = (request, response, next) =>
      request.method === "POST" ? response.status(status).set("WWW-Authenticate", challenge).end() : next();
    await assert.rejects(scene.connect(), new RegExp(status));
    assert.equal(scene.opened.length, 1);
  });
}

test("a damaged file of tokens is an error that says what to do", async (t) => {
  const scene = await Scene.create(t);
  await scene.logIn();
  fs.truncateSync(scene.tokenFiles[0], 200);
  await assert.rejects(scene.connect(), /is damaged.*--logout/);
  assert.equal(await scene.home.sayso("mcp", "--url", scene.server.url, "--logout"), "Logged out.\n");
});

test("the server and its login are trusted by the certificate in [network]", async (t) => {
  const scene = await Scene.create(t);
  const { home } = scene;
  const selfSigned = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own -out cert -keyout key";
  const forThisMachine = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", `${selfSigned} ${forThisMachine}`.split(" "), { cwd: home.project, stdio: "ignore" });
  const paths = [];
  const https = createServer({ cert: home.read("cert"), key: home.read("key") }, (request, response) => {
    paths.push(request.url);
    response.writeHead(request.url === "/mcp" ? 401 : 404).end();
  });
  t.after(() => https.close().closeAllConnections());
  await once(https.listen(0, "127.0.0.1"), "listening");
  const url = `https://127.0.0.1:${https.address().port}/mcp`;

  await assert.rejects(scene.connect([], url), /certificate/);
  home.write("~/.config/sayso/config.toml", `network.ca_file = "${home.file("cert")}"`);
  await assert.rejects(scene.connect([], url), /401/);
  assert.ok(paths.includes("/.well-known/oauth-authorization-server"), paths.join());
});
