//! What a hook or a proxy adds to an allowed call. `SAYSO_BENCH_RIPPY` names rippy's binary, to run side by side.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{SAYSO, Sandbox, start_with_input, text};
use crate::{median, median_time, report, time};

const RELAY: &str = env!("CARGO_BIN_EXE_sayso-hook");
const HOOK_ROUNDS: usize = 1000;
const PROXY_ROUNDS: usize = 3000;

/// A program that is run as a hook.
struct Contender {
    name: &'static str,
    command: Command,
    /// What its output must hold.
    answer: &'static str,
    times: Vec<Duration>,
}

impl Contender {
    fn new(name: &'static str, command: Command, answer: &'static str) -> Self {
        Self { name, command, answer, times: Vec::new() }
    }

    fn run_once(&mut self, event: &str) {
        let taken = time(|| {
            let output = start_with_input(&mut self.command, event).wait_with_output().unwrap();
            assert!(text(&output.stdout).contains(self.answer), "{}: {output:?}", self.name);
        });
        self.times.push(taken);
    }
}

pub fn hook() {
    let sandbox = Sandbox::new();
    let event = sandbox.bash("git status --short").to_string();
    let mut contenders = vec![
        Contender::new("true", sandbox.program("/bin/true", &[]), ""),
        Contender::new("sayso-hook claude", sandbox.program(RELAY, &["claude"]), "allow"),
        Contender::new("sayso hook claude", sandbox.program(SAYSO, &["hook", "claude"]), "allow"),
    ];
    if let Ok(rippy) = std::env::var("SAYSO_BENCH_RIPPY") {
        contenders.push(Contender::new("rippy --mode claude", sandbox.program(&rippy, &["--mode", "claude"]), "allow"));
    }
    // In turns, so that a busy moment slows them all alike.
    for _ in 0..HOOK_ROUNDS {
        for contender in &mut contenders {
            contender.run_once(&event);
        }
    }
    for contender in contenders {
        report(contender.name, median(contender.times));
    }
}

/// The median time from sending a message to reading one line back.
fn round_trip(command: &mut Command, opening: &[Value], message: fn(usize) -> Value) -> Duration {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut exchange = |line: &str| {
        let mut reply = String::new();
        input.write_all(line.as_bytes()).unwrap();
        output.read_line(&mut reply).unwrap();
        let is_refusal = reply.contains("isError") || reply.contains("reject_once\"}}");
        assert!(!is_refusal, "{reply}");
    };
    for message in opening {
        exchange(&format!("{message}\n"));
    }
    let lines: Vec<String> = (0..PROXY_ROUNDS).map(|id| format!("{}\n", message(id))).collect();
    let typical = median_time(0..PROXY_ROUNDS, |round| exchange(&lines[round]));
    drop(input);
    child.wait().unwrap();
    typical
}

fn mcp_call(id: usize) -> Value {
    let params = json!({ "name": "query", "arguments": { "sql": "select 1" } });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}

fn acp_permission(id: usize) -> Value {
    let call = json!({ "toolCallId": format!("c{id}"), "kind": "execute", "rawInput": { "command": "make test" } });
    let options = ["allow_once", "reject_once"].map(|kind| json!({ "kind": kind, "optionId": kind, "name": kind }));
    let params = json!({ "sessionId": "s", "options": options, "toolCall": call });
    json!({ "jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": params })
}

/// The far side is `cat`, so the time without the proxy is that of two pipes.
pub fn proxies() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__db', 'Bash(make *)']");
    let direct = round_trip(&mut sandbox.program("cat", &[]), &[], mcp_call);
    report("without a proxy", direct);

    let listing = [
        json!({ "id": "l", "method": "tools/list" }),
        json!({ "id": "l", "result": { "tools": [{ "name": "query" }] } }),
    ];
    let through_mcp = round_trip(&mut sandbox.command(&["mcp", "--name", "db", "--", "cat"]), &listing, mcp_call);
    report("sayso mcp adds", through_mcp.saturating_sub(direct));

    let through_acp = round_trip(&mut sandbox.command(&["acp", "--", "cat"]), &[], acp_permission);
    // The request and its answer each pass through `cat`.
    report("sayso acp adds", through_acp.saturating_sub(direct * 2));
}
