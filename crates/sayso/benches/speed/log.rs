//! The audit log with a million records, made by the real daemon.

use std::process::Stdio;
use std::time::{Duration, Instant};

use sayso_gate::{Session, Wait};

use crate::load::Door;
use crate::support::Sandbox;
use crate::{median, median_time, megabytes, report};

/// How many requests are sent before their answers are read, while the log is filled.
pub const BATCH: usize = 500;
/// How many decisions are timed at each size of the log.
const TIMED_DECISIONS: usize = 2000;
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_micros(300);

/// Commands that the index answers. Each is run several times.
const SEARCHES: &[&[&str]] = &[
    &["log"],
    &["log", "--agent", "codex", "--result", "denied"],
    &["log", "--session", "s12"],
    &["log", "--result", "rejected"],
    &["log", "--text", "file4096.rs"],
    &["log", "--text", "never said"],
    &["log", "--until", "2020-01-01"],
    &["stats"],
    &["stats", "--agent", "codex", "--since", "1d"],
    &["stats", "--tool", "Bash"],
    &["suggest"],
];

/// Commands that read every record. Each is run once, and the last empties the log.
const FULL_READS: &[&[&str]] = &[
    &["log", "--text", "zq"],
    &["log", "--json"],
    &["log", "--csv"],
    &["check", "--history"],
    &["prune", "--before", "0s"],
];

/// What running a command took.
pub struct Cost {
    pub time: Duration,
    /// As last seen while it ran.
    pub peak_megabytes: f64,
}

pub fn ask(sandbox: &Sandbox, door: &mut Door, n: usize) {
    let agent = ["claude", "codex", "gemini"][n / 7 % 3];
    let session = Session::new(agent, format!("s{}", n / 250), &sandbox.work);
    let command = match n % 4 {
        0 => format!("sed -n 1,{}p src/file{n}.rs", n % 300),
        1 => format!("make task{} CASE={n}", n % 40),
        2 => "git status".to_owned(),
        _ => format!("npm i pkg{n}"),
    };
    door.ask(session, &command, Wait::Defer);
}

pub fn cost_of(sandbox: &Sandbox, args: &[&str]) -> Cost {
    let started = Instant::now();
    let mut child = sandbox.command(args).stdout(Stdio::null()).spawn().unwrap();
    let mut peak_megabytes = 0.0_f64;
    loop {
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success(), "{args:?}");
            return Cost { time: started.elapsed(), peak_megabytes };
        }
        peak_megabytes = peak_megabytes.max(megabytes(child.id(), "VmHWM"));
        std::thread::sleep(PAUSE_BETWEEN_LOOKS);
    }
}

/// Fills the log, and reports at each of its sizes.
fn grow(sandbox: &Sandbox, door: &mut Door) {
    let daemon = sandbox.daemon_pid().unwrap();
    let mut made = 0;
    for total in [0, 100_000, 1_000_000] {
        while made < total {
            for n in made..made + BATCH {
                ask(sandbox, door, n);
            }
            door.skip(BATCH);
            made += BATCH;
        }
        let one_more = median_time(made..made + TIMED_DECISIONS, |n| {
            ask(sandbox, door, n);
            door.skip(1);
        });
        made += TIMED_DECISIONS;
        report(&format!("{total} records: one more decision"), one_more);
        report(&format!("{total} records: the daemon's memory, in MB"), megabytes(daemon, "VmRSS"));
        let verifying = cost_of(sandbox, &["verify"]);
        report(&format!("{total} records: verify, in {:.1} MB", verifying.peak_megabytes), verifying.time);
    }
}

pub fn run() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(npm *)']");
    let mut door = Door::open(&sandbox, None);
    grow(&sandbox, &mut door);
    report("the store, in MB", sandbox.store().metadata().unwrap().len() >> 20);
    for args in SEARCHES {
        let times = (0..5).map(|_| cost_of(&sandbox, args).time);
        report(&format!("sayso {}", args.join(" ")), median(times));
    }
    for args in FULL_READS {
        let cost = cost_of(&sandbox, args);
        report(&format!("sayso {}, in {:.1} MB", args.join(" "), cost.peak_megabytes), cost.time);
    }
}
