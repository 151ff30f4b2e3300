//! Two hundred real gates on one broker, with a million records and 5,000 waiting requests. It needs Linux.

use std::process::Command;
use std::time::Duration;

use futures_util::StreamExt;
use sayso_gate::{Session, Store, Wait, Watch};

use super::{block_on, gate_at, policy_for, trips};
use crate::load::Door;
use crate::log::{self, BATCH, cost_of};
use crate::support::nats::Nats;
use crate::support::{Sandbox, text};
use crate::{megabytes, report, time};

const GATES: usize = 200;
const RECORDS_EACH: usize = 5000;
const WAITING_EACH: usize = 25;
/// How many records each gate then sends singly.
const SINGLES_EACH: usize = 100;
/// A whole number of the askers' beats.
const IDLING: Duration = Duration::from_secs(6);
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

const READS: &[&[&str]] = &[
    &["log", "--team", "-n", "20"],
    &["log", "--team", "--agent", "codex", "--result", "denied"],
    &["log", "--team", "--text", "never said"],
    &["log", "--team", "--machine", "no-such"],
    &["stats", "--team"],
];

struct Crowd {
    gates: Vec<Sandbox>,
    /// Each request goes to both. The second is offline at first.
    members: [Sandbox; 2],
    /// It is dropped last, since a gate that stops waits for its broker.
    nats: Nats,
}

pub fn run() {
    let Some(nats) = Nats::start() else { return };
    let crowd = Crowd::around(nats);
    let exporting = time(|| {
        for gate in &crowd.gates {
            gate.start_daemon();
        }
        crowd.wait_for_export();
    });
    report("200 gates start, and export a million records", exporting);
    crowd.idle("none waiting");
    for args in READS {
        crowd.read(args);
    }

    let [member, latecomer] = &crowd.members;
    let mut inbox = Door::as_configured(member, Some("everything"));
    let mut doors: Vec<Door> = crowd.gates.iter().map(|gate| Door::as_configured(gate, None)).collect();
    let burst = time(|| {
        for n in 0..WAITING_EACH {
            for (door, gate) in doors.iter_mut().zip(&crowd.gates) {
                door.hold(gate, n);
            }
        }
        inbox.skip(GATES * WAITING_EACH);
    });
    drop(inbox);
    report("5,000 requests at once reach a member", burst);
    report("a member who comes online sees them all", time(|| block_on(come_online(latecomer))));
    block_on(trips("in the crowd", &crowd.gates[0], member));
    crowd.idle("5,000 waiting");
    crowd.weigh();

    report("20,000 records are exported singly", time(|| crowd.send_singles(&mut doors)));
    crowd.read(&["log", "--team", "-n", "20000"]);
}

impl Crowd {
    /// Each gate starts with a copy of one store.
    fn around(nats: Nats) -> Self {
        let members = [(); 2].map(|()| gate_at(&nats.url()));
        let policy = policy_for(&members.each_ref());
        let model = gate_with_records();
        let mut gates = Vec::new();
        for _ in 0..GATES {
            let gate = gate_at(&nats.url());
            gate.policy(&policy);
            gate.ok(&["team", "key"]);
            std::fs::copy(model.store(), gate.store()).unwrap();
            gates.push(gate);
        }
        Self { gates, members, nats }
    }

    fn wait_for_export(&self) {
        for gate in &self.gates {
            let store = Store::open(&gate.store()).unwrap();
            while store.cursor("team").unwrap() < store.last_seq().unwrap() {
                std::thread::sleep(BETWEEN_LOOKS);
            }
        }
    }

    /// A gate that is not busy has one record in each message.
    fn send_singles(&self, doors: &mut [Door]) {
        for _ in 0..SINGLES_EACH {
            for (door, gate) in doors.iter_mut().zip(&self.gates) {
                door.ask(Session::new("claude", "s", &gate.work), "git status", Wait::Defer);
                door.skip(1);
            }
            self.wait_for_export();
        }
    }

    fn read(&self, args: &[&str]) {
        let cost = cost_of(&self.members[0], args);
        report(&format!("{}, in {:.0} MB", args.join(" "), cost.peak_megabytes), cost.time);
    }

    fn idle(&self, state: &str) {
        let mut watched = vec![("the broker", u64::from(self.nats.pid())), ("a gate", pid_of(&self.gates[1]))];
        watched.extend(self.members[0].daemon_pid().map(|pid| ("a member", pid)));
        let before: Vec<Duration> = watched.iter().map(|(_, pid)| processor_time(*pid)).collect();
        std::thread::sleep(IDLING);
        for ((name, pid), before) in watched.into_iter().zip(before) {
            let share = processor_time(pid).saturating_sub(before).div_duration_f64(IDLING);
            report(&format!("idle, {state}: {name}, in % of a core"), share * 100.0);
        }
        let messages = block_on(messages_while_idle(&self.nats));
        report(&format!("idle, {state}: messages a second"), messages / IDLING.as_secs());
    }

    fn weigh(&self) {
        report("the broker's memory, in MB", megabytes(self.nats.pid(), "VmRSS"));
        report("the broker's peak memory, in MB", megabytes(self.nats.pid(), "VmHWM"));
        for (name, gate) in [("a gate", &self.gates[1]), ("a member", &self.members[1])] {
            report(&format!("{name}'s memory, in MB"), megabytes(pid_of(gate), "VmRSS"));
            report(&format!("{name}'s memory with shared pages shared out"), megabytes(pid_of(gate), "Pss"));
        }
        let usage = text(&Command::new("du").arg("-sm").arg(self.nats.store()).output().unwrap().stdout);
        report("the broker's disk, in MB", usage.split_whitespace().next().unwrap().parse::<u64>().unwrap());
    }
}

/// Its daemon has stopped, so its store is whole in one file.
fn gate_with_records() -> Sandbox {
    let gate = Sandbox::new();
    gate.policy("deny = ['Bash(npm *)']");
    let mut door = Door::open(&gate, None);
    for first in (0..RECORDS_EACH).step_by(BATCH) {
        for n in first..first + BATCH {
            log::ask(&gate, &mut door, n);
        }
        door.skip(BATCH);
    }
    drop(door);
    gate.ok(&["daemon", "stop"]);
    gate
}

async fn come_online(member: &Sandbox) {
    member.start_daemon();
    let inbox = member.connect();
    inbox.watch(Watch::Everything).take(GATES * WAITING_EACH).count().await;
}

async fn messages_while_idle(nats: &Nats) -> u64 {
    let client = async_nats::connect(nats.url()).await.unwrap();
    let all = client.subscribe(">").await.unwrap();
    all.take_until(tokio::time::sleep(IDLING)).count().await as u64
}

fn pid_of(gate: &Sandbox) -> u64 {
    gate.daemon_pid().unwrap()
}

/// Of the threads that the process has now.
fn processor_time(pid: u64) -> Duration {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{pid}/task")).unwrap() {
        let figures = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap_or_default();
        total += Duration::from_nanos(figures.split(' ').next().unwrap().parse().unwrap_or_default());
    }
    total
}
