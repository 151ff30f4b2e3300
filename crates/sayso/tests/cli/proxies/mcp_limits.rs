//! `sayso mcp` in front of servers that would take its memory, its time or the person's secret.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::mcp::listed;
use super::mcp_http::{json_reply, marked, page_of, proxy_to, welcome, with_header};
use crate::support::http::{Received, Server, read_request, reply};
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, eventually, string};

/// A server that says nothing by itself, and its proxy.
struct Silent {
    listener: TcpListener,
    proxy: Peer,
}

impl Silent {
    fn start(sandbox: &Sandbox, time_limit: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy =
            Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--url", &url, "--server-timeout", time_limit]));
        Self { listener, proxy }
    }

    fn accept(&self) -> (TcpStream, Received) {
        let (stream, _) = eventually(|| self.listener.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let request = read_request(&stream);
        (stream, request)
    }

    fn answer(&self, reply: &str) -> Received {
        let (mut stream, request) = self.accept();
        stream.write_all(reply.as_bytes()).unwrap();
        request
    }
}

#[test]
fn a_tool_gets_only_so_many_headers_and_none_for_a_long_path() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__db']");
    let long_key = "k".repeat(1000);
    let mut properties = Map::new();
    let mut arguments = Map::new();
    properties.insert(long_key.clone(), json!({ "properties": { "a": marked("integer", "long") } }));
    arguments.insert(long_key, json!({ "a": 1 }));
    for number in 0..100 {
        properties.insert(format!("p{number}"), marked("integer", &format!("p{number}")));
        arguments.insert(format!("p{number}"), json!(1));
    }
    let tool = json!({ "name": "query", "inputSchema": { "properties": properties } });
    let server = Server::start(vec![page_of(&[tool]), json_reply(500, "")]);
    let mut proxy = proxy_to(&sandbox, &server);
    proxy.call("tools/list", json!({}));
    server.next();
    proxy.call("tools/call", json!({ "name": "query", "arguments": arguments }));
    let head = server.next().head;
    assert_eq!(head.matches("mcp-param-p").count(), 32);
    assert!(!head.contains("mcp-param-long"));
}

#[test]
fn tools_that_nobody_asked_for_or_that_are_too_many_are_not_kept() {
    let sandbox = Sandbox::new();
    let mut proxy = listed(&sandbox, "Reads");
    proxy.reply(&"sayso-tools-1".into(), json!({ "tools": [{ "name": "unasked" }] }));
    proxy.begin("tools/call", json!({ "name": "unasked" }));
    assert_eq!(proxy.next_message()["method"], "tools/list");

    let mut proxy = listed(&sandbox, "Reads");
    let tools: Vec<Value> = (1..=10_000).map(|number| json!({ "name": format!("t{number}") })).collect();
    proxy.begin("tools/list", json!({}));
    proxy.next_message();
    proxy.reply(&"tools/list".into(), json!({ "tools": tools }));
    proxy.next_message();
    proxy.begin("tools/call", json!({ "name": "t10000" }));
    assert_eq!(proxy.next_message()["method"], "tools/list");
}

#[test]
fn a_secret_needs_its_issuer() {
    let flags = ["mcp", "--url", "http://127.0.0.1:1/", "--logout", "--client-id", "a", "--client-secret-env", "HOME"];
    assert_contains(&Sandbox::new().fails(&flags), "--issuer");
}

#[test]
fn each_step_of_a_handshake_has_a_time_limit() {
    let sandbox = Sandbox::new();
    let mut server = Silent::start(&sandbox, "1s");
    server.proxy.begin("initialize", json!({}));
    let _unanswered = server.accept();
    assert_contains(string(&server.proxy.response("initialize")["error"]["message"]), "within 1s");

    server.proxy.begin("initialize", json!({}));
    server.answer(&welcome("s"));
    server.proxy.response("initialize");
    server.proxy.begin("ping", json!({}));
    server.answer(&json_reply(404, ""));
    assert_contains(string(&server.proxy.response("ping")["error"]["message"]), "within 1s");

    let mut server = Silent::start(&sandbox, "1s");
    server.proxy.send(json!({ "method": "notifications/initialized" }));
    let _unanswered = server.accept();
    server.proxy.begin("ping", json!({}));
    // The stream that is listened to opens at the same moment.
    assert!([server.accept(), server.accept()].iter().any(|(_, request)| request.body.contains("ping")));
}

#[test]
fn a_ping_within_the_handshake_is_answered_in_its_session() {
    let sandbox = Sandbox::new();
    let mut server = Silent::start(&sandbox, "1h");
    server.proxy.begin("initialize", json!({}));
    server.proxy.begin("resources/list", json!({}));
    let (mut stream, _) = server.accept();
    let ping = reply(200, "text/event-stream", "data: {\"id\":7,\"method\":\"ping\"}\n\n");
    stream.write_all(with_header(&ping, "mcp-session-id: s").as_bytes()).unwrap();
    assert_eq!(server.proxy.next_message()["method"], "ping");
    server.proxy.reply(&7.into(), json!({}));
    let pong = server.answer(&json_reply(202, ""));
    assert_contains(&pong.body, r#""id":7"#);
    assert_contains(&pong.head, "mcp-session-id: s");
}

#[test]
fn responses_that_the_server_does_not_take_are_given_up_before_more_are_sent() {
    let sandbox = Sandbox::new();
    let mut server = Silent::start(&sandbox, "2s");
    let start = Instant::now();
    for id in 0..33 {
        server.proxy.reply(&id.into(), json!({}));
    }
    let _unanswered: Vec<_> = (0..33).map(|_| server.accept()).collect();
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_refused_response_leads_to_no_login() {
    let sandbox = Sandbox::new();
    let challenge = r#"www-authenticate: Bearer error="insufficient_scope", scope="more""#;
    let server = Server::start(vec![with_header(&json_reply(403, ""), challenge)]);
    let mut proxy = proxy_to(&sandbox, &server);
    proxy.send(json!({ "method": "notifications/initialized" }));
    proxy.reply(&1.into(), json!({}));
    proxy.close();
    // A login begins by taking its turn there.
    assert!(!sandbox.store().with_file_name("mcp-logins").exists());
    assert_contains(&server.next().head, "post / ");
}
