//! Bad input, and processes that freeze, die or run out of memory.

use serde_json::json;

use crate::support::{Sandbox, column, kill, start_with_input, verdict, wait_until};

const OVER_THE_LIMIT_BYTES: usize = 33 << 20;

/// What Claude's hook says once a command has run. `result` goes into a JSON string as it is.
fn verdict_after_tool(result: &str) -> String {
    let sandbox = Sandbox::new();
    let mut event = sandbox.event("PostToolUse", "Bash", json!({ "command": "make" }));
    event["tool_response"] = json!({ "stdout": "RESULT" });
    let input = event.to_string().replace("RESULT", result);
    verdict(start_with_input(&mut sandbox.command(&["hook", "claude"]), &input))
}

#[test]
fn input_that_cannot_be_read_is_refused() {
    let sandbox = Sandbox::new();
    let event = sandbox.bash("ls").to_string();
    for input in [
        "",
        "[]",
        "{}",
        &event[..event.len() / 2],
        &event.replace("tool_name", "x"),
        &event.replace(sandbox.work.to_str().unwrap(), "relative"),
        &"[".repeat(99_999),
    ] {
        let hook = start_with_input(&mut sandbox.command(&["hook", "kimi"]), input);
        assert_eq!(verdict(hook), "exit 2", "{input:.40}");
    }
    assert_eq!(verdict(sandbox.hook(&["nobody"], &json!({}))), "exit 2");
}

#[test]
fn a_call_that_nobody_answers_in_time_is_refused() {
    let sandbox = Sandbox::new();
    // This starts the daemon, which could take longer than the deadline.
    sandbox.ok(&["doctor"]);
    let hook = sandbox.hook(&["kimi", "--wait", "--deadline", "0.3"], &sandbox.bash("make"));
    assert_eq!(verdict(hook), "deny");
    wait_until(|| column(&sandbox.rows(&["log"]), "result") == ["timed_out"]);
}

#[test]
fn a_frozen_daemon_means_a_refusal() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    let daemon = sandbox.daemon_pid().unwrap();
    kill("STOP", daemon);
    let unanswered = verdict(sandbox.hook(&["kimi", "--deadline", "0.1"], &sandbox.bash("ls")));
    kill("CONT", daemon);
    assert_eq!(unanswered, "deny");
}

#[test]
fn a_huge_result_is_not_refused_once_the_tool_has_run() {
    assert_eq!(verdict_after_tool(&"a".repeat(OVER_THE_LIMIT_BYTES)), "silence");
}

#[test]
fn a_lone_surrogate_is_not_refused_once_the_tool_has_run() {
    assert_eq!(verdict_after_tool(r"cut in half: \ud83d"), "silence");
}

/// Only Linux enforces `ulimit -v`.
#[cfg(target_os = "linux")]
#[test]
fn a_big_write_with_little_memory_is_refused_and_does_not_abort() {
    // 28 MB as JSON. Short lines make the diff cost most.
    let content = "a\n".repeat(9_300_000);
    for has_daemon in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.policy("deny = ['Edit(big.txt)']");
        if has_daemon {
            sandbox.call("ls", &[]);
        }
        let event = sandbox.event("PreToolUse", "Write", json!({ "file_path": "big.txt", "content": content }));
        let mut limited =
            sandbox.program("sh", &["-c", r#"ulimit -v 262144; exec "$0" hook claude"#, crate::support::SAYSO]);
        let said = verdict(start_with_input(&mut limited, &event.to_string()));
        assert!(said == "deny" || said == "exit 2", "{said}");
    }
}

/// Not every system tells the writer of a FIFO that its reader has gone.
#[cfg(target_os = "linux")]
#[test]
fn a_request_ends_with_a_killed_agent_though_a_shell_stays_between_them() {
    let sandbox = Sandbox::new();
    sandbox.write("event.json", &sandbox.bash("make").to_string());
    // `cat` stands for the agent. The `exit` keeps any shell from making way for the hook, as dash never does.
    let script = r#"
        mkfifo said
        sh -c '"$0" hook claude --wait --deadline 60; exit' "$0" <event.json >said 2>&1 &
        exec cat said
    "#;
    let mut agent = sandbox.program("sh", &["-c", script, crate::support::SAYSO]).spawn().unwrap();
    sandbox.pending(1);
    agent.kill().unwrap();
    agent.wait().unwrap();
    sandbox.pending(0);
}
