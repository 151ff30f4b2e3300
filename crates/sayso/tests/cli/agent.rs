//! The built-in agent's tools, subagents and sessions.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::peer::{Peer, done, shell, together, tool};
use crate::support::{Sandbox, assert_contains, column, is_running, start_with_input, string, text, wait_until};

fn replace(id: &str, old: &str, new: &str) -> String {
    tool(id, "StrReplaceFile", json!({ "path": "a.txt", "edit": { "old": old, "new": new } }))
}

#[test]
fn an_edit_keeps_line_ends_and_permissions() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
    std::fs::set_permissions(sandbox.path("a.txt"), Permissions::from_mode(0o751)).unwrap();
    // Both are worked out against the same text, and both must land.
    let edits = together(&[replace("a", "one\ntwo", "1\n2"), replace("b", "three", "3")]);
    let mut wire = sandbox.wire(&[edits, done()], &["--yolo"]);
    wire.turn("go");
    assert_eq!(sandbox.read("a.txt"), "\u{feff}1\r\n2\r\n3\r\n");
    let mode = sandbox.path("a.txt").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o751);
}

#[test]
fn what_was_shown_is_what_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\ntwo\n");
    let mut wire = sandbox.wire(&[replace("a", "two", "2"), done()], &[]);
    wire.prompt("go");
    let request = wire.request();
    assert_eq!(request["display"][0]["old_text"], "one\ntwo");
    assert_eq!(request["display"][0]["new_text"], "one\n2");

    sandbox.write("a.txt", "mine\ntwo\n");
    wire.answer(&request, "approve");
    wire.response("prompt");
    assert_eq!(sandbox.read("a.txt"), "mine\ntwo\n");
    assert_eq!(wire.result_of("a")["is_error"], true);
    assert_eq!(sandbox.rows(&["log"])[0]["result"], "denied");
}

#[test]
fn an_edit_that_another_of_its_step_overtook_is_shown_again() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "one\ntwo\n");
    let edits = together(&[replace("a", "one", "1"), replace("b", "two", "2")]);
    let mut wire = sandbox.wire(&[edits, done()], &[]);
    wire.prompt("go");
    let first = wire.request();
    let second = wire.request();
    wire.answer(&first, "approve");
    wire.until(|message| message["params"]["type"] == "ToolResult");

    wire.answer(&second, "approve");
    let again = wire.request();
    assert_eq!(again["display"][0]["old_text"], "1\ntwo");
    wire.answer(&again, "approve");
    wire.response("prompt");
    assert_eq!(sandbox.read("a.txt"), "1\n2\n");
}

#[test]
fn every_tool_passes_the_gate() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['*']");
    sandbox.write("a.txt", "one\n");
    let calls = [
        shell("1", "ls"),
        replace("2", "one", "1"),
        replace("3", "a guess", ""),
        tool("4", "WriteFile", json!({ "path": "b", "content": "" })),
        tool("5", "ReadFile", json!({ "path": "a.txt" })),
        tool("6", "Glob", json!({ "pattern": "*" })),
        tool("7", "Grep", json!({ "pattern": "one" })),
        tool("8", "SetTodoList", json!({ "todos": [] })),
        tool("9", "Agent", json!({ "description": "d", "prompt": "p" })),
    ];
    sandbox.wire(&[together(&calls), done()], &["--yolo"]).turn("go");
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["denied"; 9]);
}

#[test]
fn reading_tools_need_no_answer() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.rs", "one\ntwo\nthree\n");
    sandbox.write(".env", "two");
    let calls = [
        tool("read", "ReadFile", json!({ "path": "src/a.rs", "line_offset": 2, "n_lines": 1 })),
        tool("glob", "Glob", json!({ "pattern": "**/*.rs" })),
        tool("grep", "Grep", json!({ "pattern": "tw.", "output_mode": "content" })),
    ];
    let mut wire = sandbox.wire(&[together(&calls), done()], &[]);
    wire.turn("go");
    assert_eq!(wire.result_of("read")["output"], "     2\ttwo\n");
    assert_eq!(wire.result_of("glob")["output"], "src/a.rs");
    assert_eq!(wire.result_of("grep")["output"], "src/a.rs:2:two");
}

#[test]
fn a_command_is_bounded_and_has_no_key() {
    let sandbox = Sandbox::new();
    let slow = tool("slow", "Shell", json!({ "command": "sleep 600 & echo $! > first; wait", "timeout": 1 }));
    let loud = shell("loud", "yes | head -c 9000000");
    let key = shell("key", "echo \"[$OPENAI_API_KEY]\"");
    let last = shell("last", "sleep 600 & echo $! > second; wait");
    let config = sandbox.scripted(&[together(&[slow, loud, key]), last]);
    let mut agent = sandbox.command(&["--wire", "--yolo", "--config-file", &config]);
    agent.env("OPENAI_API_KEY", "made-up");
    let mut wire = Peer::start(&mut agent);

    wire.prompt("go");
    wire.until(|message| message["params"]["payload"]["id"] == "last");
    wait_until(|| sandbox.read("second").ends_with('\n'));
    wire.call("cancel", json!({}));
    wait_until(|| !is_running(&sandbox.read("first")));
    wait_until(|| !is_running(&sandbox.read("second")));

    let kept_bytes = string(&wire.result_of("loud")["output"]).len();
    assert!(kept_bytes < 51_000, "{kept_bytes}");
    assert_eq!(wire.result_of("key")["output"], "[]\n");
    assert_eq!(wire.result_of("slow")["is_error"], true);
}

#[test]
fn subagents_ask_at_once_and_a_background_one_outlives_the_turn() {
    let sandbox = Sandbox::new();
    let subagents = [
        tool("back", "Agent", json!({ "description": "back", "prompt": "work", "run_in_background": true })),
        tool("front", "Agent", json!({ "description": "front", "prompt": "work", "run_in_background": false })),
    ];
    let steps = [together(&subagents), shell("b", "touch b"), shell("f", "touch f"), done(), done(), done()];
    let mut wire = sandbox.wire(&steps, &[]);
    wire.prompt("go");
    let background = wire.request();
    let foreground = wire.request();
    assert_eq!(background["source_kind"], "background_agent");
    assert_eq!(foreground["source_kind"], "foreground_turn");
    assert_ne!(background["agent_id"], foreground["agent_id"]);

    wire.answer(&foreground, "reject");
    assert_eq!(wire.response("prompt")["result"]["status"], "finished");
    assert_eq!(wire.result_of("front")["output"], "done");
    assert_eq!(wire.events("SubagentEvent")[0]["parent_tool_call_id"], "front");

    wire.call("initialize", json!({ "protocol_version": "1.10" }));
    assert_eq!(wire.request(), background);
    wire.answer(&background, "approve");
    wait_until(|| sandbox.path("b").exists());
}

#[test]
fn the_context_is_compacted_before_it_fills() {
    let sandbox = Sandbox::new();
    let steps = [
        format!("usage: input_other=90000000\n{}", shell("a", "ls")),
        "error: 503 busy".to_owned(),
        "text: the gist".to_owned(),
        done(),
    ];
    let mut wire = sandbox.wire(&steps, &[]);
    wire.turn("go");
    assert_contains(&wire.kinds(), "ToolResult CompactionBegin StepRetry CompactionEnd StepBegin");
    assert_eq!(column(&wire.events("ContentPart"), "text"), ["done"]);
    wire.turn("/clear");
    assert_eq!(wire.events("StatusUpdate").last().unwrap()["context_tokens"], 0);
}

#[test]
fn without_a_terminal_a_call_that_needs_a_person_is_refused() {
    let sandbox = Sandbox::new();
    let config = sandbox.scripted(&[shell("a", "touch made"), done()]);
    let refused = sandbox.run(&["agent", "--config-file", &config, "-p", "go"]);
    assert_contains(&text(&refused.stderr), "no terminal");
    assert!(!sandbox.path("made").exists());

    assert_eq!(sandbox.ok(&["agent", "--config-file", &config, "-p", "go", "--yolo"]), "done\n");
    assert!(sandbox.path("made").exists());
}

#[test]
fn without_a_terminal_yolo_is_not_advised_against_an_ask_rule() {
    let sandbox = Sandbox::new();
    sandbox.policy("ask = ['Bash(touch *)']");
    let config = sandbox.scripted(&[shell("a", "touch made"), done()]);
    let said = text(&sandbox.run(&["agent", "--config-file", &config, "-p", "go"]).stderr);
    assert_contains(&said, "start you in a terminal");
    assert!(!said.contains("--yolo"), "{said}");
}

#[test]
fn a_bad_config_names_its_file_line_and_key() {
    let sandbox = Sandbox::new();
    for (name, config) in [
        ("c.toml", "\u{feff}\r\n[loop_control]\r\nmax_steps_per_turn = 'x'"),
        ("c.json", "{\n\"loop_control\":\n{\"max_steps_per_turn\": \"x\"}}"),
    ] {
        let path = sandbox.write(name, config);
        let said = sandbox.fails(&["--wire", "--config-file", &path]);
        assert_contains(&said, &format!("{name}:3: at `loop_control.max_steps_per_turn`"));
    }
    assert_contains(&sandbox.fails(&["--wire", "--skills-dir", "x"]), "not supported");
}

#[test]
fn the_demo_finishes_on_piped_or_closed_input() {
    let sandbox = Sandbox::new();
    let is_scripted = |line: &str| line.contains("release.sh") || line.contains("tidy.sh");
    for (input, approved) in [("", 1), ("y\ns\nn\n", 4)] {
        let output = start_with_input(&mut sandbox.command(&["demo"]), input).wait_with_output().unwrap();
        let said = text(&output.stdout);
        assert!(output.status.success(), "with the input {input:?}: {said}");
        assert_contains(&said, "git push origin main");
        assert_contains(&said, "README.md is back");
        let is_approval = |line: &str| line.starts_with("approved") || line.starts_with("granted");
        let approvals = said.lines().filter(|line| is_approval(line) && !is_scripted(line));
        assert_eq!(approvals.count(), approved, "{said}");
    }
    assert_eq!(sandbox.home.read_dir().unwrap().count(), 0);
}
