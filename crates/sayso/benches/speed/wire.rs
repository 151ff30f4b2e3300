//! The built-in agent over Wire. `SAYSO_BENCH_KIMI` names Kimi CLI's program, to run side by side.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use sayso_wire::rpc::Incoming;
use serde_json::{Value, json};

use crate::support::peer::{done, together, tool};
use crate::support::{SAYSO, Sandbox};
use crate::{median, megabytes, report, time};

const NOTE: &str = "note\n";
const LINE: &str = "a line of forty bytes, give or take one\n";
const LINES_PER_MEGABYTE: usize = 25_000;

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
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, output };
        let params = json!({ "protocol_version": "1.10" });
        client.send(&json!({ "jsonrpc": "2.0", "id": "init", "method": "initialize", "params": params }));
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
            let Some(id) = message.id else { continue };
            return message.method.is_some().then_some(id);
        }
    }

    fn approve(&mut self, id: &Value) {
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "result": { "request_id": id, "response": "approve" } }));
    }

    /// Approves each request as it comes, up to the response.
    fn approve_all(&mut self) {
        while let Some(id) = self.next_request() {
            self.approve(&id);
        }
    }

    /// Waits until so many requests are pending, and approves the last one first.
    fn approve_backwards(&mut self, count: usize) {
        let mut held = Vec::new();
        for _ in 0..count {
            held.push(self.next_request().unwrap());
        }
        for id in held.iter().rev() {
            self.approve(id);
        }
    }

    fn call(&mut self, method: &str) {
        self.begin(method);
        self.approve_all();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}

/// How a model spreads its calls over steps.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    OneEachStep,
    AllAtOnce,
}

/// The configuration of a model that writes `count` files.
fn writing(sandbox: &Sandbox, count: usize, pace: Pace, content: &str) -> String {
    let mut calls = Vec::new();
    for n in 0..count {
        let path = sandbox.path(&format!("{n}.txt"));
        calls.push(tool(&format!("c{n}"), "WriteFile", json!({ "path": path, "content": content })));
    }
    let mut steps = match pace {
        Pace::OneEachStep => calls,
        Pace::AllAtOnce => vec![together(&calls)],
    };
    steps.push(done());
    sandbox.scripted(&steps)
}

/// The time of a turn that writes `count` files, in a new home.
fn turn(program: &str, count: usize, pace: Pace, content: &str) -> Duration {
    let sandbox = Sandbox::new();
    let config = writing(&sandbox, count, pace, content);
    let mut client = Client::start(&sandbox, program, &config);
    let taken = time(|| {
        client.begin("prompt");
        if pace == Pace::AllAtOnce {
            client.approve_backwards(count);
        }
        client.approve_all();
    });
    assert_eq!(sandbox.work.read_dir().unwrap().count(), count);
    taken
}

/// What it takes to get to the first request. Memory is that of the server with its daemon.
struct FirstApproval {
    time: Duration,
    /// Their peaks, added up.
    peak_megabytes: f64,
    /// With shared pages counted once.
    proportional_megabytes: f64,
}

fn first_approval(sandbox: &Sandbox, program: &str) -> FirstApproval {
    let config = writing(sandbox, 1, Pace::OneEachStep, NOTE);
    let started = Instant::now();
    let mut client = Client::start(sandbox, program, &config);
    client.begin("prompt");
    client.next_request().unwrap();
    let time = started.elapsed();

    let mut processes = vec![u64::from(client.server.id())];
    processes.extend(sandbox.daemon_pid());
    FirstApproval {
        time,
        peak_megabytes: processes.iter().map(|pid| megabytes(pid, "VmHWM")).sum(),
        proportional_megabytes: processes.iter().map(|pid| megabytes(pid, "Pss")).sum(),
    }
}

fn replay(events: usize) -> Duration {
    let sandbox = Sandbox::new();
    let config = sandbox.scripted(&["think: a\ntext: b\n".repeat(events / 2)]);
    let mut client = Client::start(&sandbox, SAYSO, &config);
    client.call("prompt");
    time(|| client.call("replay"))
}

/// The figures that are taken of Kimi CLI too.
fn side_by_side(name: &str, program: &str) {
    let firsts: Vec<FirstApproval> = (0..9).map(|_| first_approval(&Sandbox::new(), program)).collect();
    report(&format!("{name}: spawn to first approval, in a new home"), median(firsts.iter().map(|first| first.time)));
    report(&format!("{name}: peak memory by then, in MB"), firsts[0].peak_megabytes);
    report(&format!("{name}: the same, with shared pages counted once"), firsts[0].proportional_megabytes);

    let steps = (0..5).map(|_| turn(program, 200, Pace::OneEachStep, NOTE) / 200);
    report(&format!("{name}: one approved step, of 200"), median(steps));
    let bursts = (0..5).map(|_| turn(program, 500, Pace::AllAtOnce, NOTE));
    report(&format!("{name}: 500 requests pending at once"), median(bursts));
}

pub fn run() {
    side_by_side("sayso", SAYSO);
    if let Ok(kimi) = std::env::var("SAYSO_BENCH_KIMI") {
        side_by_side("kimi-cli", &kimi);
    }
    let used_home = Sandbox::new();
    used_home.start_daemon();
    let firsts = (0..9).map(|_| first_approval(&used_home, SAYSO).time);
    report("sayso: spawn to first approval, with the daemon running", median(firsts));
    report("sayso: one approved step, of 2,000", turn(SAYSO, 2000, Pace::OneEachStep, NOTE) / 2000);
    report("sayso: 5,000 requests pending at once", turn(SAYSO, 5000, Pace::AllAtOnce, NOTE));
    for size in [1, 10] {
        let content = LINE.repeat(size * LINES_PER_MEGABYTE);
        report(&format!("sayso: an approved edit of {size} MB"), turn(SAYSO, 1, Pace::OneEachStep, &content));
    }
    for events in [10_000, 100_000] {
        report(&format!("sayso: a replay of {events} events"), replay(events));
    }
}
