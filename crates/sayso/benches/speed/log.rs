//! The audit log with a million records, made by the real daemon.

use std::process::Stdio;

use sayso_gate::{Session, Wait};

use crate::load::Door;
use crate::support::Sandbox;
use crate::{median, megabytes, report, time};

const BATCH: usize = 500;

fn decide(sandbox: &Sandbox, door: &mut Door, n: usize) {
    let session = Session::new(["claude", "codex", "gemini"][n / 7 % 3], format!("s{}", n / 250), &sandbox.work);
    let command = [
        format!("sed -n 1,{}p src/file{n}.rs", n % 300),
        format!("make task{} CASE={n}", n % 40),
        "git status".to_owned(),
        format!("npm i pkg{n}"),
    ];
    door.ask(session, &command[n % 4], Wait::Defer);
}

/// The command's time, and its peak memory as last seen while it ran.
fn command(sandbox: &Sandbox, args: &[&str]) -> (std::time::Duration, f64) {
    let mut peak = 0.0_f64;
    let taken = time(|| {
        let mut child = sandbox.command(args).stdout(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().inspect(|status| assert!(status.success())).is_none() {
            peak = peak.max(megabytes(child.id(), "VmHWM"));
            std::thread::sleep(std::time::Duration::from_micros(300));
        }
    });
    (taken, peak)
}

pub fn run() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(npm *)']");
    let (mut door, daemon, mut made) = (Door::open(&sandbox, None), sandbox.daemon_pid().unwrap(), 0);
    for total in [0, 100_000, 1_000_000] {
        while made < total {
            (made..made + BATCH).for_each(|n| decide(&sandbox, &mut door, n));
            door.skip(BATCH);
            made += BATCH;
        }
        report(
            &format!("{total} records: one more decision"),
            median((made..made + 2000).map(|n| time(|| (decide(&sandbox, &mut door, n), door.skip(1)).0))),
        );
        made += 2000;
        report(&format!("{total} records: the daemon's memory, in MB"), megabytes(daemon, "VmRSS"));
        let (taken, peak) = command(&sandbox, &["verify"]);
        report(&format!("{total} records: verify, in {peak:.1} MB"), taken);
    }
    report("the store, in MB", sandbox.store().metadata().unwrap().len() >> 20);
    for args in [
        &["log"][..],
        &["log", "--agent", "codex", "--result", "denied"],
        &["log", "--session", "s12"],
        &["log", "--result", "rejected"],
        &["log", "--text", "file4096.rs"],
        &["log", "--text", "never said"],
        &["log", "--until", "2020-01-01"],
        &["stats"],
        &["stats", "--agent", "codex", "--since", "1d"],
        &["suggest"],
    ] {
        report(&format!("sayso {}", args.join(" ")), median((0..5).map(|_| command(&sandbox, args).0)));
    }
    for args in [
        &["stats", "--tool", "Bash"][..],
        &["log", "--json"],
        &["log", "--csv"],
        &["check", "--history"],
        &["prune", "--before", "0s"],
    ] {
        let (taken, peak) = command(&sandbox, args);
        report(&format!("sayso {}, in {peak:.1} MB", args.join(" ")), taken);
    }
}
