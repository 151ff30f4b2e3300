//! The protocol, as a Kimi client sees it.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::peer::{done, shell, tool};
use crate::support::{Sandbox, column, eventually};

fn initialize(extra: Value) -> Value {
    let mut params = json!({ "protocol_version": "1.10" });
    params.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    params
}

#[test]
fn a_call_waits_for_a_yes_with_the_daemon_and_without() {
    for flags in [&[][..], &["--no-daemon"]] {
        let sandbox = Sandbox::new();
        let mut wire = sandbox.wire(&[shell("c1", "touch made"), done()], flags);
        wire.prompt("go");
        let request = wire.request();
        let wanted = json!({
            "id": request["id"], "tool_call_id": "c1", "sender": "Shell", "action": "run command",
            "description": "Run command `touch made`", "source_kind": "foreground_turn", "source_id": request["source_id"],
            "agent_id": null, "subagent_type": null, "source_description": null,
            "display": [{ "type": "shell", "language": "bash", "command": "touch made" }],
        });
        assert_eq!((&request, sandbox.path("made").exists()), (&wanted, false));
        wire.answer(&request, "approve");
        assert_eq!(wire.response("prompt")["result"], json!({ "status": "finished" }));
        assert_eq!(
            wire.kinds(),
            "TurnBegin StepBegin ToolCall StatusUpdate ApprovalRequest ApprovalResponse ToolResult StepBegin ContentPart StatusUpdate TurnEnd"
        );
        assert!(sandbox.path("made").exists());
        assert_eq!(sandbox.daemon_pid().is_some(), flags.is_empty());
    }
}

#[test]
fn a_plain_rejection_ends_the_turn_and_feedback_does_not() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("c1", "touch a"), shell("c2", "touch b"), done()], &[]);
    wire.prompt("go");
    let first = wire.request();
    wire.reply(&first["id"], json!({ "request_id": first["id"], "response": "reject", "feedback": "name it b" }));
    let second = wire.request();
    wire.answer(&second, "reject");
    wire.response("prompt");
    assert!(wire.result_of("c1")["message"].as_str().unwrap().contains("name it b"));
    assert_eq!(wire.events("ContentPart").len(), 0);
}

#[test]
fn a_bad_reply_approves_nothing() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[["a", "b", "c", "d"].map(|id| shell(id, "touch made")).join("\n")], &[]);
    wire.prompt("go");
    let [a, b, c, d] = [(); 4].map(|()| wire.request()["id"].take());
    wire.reply(&a, json!({ "request_id": b, "response": "approve" }));
    wire.reply(&b, json!({ "request_id": b, "response": "maybe" }));
    wire.send(json!({ "jsonrpc": "2.0", "id": c, "error": { "code": 1, "message": "no" } }));
    wire.reply(&d, Value::Null);
    wire.response("prompt");
    assert_eq!(column(&wire.events("ApprovalResponse"), "response"), ["reject"; 4]);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_session_approval_releases_its_siblings_and_comes_back_with_the_session() {
    let sandbox = Sandbox::new();
    let mut wire =
        sandbox.wire(&[[shell("a", "echo 1"), shell("b", "echo 2")].join("\n"), done()], &["--strict", "-S", "mine"]);
    wire.prompt("go");
    let [first, _] = [(); 2].map(|()| wire.request());
    wire.answer(&first, "approve_for_session");
    wire.response("prompt");
    assert_eq!(column(&wire.events("ApprovalResponse"), "response"), ["approve_for_session", "approve"]);
    wire.turn("/plan");
    wire.close();

    let mut resumed =
        sandbox.wire(&[[shell("c", "echo 3"), shell("d", "touch x")].join("\n"), done()], &["--strict", "--continue"]);
    assert_eq!(
        resumed.call("replay", json!({}))["result"],
        json!({ "status": "finished", "events": 15, "requests": 0 })
    );
    resumed.turn("go");
    assert_eq!((&resumed.result_of("c")["output"], &resumed.result_of("d")["is_error"]), (&json!("3\n"), &json!(true)));
}

#[test]
fn cancelling_or_closing_withdraws_the_request() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("a", "touch made"), shell("b", "touch made")], &[]);
    wire.prompt("go");
    let request = wire.request();
    assert_eq!(wire.call("steer", json!({ "user_input": "hurry" }))["result"]["status"], "steered");
    assert_eq!(wire.call("prompt", json!({ "user_input": "again" }))["error"]["code"], -32000);
    assert_eq!(wire.call("cancel", json!({}))["result"], json!({}));
    assert_eq!(wire.response("prompt")["result"]["status"], "cancelled");
    assert_eq!(column(&wire.events("ApprovalResponse"), "response"), ["reject"]);
    wire.answer(&request, "approve");
    wire.prompt("go");
    wire.request();
    assert!(wire.close().success());
    eventually(|| (column(&sandbox.rows(&["log"]), "result") == ["cancelled"; 2]).then_some(()));
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_bad_line_gets_its_error_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&["error: 400 no".to_owned()], &[]);
    let image = json!({ "id": 1, "method": "prompt", "params": { "user_input": [{ "type": "image_url", "image_url": { "url": "x" } }] } });
    for (line, code) in [
        ("{oops".to_owned(), -32700),
        ("[1]".to_owned(), -32600),
        (r#"{"jsonrpc": "1.0", "id": "a", "method": "cancel"}"#.to_owned(), -32600),
        ("x".repeat((64 << 20) + 1), -32600),
        ("[".repeat(100_000), -32700),
        (r#"{"id": 1, "method": "sayso/pending"}"#.to_owned(), -32601),
        (r#"{"id": 1, "method": "prompt"}"#.to_owned(), -32602),
        ("\u{feff}{\"id\": 1, \"method\": \"cancel\"}\r".to_owned(), -32000),
        (image.to_string(), -32002),
        (r#"{"id": 1, "method": "prompt", "params": {"user_input": "go"}}"#.to_owned(), -32003),
    ] {
        wire.send(line);
        assert_eq!(wire.until(|message| message.get("error").is_some())["error"]["code"], code);
    }
    let mut without_model = crate::support::peer::Peer::start(&mut sandbox.command(&["--wire"]));
    assert_eq!(without_model.turn("go")["error"]["code"], -32001);
}

#[test]
fn the_client_runs_tools_answers_questions_and_blocks_by_hook() {
    let sandbox = Sandbox::new();
    let question = json!({ "questions": [{ "question": "Which?", "options": [{ "label": "A" }] }] });
    let steps = [
        tool("a", "open", json!({})),
        tool("b", "AskUserQuestion", question),
        shell("c", "ls"),
        shell("d", "ls"),
        done(),
    ];
    let mut wire = sandbox.wire(&steps, &[]);
    let tools =
        ["open", "Shell"].map(|name| json!({ "name": name, "description": "d", "parameters": { "type": "object" } }));
    let hooks = json!([{ "id": "h", "event": "PreToolUse", "matcher": "^Sh" }]);
    let ready = wire.call(
        "initialize",
        initialize(json!({ "capabilities": { "supports_question": true }, "external_tools": tools, "hooks": hooks })),
    );
    assert_eq!(ready["result"]["external_tools"]["accepted"], json!(["open"]));
    wire.prompt("go");
    let call = wire.request();
    wire.reply(&call["id"], json!({ "tool_call_id": "a", "return_value": { "is_error": false, "output": "opened", "message": "", "display": [{ "type": "mine" }] } }));
    let asked = wire.request();
    wire.reply(&asked["id"], json!({ "request_id": asked["id"], "answers": { "Which?": "A" } }));
    let hook = wire.request();
    wire.reply(&hook["id"], json!({ "request_id": hook["id"], "action": "allow" }));
    let hook = wire.request();
    wire.send(json!({ "id": hook["id"], "error": { "code": 1, "message": "crashed" } }));
    wire.response("prompt");
    assert_eq!(wire.result_of("a")["display"], json!([{ "type": "mine" }]));
    assert_eq!(wire.result_of("b")["output"], r#"{"answers": {"Which?": "A"}}"#);
    assert_eq!(["c", "d"].map(|call| wire.result_of(call)["is_error"].take()), [false, true]);
}

#[test]
fn extensions_go_only_to_a_client_that_asks() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[], &[]);
    wire.call(
        "initialize",
        initialize(json!({ "capabilities": { "sayso": { "watch": "everything", "views": true } } })),
    );
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash("ls && make test"));
    let request = wire.request();
    assert_eq!(request["sayso"]["decision"]["suggested"], json!(["Bash(make test *)"]));
    let spans = request["sayso"]["view"]["lines"][0]["spans"].as_array().unwrap().iter();
    assert_eq!(
        spans.filter(|span| span["marked"] == true).map(|span| span["text"].as_str().unwrap()).collect::<String>(),
        "make test"
    );
    wire.call("sayso/answer", json!({ "request_id": request["id"], "response": "approve" }));
    assert_eq!(crate::support::verdict(hook), "allow");
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.ok(&["schema"])).unwrap(),
        serde_json::from_str::<Value>(include_str!("../../../../docs/wire.schema.json")).unwrap()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(2027), failure_persistence: None, cases: 4, ..ProptestConfig::default() })]

    #[test]
    fn no_line_stops_the_server(lines in prop::collection::vec(
        r#"\{("jsonrpc":"2.0",)?("id":(1|"a"|null|\[\]|1e999),)?"(method|result|error)":"(initialize|prompt|steer|cancel|replay|set_plan_mode|sayso/(ask|answer|log|mode|withdraw))"(,"params":(null|\[\]|\{"(user_input|enabled|id|limit|protocol_version)":(true|-1|"[ -~]{0,3}"|\[\{\}\])\}))?\}?|\PC{0,20}"#, 300)) {
        let sandbox = Sandbox::new();
        let mut wire = sandbox.wire(&[], &[]);
        wire.call("initialize", initialize(json!({ "capabilities": { "sayso": {} } })));
        wire.send(lines.join("\n"));
        prop_assert_eq!(&wire.call("nothing", json!({}))["error"]["code"], -32601);
        prop_assert!(wire.close().success());
    }
}
