//! What a hook or a proxy adds to an allowed call. `SAYSO_BENCH_RIPPY` names rippy's binary, to run side by side.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{SAYSO, Sandbox, start_with_input, text};
use crate::{median, report, time};

pub fn hook() {
    let sandbox = Sandbox::new();
    let (rippy, event) = (std::env::var("SAYSO_BENCH_RIPPY").ok(), sandbox.bash("git status --short").to_string());
    let mut programs = vec![("true", "/bin/true", &[][..]), ("sayso hook claude", SAYSO, &["hook", "claude"])];
    programs.extend(rippy.as_deref().map(|rippy| ("rippy --mode claude", rippy, &["--mode", "claude"][..])));
    let mut times = vec![Vec::new(); programs.len()];
    for _ in 0..1000 {
        for ((name, program, args), times) in programs.iter().zip(&mut times) {
            let mut command = sandbox.program(program, args);
            times.push(time(|| {
                assert!(
                    text(&start_with_input(&mut command, &event).wait_with_output().unwrap().stdout).contains("allow")
                        || *name == "true"
                )
            }));
        }
    }
    programs.iter().zip(times).for_each(|((name, ..), times)| report(name, median(times)));
}

/// The median time from sending a message to reading one line back.
fn round_trip(command: &mut Command, opening: &[Value], message: impl Fn(u32) -> Value) -> Duration {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let mut exchange = |message: &Value| {
        let (line, mut reply) = (format!("{message}\n"), String::new());
        let taken = time(|| _ = input.write_all(line.as_bytes()).and_then(|()| output.read_line(&mut reply)).unwrap());
        assert!(!reply.contains("isError") && !reply.contains("reject_once\"}}"), "{reply}");
        taken
    };
    opening.iter().for_each(|message| _ = exchange(message));
    let typical = median((0..3000).map(|id| exchange(&message(id))));
    drop(input);
    child.wait().unwrap();
    typical
}

/// The far side is `cat`, so the time without the proxy is that of two pipes.
pub fn proxies() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__db', 'Bash(make *)']");
    let listing = [
        json!({ "id": "l", "method": "tools/list" }),
        json!({ "id": "l", "result": { "tools": [{ "name": "query" }] } }),
    ];
    let call = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "query", "arguments": { "sql": "select 1" } } });
    let direct = round_trip(&mut sandbox.program("cat", &[]), &[], call);
    report("without a proxy", direct);
    report(
        "sayso mcp adds",
        round_trip(&mut sandbox.command(&["mcp", "--name", "db", "--", "cat"]), &listing, call).saturating_sub(direct),
    );
    let permission = |id| {
        let call = json!({ "toolCallId": format!("c{id}"), "kind": "execute", "rawInput": { "command": "make test" } });
        let options = ["allow_once", "reject_once"].map(|kind| json!({ "kind": kind, "optionId": kind, "name": kind }));
        json!({ "jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": { "sessionId": "s", "options": options, "toolCall": call } })
    };
    // The request and its answer each pass through `cat`.
    report(
        "sayso acp adds",
        round_trip(&mut sandbox.command(&["acp", "--", "cat"]), &[], permission).saturating_sub(direct * 2),
    );
}
