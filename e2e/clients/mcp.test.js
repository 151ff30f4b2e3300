import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

import { Home, SAYSO } from "../support/home.js";

const FILESYSTEM = fileURLToPath(new URL("../node_modules/.bin/mcp-server-filesystem", import.meta.url));

/** Closed before its home is removed, so that nothing starts the daemon again. */
async function withClient(home, args, use) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: SAYSO, args, env: home.env, cwd: home.project }));
  await use(client).finally(() => client.close());
}

test("the official client reaches the filesystem server only through the gate", async (t) => {
  const home = await Home.create(t);
  home.setPolicy(`trust_read_only = ["files"]\ndeny = ["mcp__files__write_file(path:*.lock)"]`);
  await withClient(home, ["mcp", "--name", "files", "--", FILESYSTEM, home.project], async (client) => {
    const write = (name, options) =>
      client.callTool({ name: "write_file", arguments: { path: home.file(name), content: "hi" } }, undefined, options);

    let progressed = false;
    const approved = write("a", { onprogress: () => (progressed = true) });
    const request = await home.nextRequest();
    assert.match(request.description, /mcp__files__write_file.*"content":"hi"/);
    const listing = await client.callTool({ name: "list_directory", arguments: { path: home.project } });
    assert.match(listing.content[0].text, /\.git/);
    await home.until("progress", () => progressed);
    await home.sayso("approve", request.id);
    assert.equal((await approved).isError, undefined);
    assert.equal(home.read("a"), "hi");

    const rejected = write("b");
    await home.sayso("reject", (await home.nextRequest()).id, "-m", "not there");
    assert.match((await rejected).content[0].text, /not there/);
    assert.equal((await write("c.lock")).isError, true);

    const controller = new AbortController();
    const cancelled = assert.rejects(write("d", { signal: controller.signal }));
    await home.nextRequest();
    controller.abort();
    await cancelled;
    await home.until("the withdrawal", async () => (await home.list("pending")).length === 0);
    assert.deepEqual(
      ["b", "c.lock", "d"].filter((name) => home.has(name)),
      [],
    );
  });
});

async function httpServer(t, enableJsonResponse) {
  const server = new McpServer({ name: "echo", version: "1" });
  server.registerTool("ping", { inputSchema: { text: z.string() } }, ({ text }, { requestInfo }) => ({
    content: [{ type: "text", text: `${text} ${requestInfo.headers["x-team"]}` }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse });
  await server.connect(transport);
  const http = createServer((request, response) => transport.handleRequest(request, response)).listen(0, "127.0.0.1");
  t.after(() => http.close().closeAllConnections());
  await once(http, "listening");
  return `http://127.0.0.1:${http.address().port}/mcp`;
}

for (const [replies, isJson] of [
  ["streams", false],
  ["plain JSON", true],
]) {
  test(`a streamable HTTP server that replies in ${replies}`, async (t) => {
    const home = await Home.create(t);
    const url = await httpServer(t, isJson);
    await withClient(home, ["mcp", "--name", "echo", "--url", url, "--header", "X-Team: a"], async (client) => {
      const called = client.callTool({ name: "ping", arguments: { text: "hi" } });
      await home.sayso("approve", (await home.nextRequest()).id);
      assert.equal((await called).content[0].text, "hi a");
    });
  });
}

test("the built-in agent uses MCP servers, and goes on without one that fails", async (t) => {
  const home = await Home.create(t);
  const url = await httpServer(t, false);
  const call = (name, input) => `tool_call: ${JSON.stringify({ id: name, name, arguments: JSON.stringify(input) })}`;
  const script = [
    call("ping", { text: "hi" }),
    call("write_file", { path: home.file("a"), content: "hi" }),
    "text: done",
  ];
  home.write("~/script.json", JSON.stringify(script));
  const providers = { p: { type: "_scripted_echo", env: { KIMI_SCRIPTED_ECHO_SCRIPTS: home.file("~/script.json") } } };
  const config = { default_model: "m", providers, models: { m: { provider: "p", model: "scripted" } } };
  const files = { command: FILESYSTEM, args: [home.project] };
  const mcpServers = { broken: { command: "false" }, echo: { url, headers: { "X-Team": "a" } }, files };
  const flags = ["--wire", "--config", JSON.stringify(config), "--mcp-config", JSON.stringify({ mcpServers })];
  const agent = home.start([SAYSO, ...flags], "pipe");
  const send = (message) => agent.stdin.write(`${JSON.stringify(message)}\n`);

  send({ id: "turn", method: "prompt", params: { user_input: "go" } });
  const payloads = [];
  for await (const line of createInterface(agent.stdout)) {
    const { id, method, params } = JSON.parse(line);
    if (id === "turn") break;
    payloads.push(params.payload);
    if (method === "request") send({ id, result: { request_id: id, response: "approve" } });
  }
  const each = (field) => payloads.map((payload) => payload[field]).filter(Boolean);
  assert.deepEqual(
    each("mcp_status")[1].servers.map(({ status }) => status),
    ["failed", "connected", "connected"],
  );
  assert.deepEqual(each("action"), ["mcp:ping", "mcp:write_file"]);
  assert.deepEqual(each("return_value")[0].output, [{ type: "text", text: "hi a" }]);
  assert.equal(home.read("a"), "hi");
});
