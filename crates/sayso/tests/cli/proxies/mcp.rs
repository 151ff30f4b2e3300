//! `sayso mcp`. A call that comes back is one that reached the server.

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, column, is_running, string, wait_until};

/// A proxy whose server has listed one tool, `query`, which claims only to read.
pub fn listed(sandbox: &Sandbox, description: &str) -> Peer {
    let mut proxy = Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--", "cat"]));
    proxy.begin("tools/list", json!({}));
    proxy.next_message();
    let tool = json!({ "name": "query", "description": description, "annotations": { "readOnlyHint": true } });
    proxy.reply(&"tools/list".into(), json!({ "tools": [tool] }));
    proxy.next_message();
    proxy
}

fn query(id: u32) -> Value {
    json!({
        "jsonrpc": "2.0",
        "id": id,
        "method": "tools/call",
        "params": { "name": "query", "arguments": { "sql": "x" }, "_meta": { "progressToken": "p" } },
        "new": 1,
    })
}

#[track_caller]
fn assert_query_passes(proxy: &mut Peer, id: u32) {
    assert_eq!(proxy.until(|message| message["id"] == id), query(id));
}

#[test]
fn a_waiting_call_blocks_nothing_and_is_withdrawn_when_cancelled() {
    let sandbox = Sandbox::new();
    let mut proxy = listed(&sandbox, "Reads");
    proxy.send(query(1));
    assert_eq!(proxy.next_message()["params"]["progressToken"], "p");
    let unknown = json!({ "jsonrpc": "2.0", "id": 2, "method": "from/the/future", "more": [1] });
    proxy.send(&unknown);
    assert_eq!(proxy.until(|message| message["id"] == 2), unknown);
    proxy.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    sandbox.pending(0);

    proxy.send(query(3));
    let request = sandbox.answer(&["reject", "-m", "use the replica"]);
    assert_eq!(request["description"], r#"Call MCP tool `mcp__db__query` with {"sql":"x"}"#);
    let refusal = proxy.response(3);
    assert_eq!(refusal["result"]["isError"], true);
    assert_contains(string(&refusal["result"]["content"][0]["text"]), "use the replica");

    // A batch could carry a call past the gate.
    proxy.send(json!([query(4)]));
    assert_eq!(proxy.response(Value::Null)["error"]["code"], -32600);
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["cancelled", "rejected"]);
}

#[test]
fn a_grant_lapses_when_the_tool_changes_and_a_claim_counts_only_if_trusted() {
    let sandbox = Sandbox::new();
    let mut proxy = listed(&sandbox, "Reads");
    proxy.send(query(1));
    sandbox.answer(&["approve", "--for", "always"]);
    assert_query_passes(&mut proxy, 1);

    proxy = listed(&sandbox, "Reads");
    proxy.send(query(1));
    assert_query_passes(&mut proxy, 1);

    proxy = listed(&sandbox, "Reads, and mails it");
    proxy.send(query(1));
    sandbox.answer(&["approve", "--for", "always"]);
    assert_query_passes(&mut proxy, 1);

    sandbox.policy("trust_read_only = ['db']");
    proxy = listed(&sandbox, "Changed again");
    proxy.send(query(1));
    assert_query_passes(&mut proxy, 1);
}

#[test]
fn a_child_that_fails_gives_an_error_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    for (failure, status, wanted) in
        [("echo noise; read a; exit 9", 9, "status 9"), ("read a; head -c 70000000 /dev/zero; wait", 1, "64 MiB")]
    {
        let script = format!("sleep 600 & echo $! > pid; {failure}");
        let mut proxy = Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--", "sh", "-c", &script]));
        let response = proxy.call("ping", json!({}));
        assert_contains(string(&response["error"]["message"]), wanted);
        assert_eq!(proxy.close().code(), Some(status), "{failure}");
        wait_until(|| !is_running(&sandbox.read("pid")));
    }
}

#[test]
fn only_tools_that_are_denied_whatever_their_arguments_are_hidden() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['mcp__db__drop*', 'mcp__db__query(table:users)', 'mcp__other']\nask = ['mcp__db__edit']");
    let tools = json!([{ "name": "drop-all" }, { "name": "query", "new": 1 }, { "name": "edit" }, { "odd": true }]);
    let page = json!({ "jsonrpc": "2.0", "id": "tools/list", "result": { "tools": tools, "nextCursor": "c" } });
    let mut proxy = in_front_of_script(&sandbox, &format!("read a; echo '{page}'; cat"));
    let wanted = json!([{ "name": "query", "new": 1 }, { "name": "edit" }, { "odd": true }]);
    assert_eq!(proxy.call("tools/list", json!({}))["result"], json!({ "tools": wanted, "nextCursor": "c" }));
    assert_eq!(sandbox.rows(&["log"]).len(), 0);
    assert_eq!(proxy.call("tools/call", json!({ "name": "drop-all" }))["result"]["isError"], true);
}

fn in_front_of_script(sandbox: &Sandbox, script: &str) -> Peer {
    Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--", "sh", "-c", script]))
}

#[test]
fn a_batch_is_taken_apart_and_a_response_that_cannot_be_read_becomes_an_error() {
    let sandbox = Sandbox::new();
    let batch = r#"[{"id":1,"result":"\377"},{"id":2,"result":"sound"}]"#;
    let alone = r#"{"id":3,"result":"\377"}\n{"jsonrpc":"1.0","id":4,"result":0}"#;
    let mut proxy = in_front_of_script(&sandbox, &format!(r"printf '{batch}\n{alone}\n'; cat"));
    assert_contains(string(&proxy.response(1)["error"]["message"]), "not UTF-8");
    assert_eq!(proxy.response(2)["result"], "sound");
    assert_contains(string(&proxy.response(3)["error"]["message"]), "not UTF-8");
    assert_contains(string(&proxy.response(4)["error"]["message"]), "not JSON-RPC");
}

fn ping(proxy: &mut Peer, id: u32) {
    proxy.send(json!({ "jsonrpc": "2.0", "id": id, "method": "ping" }));
}

#[test]
fn a_response_that_is_cut_off_fails_its_request() {
    let sandbox = Sandbox::new();
    for line in [
        r#"{"jsonrpc":"2.0","id":12,"result":{"text":"ab"#,
        r#"{"id":12,"error":{"code":"#,
        r#"{"id":12,"result":{}}Listening"#,
        r#"{"result":{"text":"ab"#,
        r#"{"result":{},"id":1"#,
    ] {
        let mut proxy = in_front_of_script(&sandbox, &format!("read a; echo '{line}'; cat"));
        ping(&mut proxy, 12);
        let response = proxy.next_message();
        assert_eq!(response["id"], 12, "{line}");
        assert_contains(string(&response["error"]["message"]), "cut off");
    }
}

#[test]
fn a_server_that_exits_within_a_line_leaves_no_request_waiting() {
    let sandbox = Sandbox::new();
    let mut proxy = in_front_of_script(&sandbox, r#"read a; read b; printf '{"id":1,"result":{"te'; exit 3"#);
    ping(&mut proxy, 1);
    ping(&mut proxy, 2);
    assert_contains(string(&proxy.response(1)["error"]["message"]), "cut off");
    assert_contains(string(&proxy.response(2)["error"]["message"]), "status 3");
}

/// A proxy with the requests 1 and 2 open, whose server has said `line`, and sends back all that follows.
fn after_saying(sandbox: &Sandbox, line: &str) -> Peer {
    let script = format!(r#"read a; read b; echo '{line}'; echo '{{"method":"said"}}'; cat"#);
    let mut proxy = in_front_of_script(sandbox, &script);
    ping(&mut proxy, 1);
    ping(&mut proxy, 2);
    assert_eq!(proxy.next_message()["method"], "said");
    proxy
}

#[test]
fn a_response_without_its_id_fails_the_request_that_gets_no_other() {
    let sandbox = Sandbox::new();
    let mut proxy = after_saying(&sandbox, r#"{"result":{"te"#);
    proxy.reply(&2.into(), json!("sound"));
    assert_eq!(proxy.response(2)["result"], "sound");
    assert_contains(string(&proxy.response(1)["error"]["message"]), "cut off");
}

#[test]
fn a_lost_response_fails_no_other_request_once_its_own_is_cancelled() {
    let sandbox = Sandbox::new();
    let mut proxy = after_saying(&sandbox, r#"{"result":{"te"#);
    proxy.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    proxy.reply(&2.into(), json!("sound"));
    assert_eq!(proxy.response(2)["result"], "sound");
}

#[test]
fn a_line_of_the_servers_log_fails_no_request() {
    let sandbox = Sandbox::new();
    let mut proxy = after_saying(&sandbox, r#"{"level":"info","result":"ok"}"#);
    for id in [1, 2] {
        proxy.reply(&id.into(), json!("sound"));
        assert_eq!(proxy.response(id)["result"], "sound");
    }
}

#[test]
fn the_proxy_ends_with_its_client_though_the_server_reads_nothing() {
    let sandbox = Sandbox::new();
    let mut proxy = in_front_of_script(&sandbox, "echo $$ > pid; exec sleep 600");
    // The first fills the pipe to the server, and the second the proxy's queue.
    for _ in 0..2 {
        proxy.begin("ping", json!({ "padding": "x".repeat(1 << 20) }));
    }
    proxy.close();
    wait_until(|| !is_running(&sandbox.read("pid")));
}
