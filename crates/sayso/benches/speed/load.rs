//! The daemon and the terminal inbox with many requests waiting.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use sayso_gate::{Ask, Call, Origin, Question, Session, Wait};
use sayso_wire::rpc;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::pty::Terminal;
use crate::{median, megabytes, report, time};

/// A raw connection to the daemon.
pub struct Door(BufReader<UnixStream>);

impl Door {
    pub fn open(sandbox: &Sandbox, watch: Option<&str>) -> Self {
        sandbox.write("~/.config/sayso/config.toml", "[notify]\ndesktop = false");
        sandbox.daemon_pid().is_none().then(|| sandbox.ok(&["pending"]));
        let mut door = Self(BufReader::new(UnixStream::connect(sandbox.store().with_extension("sock")).unwrap()));
        door.send("initialize", json!({ "protocol_version": "1.10", "capabilities": { "sayso": { "watch": watch } } }));
        door.skip(1);
        door
    }

    fn send(&mut self, method: &str, params: Value) {
        self.0.get_mut().write_all(format!("{}\n", json!(rpc::request(0, method, params))).as_bytes()).unwrap();
    }

    pub fn ask(&mut self, session: Session, command: &str, wait: Wait) {
        self.send(
            "sayso/ask",
            json!(Question {
                wait,
                ..Question::new(session, Origin::default(), Ask::about("Bash", Call::shell(command)))
            }),
        );
    }

    fn hold(&mut self, sandbox: &Sandbox, n: usize) {
        self.ask(Session::new("claude", "s", &sandbox.work), &format!("make target{n}"), Wait::Hold);
    }

    pub fn skip(&mut self, lines: usize) {
        (0..lines).for_each(|_| assert!(self.0.skip_until(b'\n').unwrap() > 0));
    }
}

pub fn run() {
    let sandbox = Sandbox::new();
    let mut front_ends: Vec<Door> = (0..100).map(|_| Door::open(&sandbox, Some("everything"))).collect();
    let mut door = Door::open(&sandbox, None);
    let spread = time(|| {
        (0..10_000).for_each(|n| door.hold(&sandbox, n));
        front_ends.iter_mut().for_each(|front_end| front_end.skip(10_000));
    });
    report("10,000 pending requests reach 100 front-ends", spread);
    report("the daemon's peak memory, in MB", megabytes(sandbox.daemon_pid().unwrap(), "VmHWM"));
    report(
        "one more reaches them all",
        median((0..21).map(|n| {
            time(|| {
                door.hold(&sandbox, n);
                front_ends.iter_mut().for_each(|front_end| front_end.skip(1));
            })
        })),
    );
    report("a hook's call meanwhile", median((0..101).map(|_| time(|| assert_eq!(sandbox.call("ls", &[]), "allow")))));
    report("sayso pending --json", time(|| _ = sandbox.ok(&["pending", "--json"])));
}

pub fn inbox() {
    let sandbox = Sandbox::new();
    let (mut door, inbox) = (Door::open(&sandbox, None), Terminal::start(&sandbox, &["inbox"]));
    (0..1000).for_each(|n| door.hold(&sandbox, n));
    inbox.wait_for("Inbox (1000)");
    let until = |wanted: String| {
        while !inbox.shows(&wanted) {
            std::thread::yield_now();
        }
    };
    report(
        "with 1,000 waiting, a new request shows",
        median((1001..1042).map(|n| time(|| (door.hold(&sandbox, n), until(format!("Inbox ({n})"))).0))),
    );
    report(
        "a step through the list",
        median((1..42).map(|n| time(|| (inbox.press("j"), until(format!("Bash(make target{n} *)"))).0))),
    );
}
