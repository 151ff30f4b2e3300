//! The protocol, as a Kimi client sees it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::peer::{Peer, done, shell, together, tool};
use crate::support::{Sandbox, assert_contains, column, string, verdict, wait_until};

// Clients know the codes by number, so they are not taken from the server's constants.
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const UNKNOWN_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INVALID_STATE: i32 = -32000;
const NO_MODEL: i32 = -32001;
const MODEL_LACKS_CAPABILITY: i32 = -32002;
const PROVIDER_FAILED: i32 = -32003;

const MAX_LINE_BYTES: usize = 64 << 20;

fn initialize(wire: &mut Peer, mut params: Value) -> Value {
    params["protocol_version"] = "1.10".into();
    wire.call("initialize", params)
}

/// Returns the agent, still running.
fn a_call_waits_for_a_yes(sandbox: &Sandbox, flags: &[&str]) -> Peer {
    let mut wire = sandbox.wire(&[shell("c1", "touch made"), done()], flags);
    wire.prompt("go");
    let request = wire.request();
    let wanted = json!({
        "id": request["id"],
        "tool_call_id": "c1",
        "sender": "Shell",
        "action": "run command",
        "description": "Run command `touch made`",
        "source_kind": "foreground_turn",
        "source_id": request["source_id"],
        "agent_id": null,
        "subagent_type": null,
        "source_description": null,
        "display": [{ "type": "shell", "language": "bash", "command": "touch made" }],
    });
    assert_eq!(request, wanted);
    assert!(!sandbox.path("made").exists());

    wire.answer(&request, "approve");
    assert_eq!(wire.response("prompt")["result"], json!({ "status": "finished" }));
    assert_eq!(
        wire.kinds(),
        "TurnBegin StepBegin ToolCall StatusUpdate ApprovalRequest ApprovalResponse ToolResult \
         StepBegin ContentPart StatusUpdate TurnEnd"
    );
    assert!(sandbox.path("made").exists());
    wire
}

#[test]
fn a_call_waits_for_a_yes_with_the_daemon() {
    let sandbox = Sandbox::new();
    let _agent = a_call_waits_for_a_yes(&sandbox, &[]);
    assert!(sandbox.daemon_pid().is_some());
}

#[test]
fn a_call_waits_for_a_yes_without_the_daemon() {
    let sandbox = Sandbox::new();
    let _agent = a_call_waits_for_a_yes(&sandbox, &["--no-daemon"]);
    assert_eq!(sandbox.daemon_pid(), None);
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
    assert_contains(string(&wire.result_of("c1")["message"]), "name it b");
    assert_eq!(wire.events("ContentPart").len(), 0);
}

#[test]
fn a_bad_reply_approves_nothing() {
    let sandbox = Sandbox::new();
    let calls = ["a", "b", "c", "d"].map(|id| shell(id, "touch made"));
    let mut wire = sandbox.wire(&[together(&calls)], &[]);
    wire.prompt("go");
    let first = wire.request();
    let second = wire.request();
    let third = wire.request();
    let fourth = wire.request();
    wire.reply(&first["id"], json!({ "request_id": second["id"], "response": "approve" }));
    wire.reply(&second["id"], json!({ "request_id": second["id"], "response": "maybe" }));
    wire.send(json!({ "jsonrpc": "2.0", "id": third["id"], "error": { "code": 1, "message": "no" } }));
    wire.reply(&fourth["id"], Value::Null);
    wire.response("prompt");
    assert_eq!(column(&wire.events("ApprovalResponse"), "response"), ["reject"; 4]);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_session_approval_releases_its_siblings_and_comes_back_with_the_session() {
    let sandbox = Sandbox::new();
    let calls = together(&[shell("a", "echo 1"), shell("b", "echo 2")]);
    let mut wire = sandbox.wire(&[calls, done()], &["--strict", "-S", "mine"]);
    wire.prompt("go");
    let first = wire.request();
    let _sibling = wire.request();
    wire.answer(&first, "approve_for_session");
    wire.response("prompt");
    assert_eq!(column(&wire.events("ApprovalResponse"), "response"), ["approve_for_session", "approve"]);
    wire.turn("/plan");
    wire.close();

    let calls = together(&[shell("c", "echo 3"), shell("d", "touch x")]);
    let mut resumed = sandbox.wire(&[calls, done()], &["--strict", "--continue"]);
    let replayed = resumed.call("replay", json!({}));
    assert_eq!(replayed["result"], json!({ "status": "finished", "events": 15, "requests": 0 }));
    resumed.turn("go");
    assert_eq!(resumed.result_of("c")["output"], "3\n");
    assert_eq!(resumed.result_of("d")["is_error"], true, "plan mode came back too");
}

#[test]
fn cancelling_or_closing_withdraws_the_request() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("a", "touch made"), shell("b", "touch made")], &[]);
    wire.prompt("go");
    let request = wire.request();
    assert_eq!(wire.call("steer", json!({ "user_input": "hurry" }))["result"]["status"], "steered");
    assert_eq!(wire.call("prompt", json!({ "user_input": "again" }))["error"]["code"], INVALID_STATE);
    assert_eq!(wire.call("cancel", json!({}))["result"], json!({}));
    assert_eq!(wire.response("prompt")["result"]["status"], "cancelled");
    assert_eq!(column(&wire.events("ApprovalResponse"), "response"), ["reject"]);

    wire.answer(&request, "approve");
    wire.prompt("go");
    wire.request();
    assert!(wire.close().success());
    wait_until(|| column(&sandbox.rows(&["log"]), "result") == ["cancelled"; 2]);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_bad_line_gets_its_error_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&["error: 400 no".to_owned()], &[]);
    let image = json!([{ "type": "image_url", "image_url": { "url": "x" } }]);
    let image_prompt = json!({ "id": 1, "method": "prompt", "params": { "user_input": image } });
    for (line, code) in [
        ("{oops", PARSE_ERROR),
        ("[1]", INVALID_REQUEST),
        (r#"{"jsonrpc": "1.0", "id": "a", "method": "cancel"}"#, INVALID_REQUEST),
        (&"x".repeat(MAX_LINE_BYTES + 1), INVALID_REQUEST),
        (&"[".repeat(100_000), PARSE_ERROR),
        (r#"{"id": 1, "method": "sayso/pending"}"#, UNKNOWN_METHOD),
        (r#"{"id": 1, "method": "prompt"}"#, INVALID_PARAMS),
        ("\u{feff}{\"id\": 1, \"method\": \"cancel\"}\r", INVALID_STATE),
        (&image_prompt.to_string(), MODEL_LACKS_CAPABILITY),
        (r#"{"id": 1, "method": "prompt", "params": {"user_input": "go"}}"#, PROVIDER_FAILED),
    ] {
        wire.send(line);
        let response = wire.until(|message| message.get("error").is_some());
        assert_eq!(response["error"]["code"], code, "{line:.80}");
    }
    let mut without_model = Peer::start(&mut sandbox.command(&["--wire"]));
    assert_eq!(without_model.turn("go")["error"]["code"], NO_MODEL);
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
    let offer = json!({
        "capabilities": { "supports_question": true },
        "external_tools": [
            { "name": "open", "description": "d", "parameters": { "type": "object" } },
            { "name": "Shell", "description": "d", "parameters": { "type": "object" } },
        ],
        "hooks": [{ "id": "h", "event": "PreToolUse", "matcher": "^Sh" }],
    });
    let ready = initialize(&mut wire, offer);
    assert_eq!(ready["result"]["external_tools"]["accepted"], json!(["open"]));

    wire.prompt("go");
    let call = wire.request();
    let returned = json!({ "is_error": false, "output": "opened", "message": "", "display": [{ "type": "mine" }] });
    wire.reply(&call["id"], json!({ "tool_call_id": "a", "return_value": returned }));
    let asked = wire.request();
    wire.reply(&asked["id"], json!({ "request_id": asked["id"], "answers": { "Which?": "A" } }));
    let allowing_hook = wire.request();
    wire.reply(&allowing_hook["id"], json!({ "request_id": allowing_hook["id"], "action": "allow" }));
    let crashing_hook = wire.request();
    wire.send(json!({ "id": crashing_hook["id"], "error": { "code": 1, "message": "crashed" } }));
    wire.response("prompt");

    assert_eq!(wire.result_of("a")["display"], json!([{ "type": "mine" }]));
    assert_eq!(wire.result_of("b")["output"], r#"{"answers": {"Which?": "A"}}"#);
    assert_eq!(wire.result_of("c")["is_error"], false);
    assert_eq!(wire.result_of("d")["is_error"], true);
}

#[test]
fn extensions_go_only_to_a_client_that_asks() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[], &[]);
    initialize(&mut wire, json!({ "capabilities": { "sayso": { "watch": "everything", "views": true } } }));
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash("ls && make test"));
    let request = wire.request();
    assert_eq!(request["sayso"]["decision"]["suggested"], json!(["Bash(make test *)"]));

    let spans = request["sayso"]["view"]["lines"][0]["spans"].as_array().unwrap();
    let marked: String = spans.iter().filter(|span| span["marked"] == true).map(|span| string(&span["text"])).collect();
    assert_eq!(marked, "make test");

    wire.call("sayso/answer", json!({ "request_id": request["id"], "response": "approve" }));
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn the_documented_schema_is_the_one_that_the_binary_prints() {
    let printed: Value = serde_json::from_str(&Sandbox::new().ok(&["schema"])).unwrap();
    let documented: Value = serde_json::from_str(include_str!("../../../../docs/wire.schema.json")).unwrap();
    assert_eq!(printed, documented);
}

/// A pattern for something like a message, with parts that are missing or of the wrong type, or for any short text.
const ODD_LINE: &str = concat!(
    r#"\{("jsonrpc":"2.0",)?"#,
    r#"("id":(1|"a"|null|\[\]|1e999),)?"#,
    r#""(method|result|error)":"#,
    r#""(initialize|prompt|steer|cancel|replay|set_plan_mode|sayso/(ask|answer|log|mode|withdraw))""#,
    r#"(,"params":(null|\[\]|\{"(user_input|enabled|id|limit|protocol_version)":(true|-1|"[ -~]{0,3}"|\[\{\}\])\}))?"#,
    r"\}?",
    r"|\PC{0,20}",
);

fn a_few_fixed_cases() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, cases: 4, ..ProptestConfig::default() }
}

fn survives(lines: &[String]) -> Result<(), TestCaseError> {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[], &[]);
    initialize(&mut wire, json!({ "capabilities": { "sayso": {} } }));
    wire.send(lines.join("\n"));
    let response = wire.call("nothing", json!({}));
    prop_assert_eq!(&response["error"]["code"], UNKNOWN_METHOD);
    prop_assert!(wire.close().success());
    Ok(())
}

proptest! {
    #![proptest_config(a_few_fixed_cases())]

    #[test]
    fn no_line_stops_the_server(lines in prop::collection::vec(ODD_LINE, 300)) {
        survives(&lines)?;
    }
}
