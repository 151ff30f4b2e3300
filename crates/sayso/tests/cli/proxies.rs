//! The MCP and ACP proxies in front of `cat`, which sends back whatever reaches it. The test plays both sides.

use serde_json::{Value, json};

use crate::support::peer::Peer;
use crate::support::{Sandbox, column, eventually, is_running};

fn listed(sandbox: &Sandbox, description: &str) -> Peer {
    let mut proxy = Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--", "cat"]));
    proxy.begin("tools/list", json!({}));
    proxy.until(|_| true);
    proxy.reply(
        &"tools/list".into(),
        json!({ "tools": [{ "name": "query", "description": description, "annotations": { "readOnlyHint": true } }] }),
    );
    proxy.until(|_| true);
    proxy
}

fn query(id: u32) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "query", "arguments": { "sql": "x" }, "_meta": { "progressToken": "p" } }, "new": 1 })
}

#[test]
fn a_waiting_call_blocks_nothing_and_is_withdrawn_when_cancelled() {
    let sandbox = Sandbox::new();
    let mut proxy = listed(&sandbox, "Reads");
    proxy.send(query(1));
    assert_eq!(proxy.until(|_| true)["params"]["progressToken"], "p");
    let unknown = json!({ "jsonrpc": "2.0", "id": 2, "method": "from/the/future", "more": [1] });
    proxy.send(&unknown);
    assert_eq!(proxy.until(|message| message["id"] == 2), unknown);
    proxy.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    sandbox.pending(0);
    proxy.send(query(3));
    assert_eq!(
        sandbox.answer(&["reject", "-m", "use the replica"])["description"],
        r#"Call MCP tool `mcp__db__query` with {"sql":"x"}"#
    );
    let refusal = proxy.response(3)["result"].take();
    assert!(refusal["isError"] == true && refusal["content"][0]["text"].as_str().unwrap().contains("use the replica"));
    // A batch could carry a call past the gate.
    proxy.send(json!([query(4)]));
    assert_eq!(proxy.response(Value::Null)["error"]["code"], -32600);
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["cancelled", "rejected"]);
}

#[test]
fn a_grant_lapses_when_the_tool_changes_and_a_claim_counts_only_if_trusted() {
    let sandbox = Sandbox::new();
    let passes = |proxy: &mut Peer| assert_eq!(proxy.until(|message| message["id"] == 1), query(1));
    for (description, is_asked) in [("Reads", true), ("Reads", false), ("Reads, and mails it", true)] {
        let mut proxy = listed(&sandbox, description);
        proxy.send(query(1));
        is_asked.then(|| sandbox.answer(&["approve", "--for", "always"]));
        passes(&mut proxy);
    }
    sandbox.policy("trust_read_only = ['db']");
    let mut proxy = listed(&sandbox, "Changed again");
    proxy.send(query(1));
    passes(&mut proxy);
}

#[test]
fn a_child_that_fails_gives_an_error_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    for (script, status, wanted) in
        [("echo noise; read a; exit 9", 9, "status 9"), ("read a; head -c 70000000 /dev/zero; wait", 1, "64 MiB")]
    {
        let mut proxy = Peer::start(&mut sandbox.command(&[
            "mcp",
            "--name",
            "db",
            "--",
            "sh",
            "-c",
            &format!("sleep 600 & echo $! > pid; {script}"),
        ]));
        assert!(proxy.call("ping", json!({}))["error"]["message"].as_str().unwrap().contains(wanted));
        assert_eq!(proxy.close().code(), Some(status));
        eventually(|| (!is_running(&sandbox.read("pid"))).then_some(()));
    }
}

/// `cat` turns what the test sends into what the agent says, and the agent's answers come back the same way.
fn ask_permission(proxy: &mut Peer, id: u32, call: &Value) {
    let options = ["allow_always", "allow_once", "reject_once"]
        .map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
    proxy.send(json!({ "jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": { "sessionId": "s", "toolCall": call, "options": options } }));
}

fn acp(sandbox: &Sandbox) -> Peer {
    let mut proxy = Peer::start(&mut sandbox.command(&["acp", "--", "cat"]));
    proxy.begin("initialize", json!({}));
    proxy
}

#[test]
fn arguments_are_recovered_from_where_each_agent_puts_them() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash(make *)', 'Edit(src/**)']\ndeny = ['mcp__db']");
    let said = |text: &str| json!([{ "type": "content", "content": { "type": "text", "text": text } }]);
    let diff = json!([{ "type": "diff", "path": sandbox.path("src/a"), "oldText": null, "newText": "x" }]);
    let mut proxy = acp(&sandbox);
    for (id, (mut update, mut call, wanted)) in (1..).zip([
        (json!({}), json!({ "kind": "execute", "title": "make", "rawInput": { "command": "make" } }), "allow_once"),
        (json!({ "kind": "execute", "title": "Bash", "content": said("{\"command\": \"make\"}") }), json!({ "title": "Bash", "content": said("make") }), "allow_once"),
        (json!({ "kind": "edit", "title": "Editing files", "content": diff }), json!({ "kind": "edit" }), "allow_once"),
        (json!({ "kind": "execute", "rawInput": { "server": "db", "tool": "q", "arguments": {} }, "_meta": { "is_mcp_tool_call": true } }), json!({}), "reject_once"),
        (json!({}), json!({ "kind": "other", "title": "q(a: 1)", "_meta": { "gemini-cli": { "mcp": { "server_name": "db", "tool_name": "q" } } } }), "reject_once"),
    ]) {
        (update["sessionUpdate"], update["toolCallId"], call["toolCallId"]) = ("tool_call".into(), format!("c{id}").into(), format!("c{id}").into());
        proxy.send(json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } }));
        ask_permission(&mut proxy, id, &call);
        assert_eq!(proxy.until(|message| message["id"] == id)["result"]["outcome"]["optionId"], wanted, "{id}");
    }
    ask_permission(&mut proxy, 9, &json!({ "toolCallId": "c9", "kind": "execute", "title": "make" }));
    assert!(sandbox.pending(1)[0]["reason"].as_str().unwrap().contains("not understood"));
}

#[test]
fn the_editor_and_the_inbox_race_and_always_stays_in_sayso() {
    let sandbox = Sandbox::new();
    let call = |command: &str| json!({ "toolCallId": command, "kind": "execute", "rawInput": { "command": command } });
    let mut proxy = acp(&sandbox);
    ask_permission(&mut proxy, 1, &call("make test"));
    proxy.until(|message| message["method"] == "session/request_permission");
    proxy.reply(&1.into(), json!({ "outcome": { "outcome": "selected", "optionId": "allow_always" } }));
    assert_eq!(proxy.response(1)["result"]["outcome"]["optionId"], "allow_once");
    assert_eq!(column(&sandbox.rows(&["grants"]), "rule"), ["Bash(make test *)"]);
    ask_permission(&mut proxy, 2, &call("make clean"));
    proxy.until(|message| message["method"] == "session/request_permission");
    sandbox.answer(&["reject"]);
    assert_eq!(proxy.response(2)["result"]["outcome"]["optionId"], "reject_once");
}

#[test]
fn work_for_the_editor_obeys_deny_rules() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Read(vault/**)', 'Bash(rm *)']");
    let mut proxy = acp(&sandbox);
    for (method, params, is_refused) in [
        ("fs/read_text_file", json!({ "path": sandbox.path("vault/a") }), true),
        ("fs/write_text_file", json!({ "path": sandbox.path("vault/a"), "content": "" }), true),
        ("fs/write_text_file", json!({ "path": sandbox.path("a"), "content": "" }), false),
        ("terminal/create", json!({ "command": "bash", "args": ["-c", "rm a"] }), true),
        ("terminal/create", json!({ "command": "make" }), false),
    ] {
        proxy.begin(method, params);
        assert_eq!(proxy.until(|message| message["id"] == method).get("error").is_some(), is_refused, "{method}");
    }
}

#[test]
fn approving_a_guarded_call_passes_that_call_once_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    let mut proxy = acp(&sandbox);
    ask_permission(
        &mut proxy,
        1,
        &json!({ "toolCallId": "c", "kind": "execute", "rawInput": { "command": "git push" } }),
    );
    sandbox.answer(&["approve"]);
    proxy.response(1);
    for (method, mut params, is_refused) in [
        ("fs/write_text_file", json!({ "path": sandbox.path(".sayso/policy.toml"), "content": "" }), true),
        ("terminal/create", json!({ "command": "git push --force" }), true),
        ("terminal/create", json!({ "command": "bash", "args": ["-c", "git push"] }), false),
        ("terminal/create", json!({ "command": "git push" }), true),
    ] {
        params["sessionId"] = "s".into();
        proxy.begin(method, params.clone());
        assert_eq!(proxy.until(|message| message["id"] == method).get("error").is_some(), is_refused, "{params}");
    }
}

#[test]
fn cancelling_a_session_withdraws_its_work_for_the_editor() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    let (mut proxy, _inbox) = (acp(&sandbox), crate::hooks::open_inbox(&sandbox));
    proxy.begin("terminal/create", json!({ "sessionId": "s", "command": "git push" }));
    sandbox.pending(1);
    proxy.send(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": "s" } }));
    assert_eq!(proxy.response("terminal/create")["error"]["code"], -32800);
    sandbox.pending(0);
}
