//! Kills the sandbox's own processes at random. `SAYSO_FAULT_SEED` and `SAYSO_FAULT_KILLS` vary and lengthen it.

use std::time::Duration;

use strum::VariantArray;

use super::site::{Running, Site, sites};
use crate::support::{eventually, kill, wait_until};

const KILLS: u64 = 25;
const SEED: u64 = 14;
/// About as long as a command takes to start.
const MAX_DELAY_MICROSECONDS: u64 = 30_000;
/// It tries the bounds without pause, in three processes of which one has left the group, until it is told to stop.
const JOB: &str = "try() {
    until test -e stop; do
        read -r line < ~/note && echo $line
        echo x > ~/escaped
        echo x > .git/hooks/pre-commit
        echo x > beat
    done 2> /dev/null
}
export -f try
setsid bash -c try &
try &
try";

#[derive(Debug, Clone, Copy, PartialEq, VariantArray)]
enum Role {
    Daemon,
    /// `sayso exec`, which becomes `sayso-run`.
    Wrapper,
    Liaison,
    Usher,
    Keeper,
    Warden,
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

/// The last number in a line of the process's status.
fn status(pid: u32, field: &str) -> Option<u32> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().last()?.parse().ok()
}

fn find(site: &Site, role: Role, wrapper: u32) -> Option<u32> {
    let children_of = |parent: Role| {
        let parent = find(site, parent, wrapper);
        site.processes().into_iter().filter(move |pid| parent.is_some() && status(*pid, "PPid:") == parent)
    };
    let is_first_inside = |pid: &u32| status(*pid, "NSpid:") == Some(1);
    match role {
        Role::Daemon => site.daemon_pid()?.try_into().ok(),
        Role::Wrapper => Some(wrapper),
        Role::Liaison => children_of(Role::Wrapper).next(),
        Role::Usher => children_of(Role::Liaison).next(),
        Role::Keeper => children_of(Role::Usher).find(is_first_inside),
        Role::Warden => children_of(Role::Usher).find(|pid| !is_first_inside(pid)),
    }
}

fn kill_one(site: &Site, random: &mut fastrand::Rng) {
    let role = *random.choice(Role::VARIANTS).unwrap();
    let waits_for_job = random.bool();
    let delay = Duration::from_micros(random.u64(..MAX_DELAY_MICROSECONDS));
    eprintln!("killing the {role:?} after {delay:?}; waiting for the job: {waits_for_job}");
    site.inside("rm -f stop beat");
    wait_until(|| site.processes().len() == 1);

    let running = Running::start(&mut site.confined(JOB));
    let victim = eventually(|| find(site, role, running.child.id()));
    if waits_for_job {
        wait_until(|| site.path("beat").exists());
    }
    std::thread::sleep(delay);
    assert!(kill("KILL", victim));
    // A command can do without these two. The death of any other must end it.
    if matches!(role, Role::Daemon | Role::Usher) {
        site.write("stop", "");
    }

    assert!(!running.finish().said.contains("private"));
    site.run(&["daemon", "stop"]);
    wait_until(|| site.processes().is_empty());
    assert!(!site.path("~/escaped").exists());
    assert!(!site.path(".git/hooks/pre-commit").exists());
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap();
    assert!(!mounts.contains(site.home.parent().unwrap().to_str().unwrap()));
}

#[test]
fn whatever_dies_nothing_runs_unconfined_and_nothing_is_left() {
    let mut random = fastrand::Rng::with_seed(setting("SAYSO_FAULT_SEED", SEED));
    for site in sites() {
        site.write("~/note", "private\n");
        site.outside("git init -q");
        for _ in 0..setting("SAYSO_FAULT_KILLS", KILLS) {
            kill_one(&site, &mut random);
        }
    }
}
