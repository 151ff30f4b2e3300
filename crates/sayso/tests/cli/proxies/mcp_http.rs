//! `sayso mcp --url`, in front of servers that give prepared replies. `e2e/clients` has real ones.

use serde_json::{Value, json};

use crate::support::http::{Server, reply};
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, column, string};

const PONG: &str = r#"{"jsonrpc":"2.0","id":"ping","result":{}}"#;

pub fn proxy_to(sandbox: &Sandbox, server: &Server) -> Peer {
    Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--url", &server.url, "--header", "X-Key: k"]))
}

pub fn json_reply(status: u16, body: &str) -> String {
    reply(status, "application/json", body)
}

pub fn with_header(reply: &str, header: &str) -> String {
    reply.replacen("\r\n", &format!("\r\n{header}\r\n"), 1)
}

fn redirect(status: u16, to: &str) -> String {
    with_header(&json_reply(status, ""), &format!("location: {to}"))
}

pub fn welcome(session: &str) -> String {
    let body = json!({ "id": "initialize", "result": { "protocolVersion": "2025-11-25" } });
    with_header(&json_reply(200, &body.to_string()), &format!("mcp-session-id: {session}"))
}

pub fn page_of(tools: &[Value]) -> String {
    json_reply(200, &json!({ "id": "tools/list", "result": { "tools": tools } }).to_string())
}

/// The schema of an argument that goes in a header too.
pub fn marked(argument_type: &str, header: &str) -> Value {
    json!({ "type": argument_type, "x-mcp-header": header })
}

fn tool_with(name: &str, properties: &Value) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object", "properties": properties } })
}

fn failure_of_ping(proxy: &mut Peer) -> String {
    string(&proxy.call("ping", json!({}))["error"]["message"]).to_owned()
}

#[test]
fn a_message_reaches_the_server_byte_for_byte() {
    let sandbox = Sandbox::new();
    let server = Server::start(vec![json_reply(200, &format!("[\n{PONG}\n]"))]);
    let mut proxy = proxy_to(&sandbox, &server);
    let line = r#"{"id":"ping", "method":"new/one","params":{"n":123456789012345678901234567890},"more":1.10}"#;
    proxy.send(line);
    assert_eq!(server.next().body, line);
    assert_eq!(proxy.response("ping")["result"], json!({}));
}

#[test]
fn an_error_in_the_body_of_a_refusal_is_the_response() {
    let sandbox = Sandbox::new();
    let error = json!({ "code": -32022, "message": "Unsupported", "data": { "supported": ["2025-11-25"] } });
    let refusal = json_reply(400, &json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string());
    let server = Server::start(vec![refusal, json_reply(502, r#"{"error":"down"}"#), json_reply(200, "<html>")]);
    let mut proxy = proxy_to(&sandbox, &server);
    assert_eq!(proxy.call("ping", json!({}))["error"], error);
    assert_contains(&failure_of_ping(&mut proxy), "status 502");
    assert_contains(&failure_of_ping(&mut proxy), "no JSON-RPC response");
}

#[test]
fn a_redirect_is_followed_only_within_the_origin() {
    let sandbox = Sandbox::new();
    let elsewhere = Server::start(vec![json_reply(200, PONG)]);
    let away = redirect(307, &format!("{}/mcp?key=secret", elsewhere.url));
    let replies = vec![redirect(307, "/a"), redirect(308, "/b"), json_reply(200, PONG), away, redirect(307, "/")];
    let server = Server::start(replies);
    let mut proxy = proxy_to(&sandbox, &server);
    assert_eq!(proxy.call("ping", json!({}))["result"], json!({}));
    let first = server.next();
    server.next();
    let last = server.next();
    assert_contains(&last.head, "post /b ");
    assert_contains(&last.head, "x-key: k");
    assert_eq!(last.body, first.body);
    assert_contains(&failure_of_ping(&mut proxy), &format!("another origin, {}/mcp. ", elsewhere.url));
    assert_contains(&failure_of_ping(&mut proxy), "more than 5 times");
}

#[test]
fn an_initialize_never_carries_an_earlier_session() {
    let sandbox = Sandbox::new();
    let server = Server::start(vec![welcome("old"), welcome("new"), json_reply(200, PONG)]);
    let mut proxy = proxy_to(&sandbox, &server);
    for _ in 0..2 {
        proxy.call("initialize", json!({}));
        assert!(!server.next().head.contains("mcp-session-id"));
    }
    proxy.call("ping", json!({}));
    assert_contains(&server.next().head, "mcp-session-id: new");
    proxy.close();
    assert_contains(&server.next().head, "delete / ");
}

#[test]
fn a_request_whose_stream_cannot_be_resumed_is_not_sent_again() {
    let sandbox = Sandbox::new();
    let broken = reply(200, "text/event-stream", "id: e1\nretry: 1\ndata:\n\n");
    let server = Server::start(vec![welcome("s"), broken, json_reply(404, "")]);
    let mut proxy = proxy_to(&sandbox, &server);
    proxy.call("initialize", json!({}));
    assert_contains(&failure_of_ping(&mut proxy), "may have been carried out");
    proxy.close();
    let heads: Vec<String> = (0..4).map(|_| server.next().head).collect();
    assert_contains(&heads[2], "last-event-id: e1");
    assert_contains(&heads[3], "delete / ");
}

#[test]
fn a_name_that_a_header_cannot_hold_is_encoded() {
    let sandbox = Sandbox::new();
    let server = Server::start(vec![json_reply(500, "")]);
    let mut proxy = proxy_to(&sandbox, &server);
    // The examples of the specification.
    let cases = [
        ("us-west1", "us-west1"),
        ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
        (" padded ", "=?base64?IHBhZGRlZCA=?="),
        ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
        ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
    ];
    for (name, header) in cases {
        proxy.call("prompts/get", json!({ "name": name }));
        assert_contains(&server.next().head, &format!("mcp-name: {header}\r\n").to_lowercase());
    }
}

#[test]
fn a_long_number_keeps_its_digits_in_a_header() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__db']");
    let tool = tool_with("query", &json!({ "row": marked("integer", "Row") }));
    let server = Server::start(vec![page_of(&[tool]), json_reply(500, "")]);
    let mut proxy = proxy_to(&sandbox, &server);
    proxy.call("tools/list", json!({}));
    server.next();
    let row = "123456789012345678901234567891";
    proxy.send(format!(r#"{{"id":1,"method":"tools/call","params":{{"name":"query","arguments":{{"row":{row}}}}}}}"#));
    assert_contains(&server.next().head, &format!("mcp-param-row: {row}\r\n"));
}

#[test]
fn a_tool_with_a_faulty_mark_is_not_listed_in_the_revision_that_has_marks() {
    let sandbox = Sandbox::new();
    let sound = marked("string", "A");
    let tools = [
        ("sound", json!({ "a": sound, "b": { "properties": { "c": marked("boolean", "C") } } })),
        ("nullable", json!({ "a": { "type": ["string", "null"], "x-mcp-header": "A" } })),
        ("only data", json!({ "x-mcp-header": { "type": "object", "default": sound } })),
        ("empty", json!({ "a": marked("string", "") })),
        ("no token", json!({ "a": marked("string", "A\r\nB") })),
        ("no text", json!({ "a": { "type": "string", "x-mcp-header": true } })),
        ("twice", json!({ "a": sound, "b": marked("string", "a") })),
        ("fraction", json!({ "a": marked("number", "A") })),
        ("in a list", json!({ "a": { "type": "array", "items": sound } })),
        ("in a choice", json!({ "a": { "anyOf": [sound] } })),
    ];
    let tools = tools.map(|(name, properties)| tool_with(name, &properties));
    let server = Server::start(vec![page_of(&tools)]);
    let mut proxy = proxy_to(&sandbox, &server);
    let page =
        proxy.call("tools/list", json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } }));
    assert_eq!(column(page["result"]["tools"].as_array().unwrap(), "name"), ["sound", "nullable", "only data"]);
    assert_eq!(proxy.call("tools/list", json!({}))["result"]["tools"], json!(tools));
}

#[test]
fn the_server_and_its_login_are_reached_through_the_configured_proxy() {
    let sandbox = Sandbox::new();
    let network_proxy = Server::start(vec![json_reply(502, "")]);
    sandbox.write("~/.config/sayso/config.toml", &format!("[network]\nproxy = '{}'", network_proxy.url));
    let mut proxy = Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--url", "https://calls.invalid/"]));
    proxy.call("ping", json!({}));
    assert_contains(&network_proxy.next().head, "connect calls.invalid:443 ");

    sandbox.fails(&["mcp", "--url", "https://login.invalid/", "--login"]);
    assert_contains(&network_proxy.next().head, "connect login.invalid:443 ");
}
