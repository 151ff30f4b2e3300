//! The built-in agent over Wire. `SAYSO_BENCH_KIMI` names Kimi CLI's program, to run side by side.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use sayso_wire::rpc::Incoming;
use serde_json::{Value, json};

use crate::support::peer::{done, tool};
use crate::support::{SAYSO, Sandbox};
use crate::{median, megabytes, report, time};

/// A client that does as little as it can.
struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn start(sandbox: &Sandbox, program: &str, config: &str) -> Self {
        let mut command = sandbox.program(program, &["--wire", "--config-file", config]);
        command.env("KIMI_DISABLE_TELEMETRY", "1").env("KIMI_CLI_NO_AUTO_UPDATE", "1");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()), server };
        client.send(&json!({ "jsonrpc": "2.0", "id": "init", "method": "initialize", "params": { "protocol_version": "1.10" } }));
        client.next_request();
        client
    }

    fn send(&mut self, message: &Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn begin(&mut self, method: &str) {
        self.send(&json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": { "user_input": "go" } }));
    }

    /// The id of the next request, or `None` at a response.
    fn next_request(&mut self) -> Option<Value> {
        loop {
            let mut line = Vec::new();
            self.output.read_until(b'\n', &mut line).unwrap();
            let message = Incoming::parse(&line).unwrap();
            assert!(message.error.is_none(), "{message:?}");
            if message.id.is_some() {
                return message.method.and(message.id);
            }
        }
    }

    fn approve(&mut self, id: &Value) {
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "result": { "request_id": id, "response": "approve" } }));
    }

    fn approve_all(&mut self) {
        while let Some(id) = self.next_request() {
            self.approve(&id);
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.stdin.take();
        self.server.wait().unwrap();
    }
}

/// A new home, and a model that writes `count` files in one step or in one step each.
fn writing(count: usize, at_once: bool, content: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let write = |n| {
        tool(&format!("c{n}"), "WriteFile", json!({ "path": sandbox.path(&format!("{n}.txt")), "content": content }))
    };
    let calls: Vec<String> = (0..count).map(write).collect();
    let config = sandbox.scripted(&[if at_once { vec![calls.join("\n")] } else { calls }, vec![done()]].concat());
    (sandbox, config)
}

fn turn(program: &str, count: usize, at_once: bool, content: &str) -> Duration {
    let (sandbox, config) = writing(count, at_once, content);
    let mut client = Client::start(&sandbox, program, &config);
    let taken = time(|| {
        client.begin("prompt");
        let held: Vec<Value> = (0..if at_once { count } else { 0 }).map(|_| client.next_request().unwrap()).collect();
        held.iter().rev().for_each(|id| client.approve(id));
        client.approve_all();
    });
    assert_eq!(sandbox.work.read_dir().unwrap().count(), count);
    taken
}

/// The time, and the memory of the server with its daemon: their peaks added up, and with shared pages counted once.
fn first_approval(program: &str) -> (Duration, [f64; 2]) {
    let ((sandbox, config), mut client) = (writing(1, false, "note\n"), None);
    let taken = time(|| {
        let client = client.insert(Client::start(&sandbox, program, &config));
        client.begin("prompt");
        client.next_request().unwrap();
    });
    let processes: Vec<u64> =
        client.iter().map(|client| client.server.id().into()).chain(sandbox.daemon_pid()).collect();
    (taken, ["VmHWM", "Pss"].map(|field| processes.iter().map(|pid| megabytes(pid, field)).sum()))
}

pub fn run() {
    let kimi = std::env::var("SAYSO_BENCH_KIMI").ok();
    for (name, program) in [("sayso", SAYSO)].into_iter().chain(kimi.as_deref().map(|program| ("kimi-cli", program))) {
        let firsts: Vec<_> = (0..9).map(|_| first_approval(program)).collect();
        report(&format!("{name}: spawn to first approval, in a new home"), median(firsts.iter().map(|first| first.0)));
        report(&format!("{name}: peak memory by then, in MB"), firsts[0].1[0]);
        report(&format!("{name}: the same, with shared pages counted once"), firsts[0].1[1]);
        report(
            &format!("{name}: one approved step, of 200"),
            median((0..5).map(|_| turn(program, 200, false, "note\n") / 200)),
        );
        report(
            &format!("{name}: 500 requests pending at once"),
            median((0..5).map(|_| turn(program, 500, true, "note\n"))),
        );
    }
    report("sayso: one approved step, of 2,000", turn(SAYSO, 2000, false, "note\n") / 2000);
    report("sayso: 5,000 requests pending at once", turn(SAYSO, 5000, true, "note\n"));
    for megabytes in [1, 10] {
        report(
            &format!("sayso: an approved edit of {megabytes} MB"),
            turn(SAYSO, 1, false, &"a line of forty bytes, give or take one\n".repeat(megabytes * 25_000)),
        );
    }
    for events in [10_000, 100_000] {
        let sandbox = Sandbox::new();
        let mut client = Client::start(&sandbox, SAYSO, &sandbox.scripted(&["think: a\ntext: b\n".repeat(events / 2)]));
        let [_, replay] = ["prompt", "replay"].map(|method| time(|| (client.begin(method), client.approve_all()).0));
        report(&format!("sayso: a replay of {events} events"), replay);
    }
}
