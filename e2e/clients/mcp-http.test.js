// The MCP proxy between the official client and servers on the official SDK, in both revisions.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

import { Home, SAYSO } from "../support/home.js";

const said = (text) => ({ content: [{ type: "text", text }] });
const textOf = (result) => result.content[0].text;

async function serve(t, handle) {
  const http = createServer(handle).listen(0, "127.0.0.1");
  t.after(() => http.close().closeAllConnections());
  await once(http, "listening");
  return `http://127.0.0.1:${http.address().port}/mcp`;
}

/** The client takes the latest revision that the server has. It is closed before its home is removed. */
async function withClient(home, url, use) {
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } };
  const client = new Client({ name: "test", version: "1" }, options);
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { sure: true } }));
  const args = ["mcp", "--name", "s", "--url", url];
  await client.connect(new StdioClientTransport({ command: SAYSO, args, env: home.env, cwd: home.project }));
  await use(client).finally(() => client.close());
}

async function allowingHome(t) {
  const home = await Home.create(t);
  home.setPolicy(`allow = ["mcp__s"]\ndeny = ["mcp__s__drop"]`);
  return home;
}

/** `events` hears when the tool `hang` has begun, and when it is cancelled. */
function mcpServer(events) {
  const server = new McpServer({ name: "s", version: "1" });
  server.registerTool("drop", {}, () => said("dropped"));
  server.registerTool("hang", {}, async ({ mcpReq }) => {
    events.emit("begun");
    await once(mcpReq.signal, "abort");
    events.emit("cancelled");
    return said("too late");
  });
  server.registerTool("poll", {}, ({ http }) => {
    http.closeSSE();
    return said("resumed");
  });
  server.registerTool("deploy", { inputSchema: z.object({ to: z.string() }) }, ({ to }, { mcpReq }) => {
    if (acceptedContent(mcpReq.inputResponses, "confirm")?.sure) return said(`deployed to ${to}`);
    const confirm = inputRequired.elicit({ message: "Sure?", requestedSchema: z.object({ sure: z.boolean() }) });
    return inputRequired({ inputRequests: { confirm } });
  });
  return server;
}

function forecaster() {
  const server = new McpServer({ name: "s", version: "1" });
  const place = z.object({ city: z.string().meta({ "x-mcp-header": "City" }) });
  const inputSchema = z.object({ place, days: z.int().meta({ "x-mcp-header": "Days" }) });
  server.registerTool("météo", { inputSchema }, ({ place }) => said(place.city));
  return server;
}

/** Lets a stream be resumed. An event's id is its index. */
function eventStore() {
  const stored = [];
  return {
    storeEvent: async (stream, message) => String(stored.push({ stream, message }) - 1),
    async replayEventsAfter(last, { send }) {
      const { stream } = stored[last];
      for (const [at, event] of stored.entries()) {
        if (at > Number(last) && event.stream === stream) await send(String(at), event.message);
      }
      return stream;
    },
  };
}

function serveSessions(t, events, sessions = new Map()) {
  return serve(t, async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response);
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      eventStore: eventStore(),
      retryInterval: 10,
    });
    await mcpServer(events).connect(transport);
    return transport.handleRequest(request, response);
  });
}

function serveStateless(t, events, build = mcpServer) {
  return serve(t, toNodeHandler(createMcpHandler(() => build(events), { legacy: "reject" })));
}

for (const [revision, start] of [
  ["2025-11-25", serveSessions],
  ["2026-07-28", serveStateless],
]) {
  test(`${revision} is agreed on, and a denied tool is not listed`, async (t) => {
    await withClient(await allowingHome(t), await start(t), async (client) => {
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      const { tools } = await client.listTools();
      assert.deepEqual(
        tools.map(({ name }) => name),
        ["hang", "poll", "deploy"],
      );
    });
  });

  test(`in ${revision}, cancelling reaches the tool`, async (t) => {
    const events = new EventEmitter();
    await withClient(await allowingHome(t), await start(t, events), async (client) => {
      const controller = new AbortController();
      const called = assert.rejects(client.callTool({ name: "hang" }, { signal: controller.signal }));
      await once(events, "begun");
      const cancelled = once(events, "cancelled");
      controller.abort();
      await Promise.all([called, cancelled]);
    });
  });

  test(`in ${revision}, a tool that needs input is approved once`, async (t) => {
    const home = await Home.create(t);
    await withClient(home, await start(t), async (client) => {
      const called = client.callTool({ name: "deploy", arguments: { to: "test" } });
      await home.sayso("approve", (await home.nextRequest()).id);
      assert.equal(textOf(await called), "deployed to test");
      assert.equal((await home.list("log")).length, 1);
    });
  });
}

test("marked arguments and the name go as headers, which the server checks", async (t) => {
  const url = await serveStateless(t, undefined, forecaster);
  await withClient(await allowingHome(t), url, async (client) => {
    const result = await client.callTool({ name: "météo", arguments: { place: { city: " 東京\n" }, days: 3 } });
    assert.equal(textOf(result), " 東京\n");
  });
});

test("a stream that the server closes is resumed", async (t) => {
  await withClient(await allowingHome(t), await serveSessions(t), async (client) => {
    assert.equal(textOf(await client.callTool({ name: "poll" })), "resumed");
  });
});

test("requests that find their session ended share one new session", async (t) => {
  const sessions = new Map();
  await withClient(await allowingHome(t), await serveSessions(t, undefined, sessions), async (client) => {
    await client.ping();
    sessions.clear();
    await Promise.all([client.ping(), client.ping(), client.listTools()]);
    assert.equal(sessions.size, 1);
  });
});
