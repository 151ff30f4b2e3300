import { randomUUID } from "node:crypto";
import { once } from "node:events";

import { toNodeHandler } from "@modelcontextprotocol/node";
import * as errors from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createOAuthMetadata, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer as EarlierServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";

const HOUR = 3600;

async function listen(t) {
  const app = createMcpExpressApp();
  const http = app.listen(0, "127.0.0.1");
  t.after(() => http.close().closeAllConnections());
  await once(http, "listening");
  return { app, origin: `http://127.0.0.1:${http.address().port}` };
}

/** An authorisation server on the official SDK, which checks PKCE and the client. Its person agrees to everything. */
export class Issuer {
  clients = new Map();
  codes = new Map();
  accessTokens = new Map();
  refreshTokens = new Map();
  /** All that must never be shown. */
  secrets = [];
  /** Each refresh token that was presented. */
  refreshes = [];
  lifetime = HOUR;
  /** Awaited in each refresh. */
  onRefresh = () => {};
  clientsStore = {
    getClient: (id) => this.clients.get(id),
    registerClient: (client) => this.clients.set(client.client_id, client).get(client.client_id),
  };

  static async start(t) {
    const { app, origin } = await listen(t);
    const issuer = new Issuer();
    const unlimited = { rateLimit: false };
    const options = { provider: issuer, issuerUrl: new URL(origin), tokenOptions: unlimited };
    issuer.metadata = { ...createOAuthMetadata(options), authorization_response_iss_parameter_supported: true };
    app.get("/.well-known/oauth-authorization-server", (_, response) => response.json(issuer.metadata));
    app.use(mcpAuthRouter(options));
    issuer.url = issuer.metadata.issuer;
    return issuer;
  }

  async authorize(_, asked, response) {
    const code = this.#secret();
    this.codes.set(code, asked);
    response.redirect(`${asked.redirectUri}?${new URLSearchParams({ code, state: asked.state, iss: this.url })}`);
  }

  async challengeForAuthorizationCode(_, code) {
    return this.codes.get(code).codeChallenge;
  }

  async exchangeAuthorizationCode(_, code, _verifier, _redirect, resource) {
    return this.#redeem(this.codes, code, resource);
  }

  async exchangeRefreshToken(_, token, _scopes, resource) {
    this.refreshes.push(token);
    await this.onRefresh(token);
    return this.#redeem(this.refreshTokens, token, resource);
  }

  async verifyAccessToken(token) {
    const grant = this.accessTokens.get(token);
    if (!grant) throw new errors.InvalidTokenError("unknown token");
    return { token, scopes: grant.scopes, resource: grant.resource, expiresAt: Date.now() / 1000 + HOUR };
  }

  /** A code or refresh token works once, and only for its own resource. */
  #redeem(grants, key, resource) {
    const grant = grants.get(key);
    if (!grants.delete(key)) throw new errors.InvalidGrantError(`${key} is used up`);
    if (!resource || resource.href !== grant.resource?.href) throw new errors.InvalidTargetError("wrong resource");
    const tokens = { access_token: this.#secret(), refresh_token: this.#secret() };
    this.accessTokens.set(tokens.access_token, grant);
    this.refreshTokens.set(tokens.refresh_token, grant);
    return { ...tokens, token_type: "Bearer", expires_in: this.lifetime, scope: grant.scopes.join(" ") };
  }

  #secret() {
    const secret = randomUUID();
    this.secrets.push(secret);
    return secret;
  }
}

function withTools(server) {
  for (const name of ["read", "write"]) {
    server.registerTool(name, {}, () => ({ content: [{ type: "text", text: `did ${name}` }] }));
  }
  return server;
}

const INFO = { name: "guarded", version: "1" };
const HANDLERS = {
  "2025-11-25": async (request, response) => {
    const transport = new StreamableHTTPServerTransport({});
    await withTools(new EarlierServer(INFO)).connect(transport);
    await transport.handleRequest(request, response, request.body);
  },
  "2026-07-28": (request, response) => {
    const handler = createMcpHandler(() => withTools(new McpServer(INFO)), { legacy: "reject" });
    return toNodeHandler(handler)(request, response, request.body);
  },
};
export const REVISIONS = Object.keys(HANDLERS);

/** An MCP server on which the tool `write` needs the scope `write`, and all else the scope `read`. */
export async function guardedServer(t, issuer, revision = REVISIONS[0]) {
  const { app, origin } = await listen(t);
  const url = `${origin}/mcp`;
  const metadata = { resource: url, authorization_servers: [issuer.url], scopes_supported: ["read"] };
  // `first` may answer in the server's place. `presented` has each request's Authorization header.
  const server = { url, metadata, presented: [], first: (_request, _response, next) => next() };
  // It is not in a well-known place, so only the challenge leads here.
  app.get("/about", (_, response) => response.json(metadata));
  const guard = (request, response, next) => {
    server.presented.push(request.headers.authorization);
    const requiredScopes = [request.body?.params?.name === "write" ? "write" : "read"];
    const options = { verifier: issuer, requiredScopes, resourceMetadataUrl: `${origin}/about`, expectedResource: url };
    server.first(request, response, () => requireBearerAuth(options)(request, response, next));
  };
  app.all("/mcp", guard, HANDLERS[revision]);
  return server;
}
