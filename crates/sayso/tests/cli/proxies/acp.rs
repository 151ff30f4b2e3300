//! `sayso acp`. `cat` turns what the test sends into what the agent says, and the agent's answers come back the same
//! way.

use serde_json::{Value, json};

use crate::hooks::open_inbox;
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, column, string, wait_until};

/// What becomes of work that the agent asks of the editor.
#[derive(Debug, PartialEq)]
enum Work {
    Passed,
    Refused,
}

fn acp(sandbox: &Sandbox) -> Peer {
    let mut proxy = Peer::start(&mut sandbox.command(&["acp", "--", "cat"]));
    proxy.begin("initialize", json!({}));
    proxy
}

fn ask_permission(proxy: &mut Peer, id: u32, call: &Value) {
    let kinds = ["allow_always", "allow_once", "reject_once"];
    let options = kinds.map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
    proxy.send(json!({
        "jsonrpc": "2.0",
        "id": id,
        "method": "session/request_permission",
        "params": { "sessionId": "s", "toolCall": call, "options": options },
    }));
}

fn command_call(command: &str) -> Value {
    json!({ "toolCallId": command, "kind": "execute", "rawInput": { "command": command } })
}

fn ask_for_work(proxy: &mut Peer, method: &str, params: &Value) -> Work {
    proxy.begin(method, params.clone());
    let came_back = proxy.until(|message| message["id"] == method);
    if came_back.get("error").is_some() { Work::Refused } else { Work::Passed }
}

/// One agent's way to tell of a call.
struct Telling {
    name: &'static str,
    /// What it says in the `session/update` before it asks.
    update: Value,
    /// What it says when it asks.
    call: Value,
    /// The option that the proxy must pick.
    wanted: &'static str,
}

fn text_content(text: &str) -> Value {
    json!([{ "type": "content", "content": { "type": "text", "text": text } }])
}

fn tellings(sandbox: &Sandbox) -> [Telling; 5] {
    let diff = json!([{ "type": "diff", "path": sandbox.path("src/a"), "oldText": null, "newText": "x" }]);
    [
        Telling {
            name: "a command in the request",
            update: json!({}),
            call: json!({ "kind": "execute", "title": "make", "rawInput": { "command": "make" } }),
            wanted: "allow_once",
        },
        Telling {
            name: "a command as JSON in the update's text",
            update: json!({ "kind": "execute", "title": "Bash", "content": text_content(r#"{"command": "make"}"#) }),
            call: json!({ "title": "Bash", "content": text_content("make") }),
            wanted: "allow_once",
        },
        Telling {
            name: "a path in the update's diff",
            update: json!({ "kind": "edit", "title": "Editing files", "content": diff }),
            call: json!({ "kind": "edit" }),
            wanted: "allow_once",
        },
        Telling {
            name: "an MCP tool in the update's input",
            update: json!({
                "kind": "execute",
                "rawInput": { "server": "db", "tool": "q", "arguments": {} },
                "_meta": { "is_mcp_tool_call": true },
            }),
            call: json!({}),
            wanted: "reject_once",
        },
        Telling {
            name: "an MCP tool in the request's metadata",
            update: json!({}),
            call: json!({
                "kind": "other",
                "title": "q(a: 1)",
                "_meta": { "gemini-cli": { "mcp": { "server_name": "db", "tool_name": "q" } } },
            }),
            wanted: "reject_once",
        },
    ]
}

#[test]
fn arguments_are_recovered_from_where_each_agent_puts_them() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash(make *)', 'Edit(src/**)']\ndeny = ['mcp__db']");
    let mut proxy = acp(&sandbox);
    for (id, Telling { name, mut update, mut call, wanted }) in (1..).zip(tellings(&sandbox)) {
        let call_id = json!(format!("c{id}"));
        update["sessionUpdate"] = "tool_call".into();
        update["toolCallId"] = call_id.clone();
        call["toolCallId"] = call_id;
        let params = json!({ "sessionId": "s", "update": update });
        proxy.send(json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }));
        ask_permission(&mut proxy, id, &call);
        let response = proxy.until(|message| message["id"] == id);
        assert_eq!(response["result"]["outcome"]["optionId"], wanted, "{name}");
    }

    let only_a_title = json!({ "toolCallId": "c9", "kind": "execute", "title": "make" });
    ask_permission(&mut proxy, 9, &only_a_title);
    assert_contains(string(&sandbox.pending(1)[0]["reason"]), "not understood");
}

fn option_picked(proxy: &mut Peer, id: u32, call: &Value) -> Value {
    ask_permission(proxy, id, call);
    proxy.until(|message| message["id"] == id)["result"]["outcome"]["optionId"].take()
}

/// The editor asks, and the agent answers.
fn exchange(proxy: &mut Peer, method: &str, params: Value, result: Value) {
    proxy.begin(method, params);
    proxy.reply(&method.into(), result);
    proxy.until(|message| message["id"] == method && message.get("result").is_some());
}

/// A proxy whose agent gives itself this name.
fn in_front_of(sandbox: &Sandbox, agent: &str) -> Peer {
    let mut proxy = Peer::start(&mut sandbox.command(&["acp", "--", "cat"]));
    exchange(&mut proxy, "initialize", json!({}), json!({ "agentInfo": { "name": agent } }));
    proxy
}

#[test]
fn rules_match_a_tool_by_the_name_that_the_agent_gives() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__docs', 'Bash(make *)']\ndeny = ['mcp__db', 'deploy', 'Bash(rm *)']");
    let mut proxy = acp(&sandbox);
    let cases = [
        ("mcp__docs__find", "other", "Looking it up", "make", "allow_once"),
        ("mcp__db__query", "other", "mcp__docs__find", "make", "reject_once"),
        ("mcp__db__query", "execute", "make", "make", "reject_once"),
        ("deploy", "execute", "Building", "make", "reject_once"),
        ("shell", "execute", "mcp__docs__find", "rm x", "reject_once"),
        ("", "execute", "mcp__docs__find", "rm x", "reject_once"),
    ];
    for (id, (name, kind, title, command, wanted)) in (1..).zip(cases) {
        let mut call = json!({ "toolCallId": format!("c{id}"), "name": name, "kind": kind, "title": title });
        call["rawInput"] = json!({ "command": command });
        assert_eq!(option_picked(&mut proxy, id, &call), wanted, "{call}");
    }
}

#[test]
fn a_known_agents_tool_is_read_by_its_name() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Edit(kept.txt)']");
    let mut proxy = in_front_of(&sandbox, "gemini-cli");
    let input = json!({ "file_path": sandbox.path("kept.txt"), "content": "x" });
    let call = json!({ "toolCallId": "c", "name": "write_file", "kind": "edit", "title": "Save", "rawInput": input });
    assert_eq!(option_picked(&mut proxy, 1, &call), "reject_once");
}

#[test]
fn additional_directories_are_in_the_workspace_of_that_session_until_it_is_loaded_without_them() {
    let sandbox = Sandbox::new();
    let library = tempfile::tempdir().unwrap();
    let path = library.path().join("a.txt");
    let read = json!({ "toolCallId": "c", "kind": "read", "rawInput": { "path": path } });
    let plain = json!({ "sessionId": "s", "cwd": sandbox.work });
    let widened = json!({ "sessionId": "s", "cwd": sandbox.work, "additionalDirectories": [library.path()] });
    let mut proxy = acp(&sandbox);

    exchange(&mut proxy, "session/new", widened.clone(), json!({ "sessionId": "s" }));
    assert_eq!(option_picked(&mut proxy, 1, &read), "allow_once");

    exchange(&mut proxy, "session/load", plain, json!({}));
    exchange(&mut proxy, "session/fork", widened, json!({ "sessionId": "copy" }));
    ask_permission(&mut proxy, 2, &read);
    assert_eq!(proxy.until(|message| message["id"] == 2)["method"], "session/request_permission");
}

#[test]
fn the_editor_and_the_inbox_race_and_always_stays_in_sayso() {
    let sandbox = Sandbox::new();
    let mut proxy = acp(&sandbox);
    ask_permission(&mut proxy, 1, &command_call("make test"));
    proxy.until(|message| message["method"] == "session/request_permission");
    proxy.reply(&1.into(), json!({ "outcome": { "outcome": "selected", "optionId": "allow_always" } }));
    assert_eq!(proxy.response(1)["result"]["outcome"]["optionId"], "allow_once");
    assert_eq!(column(&sandbox.rows(&["grants"]), "rule"), ["Bash(make test *)"]);

    ask_permission(&mut proxy, 2, &command_call("make clean"));
    proxy.until(|message| message["method"] == "session/request_permission");
    sandbox.answer(&["reject"]);
    assert_eq!(proxy.response(2)["result"]["outcome"]["optionId"], "reject_once");
}

#[test]
fn work_for_the_editor_obeys_deny_rules() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Read(vault/**)', 'Bash(rm *)']");
    let mut proxy = acp(&sandbox);
    for (method, params, wanted) in [
        ("fs/read_text_file", json!({ "path": sandbox.path("vault/a") }), Work::Refused),
        ("fs/write_text_file", json!({ "path": sandbox.path("vault/a"), "content": "" }), Work::Refused),
        ("fs/write_text_file", json!({ "path": sandbox.path("a"), "content": "" }), Work::Passed),
        ("terminal/create", json!({ "command": "bash", "args": ["-c", "rm a"] }), Work::Refused),
        ("terminal/create", json!({ "command": "make" }), Work::Passed),
    ] {
        assert_eq!(ask_for_work(&mut proxy, method, &params), wanted, "{method} {params}");
    }
}

#[test]
fn approving_a_guarded_call_passes_that_call_once_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    let mut proxy = acp(&sandbox);
    ask_permission(&mut proxy, 1, &command_call("git push"));
    sandbox.answer(&["approve"]);
    proxy.response(1);
    for (method, mut params, wanted) in [
        ("fs/write_text_file", json!({ "path": sandbox.path(".sayso/policy.toml"), "content": "" }), Work::Refused),
        ("terminal/create", json!({ "command": "git push --force" }), Work::Refused),
        (
            "terminal/create",
            json!({ "command": "git push --force; /bin/sh", "args": ["-c", "git push"] }),
            Work::Refused,
        ),
        ("terminal/create", json!({ "command": "bash", "args": ["-c", "git push"] }), Work::Passed),
        ("terminal/create", json!({ "command": "git push" }), Work::Refused),
    ] {
        params["sessionId"] = "s".into();
        assert_eq!(ask_for_work(&mut proxy, method, &params), wanted, "{method} {params}");
    }
}

#[test]
fn an_approved_command_passes_only_in_its_own_folder_and_with_no_variable_that_matters() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    sandbox.write("app/file", "");
    let app = sandbox.path("app");
    let mut proxy = acp(&sandbox);
    let input = json!({ "command": "git push", "cwd": app });
    ask_permission(&mut proxy, 1, &json!({ "toolCallId": "in app", "kind": "execute", "rawInput": input }));
    sandbox.answer(&["approve"]);
    proxy.response(1);
    ask_permission(&mut proxy, 2, &command_call("git push"));
    sandbox.answer(&["approve"]);
    proxy.response(2);
    let variable = |name: &str| json!({ "name": name, "value": "1" });
    for (mut params, wanted) in [
        (json!({ "cwd": sandbox.path("other") }), Work::Refused),
        (json!({ "env": [variable("GIT_DIR")] }), Work::Refused),
        (json!({ "env": [variable("CLAUDECODE"), variable("NO_COLOR")], "cwd": sandbox.path("") }), Work::Passed),
        (json!({ "cwd": app }), Work::Passed),
    ] {
        params["sessionId"] = "s".into();
        params["command"] = "git push".into();
        assert_eq!(ask_for_work(&mut proxy, "terminal/create", &params), wanted, "{params}");
    }
}

#[test]
fn cancelling_a_session_withdraws_its_work_for_the_editor() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(git push *)']");
    let mut proxy = acp(&sandbox);
    let _inbox = open_inbox(&sandbox);
    proxy.begin("terminal/create", json!({ "sessionId": "s", "command": "git push" }));
    sandbox.pending(1);
    proxy.send(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": "s" } }));
    assert_eq!(proxy.response("terminal/create")["error"]["code"], -32800);
    sandbox.pending(0);
}

/// A proxy whose agent says that it is Codex, each of whose requests is one to leave its sandbox.
fn codex(sandbox: &Sandbox) -> Peer {
    in_front_of(sandbox, "codex-acp")
}

fn strange_call(script: &str) -> Value {
    json!({ "toolCallId": script, "kind": "execute", "title": "Run", "rawInput": { "script": script } })
}

fn edit_call(path: &str) -> Value {
    let diff = json!({ "type": "diff", "path": path, "oldText": "one\n", "newText": "two\n" });
    json!({ "toolCallId": "edit", "kind": "edit", "content": [diff] })
}

#[test]
fn arguments_that_are_not_understood_are_shown_when_a_call_leaves_the_sandbox() {
    let sandbox = Sandbox::new();
    let mut proxy = codex(&sandbox);
    ask_permission(&mut proxy, 1, &strange_call("make first"));
    let request = sandbox.pending(1).remove(0);
    assert_contains(string(&request["description"]), "sandbox");
    assert_contains(string(&request["description"]), "make first");
}

#[test]
fn a_grant_for_a_call_that_is_not_understood_passes_no_other() {
    let sandbox = Sandbox::new();
    let mut proxy = codex(&sandbox);
    ask_permission(&mut proxy, 1, &strange_call("make first"));
    sandbox.answer(&["approve", "--for", "session"]);
    proxy.response(1);
    ask_permission(&mut proxy, 2, &strange_call("make second"));
    let next = proxy.until(|message| message["id"] == 2);
    assert_eq!(next["method"], "session/request_permission", "{next}");
}

#[test]
fn an_approved_edit_admits_only_the_content_that_was_shown() {
    for policy in ["ask = ['Edit(a.txt)']", ""] {
        let sandbox = Sandbox::new();
        sandbox.policy(policy);
        let path = sandbox.write("a.txt", "one\n");
        let mut proxy = acp(&sandbox);
        ask_permission(&mut proxy, 1, &edit_call(&path));
        sandbox.answer(&["approve"]);
        proxy.response(1);
        for (content, wanted) in [("other\n", Work::Refused), ("two\n", Work::Passed)] {
            let params = json!({ "sessionId": "s", "path": path, "content": content });
            assert_eq!(ask_for_work(&mut proxy, "fs/write_text_file", &params), wanted, "{policy}: {content}");
        }
    }
}

#[test]
fn an_edit_is_refused_if_its_file_changes_while_it_waits() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.txt", "one\n");
    let mut proxy = acp(&sandbox);
    ask_permission(&mut proxy, 1, &edit_call(&path));
    proxy.until(|message| message["method"] == "session/request_permission");
    std::fs::write(&path, b"caf\xe9\n").unwrap();
    proxy.reply(&1.into(), json!({ "outcome": { "outcome": "selected", "optionId": "allow_once" } }));
    assert_eq!(proxy.response(1)["result"]["outcome"]["optionId"], "reject_once");
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["denied"]);
}

#[test]
fn a_calls_last_update_ends_its_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash']");
    sandbox.write("~/.config/sayso/config.toml", "checkpoints = true");
    let mut proxy = acp(&sandbox);
    ask_permission(&mut proxy, 1, &command_call("touch a"));
    proxy.response(1);
    sandbox.write("a", "");
    assert_eq!(sandbox.rows(&["changes"])[0]["is_running"], true);
    let update = json!({ "sessionUpdate": "tool_call_update", "toolCallId": "touch a", "status": "completed" });
    proxy.send(
        json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } }),
    );
    wait_until(|| sandbox.rows(&["changes"])[0]["is_running"] == false);
}
