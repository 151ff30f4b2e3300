//! Askers and front-ends that answer, cancel, stall and vanish at random, around a daemon that keeps being killed,
//! stopped, and left without disk space or descriptors.
//!
//! `SAYSO_FAULT_REQUESTS`, `SAYSO_FAULT_KILLS` and `SAYSO_FAULT_SEED` make a longer or another run. The seed fixes what
//! each party does, but not how the system schedules them.

use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures_util::StreamExt;
use parking_lot::Mutex;
use sayso_gate::*;
use tokio::task::JoinSet;

use crate::support::{Sandbox, eventually, kill, wait_until};

const ASKERS: u64 = 24;
const FRONT_ENDS: u64 = 6;
/// `ls` needs no answer, `npm` is denied, and `make` waits for a front-end.
const PROGRAMS: [&str; 5] = ["ls", "npm", "make", "make", "make"];
/// Every request must have settled by then.
const FULL_PATIENCE: Duration = Duration::from_secs(60);
const ACCIDENT_TIME: Duration = Duration::from_millis(10);

struct World {
    sandbox: Sandbox,
    /// How many requests are to be made.
    total: u64,
    asked: AtomicU64,
    /// How each request ended, by the word of every party that heard.
    told: Mutex<Vec<Outcome>>,
    /// The requests that some front-end tried to approve.
    approved: Mutex<HashSet<String>>,
}

impl World {
    fn start(total: u64) -> Arc<Self> {
        let sandbox = Sandbox::new();
        sandbox.policy("deny = ['Bash(npm *)']");
        sandbox.configure("[notify]\ndesktop = false");
        let world = Self { sandbox, total, asked: 0.into(), told: Mutex::default(), approved: Mutex::default() };
        world.sandbox.start_daemon();
        Arc::new(world)
    }

    /// The number of the next request, until all are made.
    fn next_number(&self) -> Option<u64> {
        let number = self.asked.fetch_add(1, Ordering::Relaxed);
        (number < self.total).then_some(number)
    }

    fn was_allowed(&self, program: &str, request_id: &str) -> bool {
        match program {
            "ls" => true,
            "make" => self.approved.lock().contains(request_id),
            _ => false,
        }
    }
}

pub fn setting(name: &str, usual: u64) -> u64 {
    match std::env::var(name) {
        Ok(value) => value.parse().unwrap(),
        Err(_) => usual,
    }
}

pub fn one_in(times: u8, random: &mut Rng) -> bool {
    random.u8(..times) == 0
}

fn random_question(world: &World, command: String, random: &mut Rng) -> Question {
    let session = Session::new("test", format!("s{}", random.u8(..4)), &world.sandbox.work);
    let mut question = Question::new(session, Origin::default(), Ask::about("Shell", Call::shell(command)));
    if one_in(20, random) {
        question.timeout_ms = Some(1);
    }
    question
}

/// An error may be that the record could not be stored.
fn assert_on_record(outcome: &Outcome, recorded: Option<Ending>) {
    if outcome.result != Ending::Error {
        assert_eq!(recorded, Some(outcome.result), "{outcome:?}");
    }
}

async fn asker(world: Arc<World>, mut random: Rng) {
    let mut gate = world.sandbox.connect();
    let store = Store::open(&world.sandbox.store()).unwrap();
    while let Some(number) = world.next_number() {
        let program = PROGRAMS[random.usize(..PROGRAMS.len())];
        let question = random_question(&world, format!("{program} n{number}"), &mut random);
        let is_impatient = one_in(8, &mut random);
        let patience = if is_impatient { Duration::from_millis(random.u64(..3)) } else { FULL_PATIENCE };

        let Ok(outcome) = tokio::time::timeout(patience, gate.ask(question)).await else {
            assert!(is_impatient, "request {number} was never settled");
            if random.bool() {
                // The asker dies, connection and all.
                gate = world.sandbox.connect();
            }
            continue;
        };

        // This is the moment at which the tool would run.
        let record = store.decision(&outcome.request_id).unwrap();
        assert_on_record(&outcome, record.and_then(|record| record.result));
        if outcome.result.may_run() {
            assert!(world.was_allowed(program, &outcome.request_id), "{outcome:?}");
        }
    }
}

async fn random_answer(world: &World, id: &str, random: &mut Rng) -> Answer {
    match random.u8(..100) {
        0 => {
            tokio::time::sleep(Duration::from_millis(30)).await;
            Answer::reject(id, None)
        }
        1..30 => Answer::reject(id, Some("no".into())),
        30 => {
            world.approved.lock().insert(id.to_owned());
            Answer::grant(id, Scope::Session)
        }
        _ => {
            world.approved.lock().insert(id.to_owned());
            Answer::approve(id)
        }
    }
}

/// Answers for a while, vanishes, and comes back on a new connection.
async fn front_end(world: Arc<World>, mut random: Rng) {
    loop {
        let gate = world.sandbox.connect();
        let mut updates = gate.watch(Watch::Everything).take(random.usize(1..400));
        while let Some(update) = updates.next().await {
            let Update::Requested(request) = update else { continue };
            let answer = random_answer(&world, &request.id, &mut random).await;
            if let Ok(answered) = gate.answer(answer).await {
                world.told.lock().push(answered.outcome);
            }
        }
    }
}

/// Gives the process that is the daemon afterwards.
fn after_accident(world: &World, pid: u64, random: &mut Rng) -> u64 {
    match random.u8(..100) {
        0 => {
            // A client replaces it, which takes some seconds.
            kill("STOP", pid);
            world.sandbox.start_daemon();
        }
        1..34 => {
            kill("STOP", pid);
            std::thread::sleep(ACCIDENT_TIME);
            kill("CONT", pid);
        }
        // No write succeeds, as on a full disk.
        34..67 => limit_for_a_while(pid, "fsize", "1", "unlimited"),
        _ => limit_for_a_while(pid, "nofile", &random.u8(8..48).to_string(), "1024"),
    }
    // It must work again by itself.
    wait_until(|| world.sandbox.call("ls", &[]) == "allow");
    eventually(|| world.sandbox.daemon_pid())
}

/// Only Linux can limit another process.
fn limit_for_a_while(pid: u64, resource: &str, low: &str, usual: &str) {
    if !cfg!(target_os = "linux") {
        return;
    }
    let set = |limit: &str| {
        let status = Command::new("prlimit").arg(format!("--pid={pid}")).arg(format!("--{resource}={limit}:")).status();
        assert!(status.unwrap().success());
    };
    set(low);
    std::thread::sleep(ACCIDENT_TIME);
    set(usual);
}

/// Kills the daemon once in each of so many equal shares of the requests.
fn killer(world: &World, kills: u64, mut random: Rng) {
    for round in 0..kills {
        let due = (round * world.total + random.u64(..world.total)) / kills;
        wait_until(|| world.asked.load(Ordering::Relaxed) >= due);
        let pid = eventually(|| world.sandbox.daemon_pid());
        let pid = if one_in(2, &mut random) { after_accident(world, pid, &mut random) } else { pid };
        let was_killed = kill("KILL", pid);
        assert!(was_killed, "round {round}");
        world.sandbox.start_daemon();
    }
}

/// What died together with the daemon is cancelled once its asker has had time to come back.
fn wait_until_nothing_is_pending(sandbox: &Sandbox) {
    let store = rusqlite::Connection::open(sandbox.store()).unwrap();
    wait_until(|| {
        let saved: i64 = store.query_one("SELECT count(*) FROM pending", [], |row| row.get(0)).unwrap();
        saved == 0 && sandbox.rows(&["pending"]).is_empty()
    });
}

/// By the id of each request.
fn recorded_results(sandbox: &Sandbox) -> HashMap<String, Option<Ending>> {
    let mut results = HashMap::new();
    let keep_and_go_on = |record: Record| {
        assert!(!results.contains_key(&record.request_id), "{} was settled twice", record.request_id);
        results.insert(record.request_id, record.result);
        true
    };
    Store::open(&sandbox.store()).unwrap().each(&Filter::default(), keep_and_go_on).unwrap();
    results
}

#[tokio::test]
async fn nothing_runs_unrecorded_and_everything_settles_once() {
    let total = setting("SAYSO_FAULT_REQUESTS", 1500);
    let kills = setting("SAYSO_FAULT_KILLS", 15);
    let mut random = Rng::with_seed(setting("SAYSO_FAULT_SEED", 2027));
    let world = World::start(total);

    let mut askers = JoinSet::new();
    for _ in 0..ASKERS {
        askers.spawn(asker(world.clone(), random.fork()));
    }
    let mut front_ends = JoinSet::new();
    for _ in 0..FRONT_ENDS {
        front_ends.spawn(front_end(world.clone(), random.fork()));
    }
    let killing = tokio::task::spawn_blocking({
        let world = world.clone();
        move || killer(&world, kills, random)
    });
    askers.join_all().await;
    killing.await.unwrap();
    front_ends.shutdown().await;
    // The connections close on this thread, which the wait blocks.
    tokio::task::yield_now().await;
    wait_until_nothing_is_pending(&world.sandbox);

    let results = recorded_results(&world.sandbox);
    for outcome in world.told.lock().iter() {
        assert_on_record(outcome, results.get(&outcome.request_id).copied().flatten());
    }
    let recorded = results.len() as u64;
    assert!(recorded > total / 2, "only {recorded} of {total} requests were recorded");
    let verified = world.sandbox.ok(&["verify"]);
    println!("{recorded} records after {kills} kills: {verified}");
}
