//! Askers and front-ends that answer, cancel, stall and vanish at random, around a daemon that keeps being killed.
//!
//! `SAYSO_FAULT_REQUESTS`, `SAYSO_FAULT_KILLS` and `SAYSO_FAULT_SEED` make a longer or another run. The seed fixes what
//! each party does, but not how the system schedules them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures_util::StreamExt;
use parking_lot::Mutex;
use sayso_gate::*;
use sayso_wire::RemoteGate;
use tokio::task::JoinSet;

use crate::support::{Sandbox, eventually, kill};

const ASKERS: u64 = 24;
const FRONT_ENDS: u64 = 6;

struct World {
    sandbox: Sandbox,
    asked: AtomicU64,
    /// How each request ended, by the word of every party that heard.
    told: Mutex<Vec<(String, Ending)>>,
    /// The requests that some front-end tried to approve.
    approved: Mutex<HashSet<String>>,
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

fn connect(world: &World) -> Arc<dyn Gate> {
    let socket = world.sandbox.store().with_extension("sock");
    RemoteGate::new("test", None, move || {
        let socket = socket.clone();
        async move {
            loop {
                match tokio::net::UnixStream::connect(&socket).await {
                    Ok(stream) => return Ok(stream),
                    Err(_) => tokio::time::sleep(Duration::from_millis(2)).await,
                }
            }
        }
    })
}

async fn asker(world: Arc<World>, mut random: Rng, total: u64) {
    let (mut gate, store) = (connect(&world), Mutex::new(Store::open(&world.sandbox.store()).unwrap()));
    for number in
        std::iter::repeat_with(|| world.asked.fetch_add(1, Ordering::Relaxed)).take_while(|number| *number < total)
    {
        let program = ["ls", "npm", "make", "make", "make"][random.usize(..5)];
        let session = Session::new("test", format!("s{}", random.u8(..4)), &world.sandbox.work);
        let mut question =
            Question::new(session, Origin::default(), Ask::about("Shell", Call::shell(format!("{program} n{number}"))));
        question.timeout_ms = (random.u8(..20) == 0).then_some(1);
        let patience =
            if random.u8(..8) == 0 { Duration::from_millis(random.u64(..3)) } else { Duration::from_secs(60) };
        match tokio::time::timeout(patience, gate.ask(question)).await {
            Ok(outcome) => {
                // This is the moment at which the tool would run.
                let record = store.lock().decision(&outcome.request_id).unwrap();
                assert_eq!(record.and_then(|record| record.result), Some(outcome.result), "{outcome:?}");
                let was_allowed =
                    program == "ls" || program == "make" && world.approved.lock().contains(&outcome.request_id);
                assert!(was_allowed || !outcome.result.may_run(), "{outcome:?}");
            }
            Err(_) if patience.as_secs() > 0 => panic!("request {number} was never settled"),
            // The asker dies, connection and all.
            Err(_) if random.bool() => gate = connect(&world),
            Err(_) => {}
        }
    }
}

async fn front_end(world: Arc<World>, mut random: Rng) {
    loop {
        let gate = connect(&world);
        let mut updates = gate.watch(Watch::Everything).take(random.usize(1..400));
        while let Some(update) = updates.next().await {
            let Update::Requested(request) = update else { continue };
            let answer = match random.u8(..100) {
                0 => {
                    tokio::time::sleep(Duration::from_millis(30)).await;
                    Answer::reject(&request.id, None)
                }
                1..30 => Answer::reject(&request.id, Some("no".into())),
                chance => {
                    world.approved.lock().insert(request.id.clone());
                    if chance == 30 { Answer::grant(&request.id, Scope::Session) } else { Answer::approve(&request.id) }
                }
            };
            if let Ok(Answered { outcome, .. }) = gate.answer(answer).await {
                world.told.lock().push((outcome.request_id, outcome.result));
            }
        }
    }
}

#[tokio::test]
async fn nothing_runs_unrecorded_and_everything_settles_once() {
    let (total, kills) = (setting("SAYSO_FAULT_REQUESTS", 1500), setting("SAYSO_FAULT_KILLS", 15));
    let mut random = Rng::with_seed(setting("SAYSO_FAULT_SEED", 2027));
    let world = Arc::new(World {
        sandbox: Sandbox::new(),
        asked: 0.into(),
        told: Mutex::default(),
        approved: Mutex::default(),
    });
    world.sandbox.policy("deny = ['Bash(npm *)']");
    world.sandbox.write("~/.config/sayso/config.toml", "[notify]\ndesktop = false");
    world.sandbox.ok(&["pending"]);
    let (mut askers, mut front_ends) = (JoinSet::new(), JoinSet::new());
    (0..ASKERS).for_each(|_| _ = askers.spawn(asker(world.clone(), random.fork(), total)));
    (0..FRONT_ENDS).for_each(|_| _ = front_ends.spawn(front_end(world.clone(), random.fork())));
    let killing = world.clone();
    let killer = tokio::task::spawn_blocking(move || {
        for round in 0..kills {
            let due = (round * total + random.u64(..total)) / kills;
            eventually(|| (killing.asked.load(Ordering::Relaxed) >= due).then_some(()));
            assert!(kill("KILL", eventually(|| killing.sandbox.daemon_pid())));
            killing.sandbox.ok(&["pending"]);
        }
    });
    askers.join_all().await;
    killer.await.unwrap();
    front_ends.shutdown().await;

    // What died together with the daemon is cancelled once its asker has had time to come back.
    let store = rusqlite::Connection::open(world.sandbox.store()).unwrap();
    let is_drained = || store.query_one("SELECT count(*) = 0 FROM pending", [], |row| row.get(0)).unwrap();
    tokio::task::yield_now().await;
    eventually(|| (is_drained() && world.sandbox.rows(&["pending"]).is_empty()).then_some(()));
    let mut results = HashMap::new();
    Store::open(&world.sandbox.store())
        .unwrap()
        .each(&Filter::default(), |record| {
            results.insert(record.request_id, record.result).is_none() || panic!("settled twice")
        })
        .unwrap();
    assert!(world.told.lock().iter().all(|(id, result)| results[id] == Some(*result)));
    assert!(results.len() as u64 > total * 3 / 4);
    println!("{} records after {kills} kills: {}", results.len(), world.sandbox.ok(&["verify"]));
}
