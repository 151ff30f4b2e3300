//! A call that the server answers with `input_required`, and what may follow on its approval.

use serde_json::{Value, json};

use super::mcp::listed;
use crate::support::Sandbox;
use crate::support::peer::Peer;

fn send_call(proxy: &mut Peer, id: u32, params: &Value) {
    proxy.send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }));
}

fn first_call() -> Value {
    json!({ "name": "query", "arguments": { "sql": "x" } })
}

fn retry() -> Value {
    json!({ "name": "query", "arguments": { "sql": "x" }, "requestState": "s", "inputResponses": { "sure": {} } })
}

fn require_input(proxy: &mut Peer, id: u32) {
    let result = json!({ "resultType": "input_required", "requestState": "s", "inputRequests": { "sure": {} } });
    proxy.reply(&id.into(), result);
    proxy.response(id);
}

#[track_caller]
fn assert_reaches_server(proxy: &mut Peer, id: u32) {
    assert_eq!(proxy.until(|message| message["id"] == id)["method"], "tools/call");
}

/// A proxy whose first call, with the id 1, has been approved and has reached the server.
fn approved(sandbox: &Sandbox) -> Peer {
    let mut proxy = listed(sandbox, "Reads");
    send_call(&mut proxy, 1, &first_call());
    sandbox.answer(&["approve"]);
    assert_reaches_server(&mut proxy, 1);
    proxy
}

#[track_caller]
fn assert_asks(sandbox: &Sandbox, proxy: &mut Peer, params: &Value) {
    send_call(proxy, 9, params);
    sandbox.answer(&["reject"]);
    assert_eq!(proxy.response(9)["result"]["isError"], true, "{params}");
}

#[test]
fn each_round_passes_unasked_and_a_replay_asks() {
    let sandbox = Sandbox::new();
    let mut proxy = approved(&sandbox);
    for id in [2, 3] {
        require_input(&mut proxy, id - 1);
        send_call(&mut proxy, id, &retry());
        assert_reaches_server(&mut proxy, id);
    }
    assert_eq!(sandbox.rows(&["log"]).len(), 1);
    assert_asks(&sandbox, &mut proxy, &retry());
}

#[test]
fn anything_but_the_retry_that_the_server_asked_for_asks() {
    let sandbox = Sandbox::new();
    let changes = [
        ("arguments", json!({ "sql": "y" })),
        ("requestState", json!("forged")),
        ("requestState", Value::Null),
        ("inputResponses", json!({ "unasked": {} })),
        ("task", json!({})),
    ];
    for (field, value) in changes {
        let mut proxy = approved(&sandbox);
        require_input(&mut proxy, 1);
        let mut params = retry();
        params[field] = value;
        assert_asks(&sandbox, &mut proxy, &params);
    }
}

#[test]
fn another_requests_response_under_the_same_id_invites_no_retry() {
    let sandbox = Sandbox::new();
    let mut proxy = approved(&sandbox);
    proxy.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "prompts/get" }));
    require_input(&mut proxy, 1);
    assert_asks(&sandbox, &mut proxy, &retry());
}

#[test]
fn a_deny_rule_that_comes_between_the_rounds_holds() {
    let sandbox = Sandbox::new();
    let mut proxy = approved(&sandbox);
    require_input(&mut proxy, 1);
    sandbox.policy("deny = ['mcp__db__query']");
    send_call(&mut proxy, 2, &retry());
    assert_eq!(proxy.response(2)["result"]["isError"], true);
}
