//! The daemon and the terminal inbox with many requests waiting.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use sayso_gate::{Ask, Call, Origin, Question, Session, Wait};
use sayso_wire::rpc;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::pty::Terminal;
use crate::{median_time, megabytes, report, time};

/// A raw connection to the daemon.
pub struct Door {
    stream: BufReader<UnixStream>,
}

impl Door {
    /// Starts the daemon if it is not running. `watch` says which requests the connection is shown.
    pub fn open(sandbox: &Sandbox, watch: Option<&str>) -> Self {
        sandbox.configure("[notify]\ndesktop = false");
        Self::as_configured(sandbox, watch)
    }

    /// The same, with the `config.toml` that is there.
    pub fn as_configured(sandbox: &Sandbox, watch: Option<&str>) -> Self {
        if sandbox.daemon_pid().is_none() {
            sandbox.start_daemon();
        }
        let stream = UnixStream::connect(sandbox.socket()).unwrap();
        let mut door = Self { stream: BufReader::new(stream) };
        door.send("initialize", json!({ "protocol_version": "1.10", "capabilities": { "sayso": { "watch": watch } } }));
        door.skip(1);
        door
    }

    fn send(&mut self, method: &str, params: Value) {
        let request = json!(rpc::request(0, method, params));
        self.stream.get_mut().write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    pub fn ask(&mut self, session: Session, command: &str, wait: Wait) {
        let mut question = Question::new(session, Origin::default(), Ask::about("Bash", Call::shell(command)));
        question.wait = wait;
        self.send("sayso/ask", json!(question));
    }

    pub fn hold(&mut self, sandbox: &Sandbox, n: usize) {
        self.ask(Session::new("claude", "s", &sandbox.work), &format!("make target{n}"), Wait::Hold);
    }

    pub fn skip(&mut self, lines: usize) {
        for _ in 0..lines {
            let bytes = self.stream.skip_until(b'\n').unwrap();
            assert!(bytes > 0, "the daemon hung up");
        }
    }
}

pub fn run() {
    let sandbox = Sandbox::new();
    let mut front_ends: Vec<Door> = (0..100).map(|_| Door::open(&sandbox, Some("everything"))).collect();
    let mut door = Door::open(&sandbox, None);

    let spread = time(|| {
        for n in 0..10_000 {
            door.hold(&sandbox, n);
        }
        for front_end in &mut front_ends {
            front_end.skip(10_000);
        }
    });
    report("10,000 pending requests reach 100 front-ends", spread);
    report("the daemon's peak memory, in MB", megabytes(sandbox.daemon_pid().unwrap(), "VmHWM"));

    let one_more = median_time(0..21, |n| {
        door.hold(&sandbox, n);
        for front_end in &mut front_ends {
            front_end.skip(1);
        }
    });
    report("one more reaches them all", one_more);

    let hook_call = median_time(0..101, |_| {
        let verdict = sandbox.call("ls", &[]);
        assert_eq!(verdict, "allow");
    });
    report("a hook's call meanwhile", hook_call);

    let listing = time(|| {
        sandbox.ok(&["pending", "--json"]);
    });
    report("sayso pending --json", listing);
}

/// `Terminal::wait_for` sleeps between its looks, for longer than what is being timed.
fn spin_until_shown(inbox: &Terminal, wanted: &str) {
    while !inbox.shows(wanted) {
        std::thread::yield_now();
    }
}

pub fn inbox() {
    let sandbox = Sandbox::new();
    let mut door = Door::open(&sandbox, None);
    let inbox = Terminal::start(&sandbox, &["inbox"]);
    for n in 0..1000 {
        door.hold(&sandbox, n);
    }
    inbox.wait_for("Inbox (1000)");

    let arrival = median_time(1001..1042, |n| {
        door.hold(&sandbox, n);
        spin_until_shown(&inbox, &format!("Inbox ({n})"));
    });
    report("with 1,000 waiting, a new request shows", arrival);

    let step = median_time(1..42, |n| {
        inbox.press("j");
        spin_until_shown(&inbox, &format!("Bash(make target{n} *)"));
    });
    report("a step through the list", step);
}
