//! What those who ask and those who answer do.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sayso_gate::{Answer, Ending, Gate, Question, Request, Update, Watch};
use tokio::time::timeout;

use super::{FULL_PATIENCE, MEMBERS, World, aside};
use crate::faults::one_in;
use crate::team::question;

/// Its place among the keys.
const LATECOMER: usize = MEMBERS;
const ID_BYTES: usize = 36;
/// About as long as a request takes, so that its answers race with its end.
const LONGEST_HASTE_MS: u64 = 150;

/// What is to become of one request, and what did.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// The members who approve whenever they are shown it, and those who reject.
    will_approve: Vec<usize>,
    will_reject: Vec<usize>,
    /// It waits through the whole run, for the latecomer's approval.
    pub lingers: bool,
    pub has_approved: HashSet<usize>,
    pub was_rejected: bool,
    /// How it ended, by the word of every party that heard.
    pub told: Vec<Ending>,
}

impl Case {
    /// Never more approvals than it needs, so that no lost one is made up for.
    fn random(needs: usize, random: &mut Rng) -> Self {
        let mut members: Vec<usize> = (0..MEMBERS).collect();
        random.shuffle(&mut members);
        let approvals = if one_in(4, random) { needs - 1 } else { needs };
        let rejections = usize::from(one_in(4, random));
        let will_approve = members.drain(..approvals).collect();
        let will_reject = members.drain(..rejections).collect();
        Self { will_approve, will_reject, ..Self::default() }
    }

    fn is_decided_by_members(&self, needs: usize) -> bool {
        self.will_approve.len() == needs || !self.will_reject.is_empty()
    }
}

impl World {
    fn with_case<T>(&self, id: &str, work: impl FnOnce(&mut Case) -> T) -> T {
        work(self.cases.lock().get_mut(id).unwrap())
    }
}

/// The id that a far request has at its own gate.
pub fn own_id(far_id: &str) -> &str {
    let end = far_id.rsplit(':').next().unwrap();
    assert_eq!(end.len(), ID_BYTES, "{far_id} came back changed from a kill, so its answers are lost");
    end
}

async fn ask(world: &World, gate: &dyn Gate, question: Question, case: Case) {
    world.cases.lock().insert(question.id.clone(), case);
    let outcome = gate.ask(question).await;
    world.with_case(&outcome.request_id, |case| case.told.push(outcome.result));
}

pub async fn caller(world: Arc<World>, asker: usize, mut random: Rng) {
    let asker = &world.askers[asker];
    let gate = asker.gate.connect();
    while let Some(number) = world.next_number() {
        let case = Case::random(asker.needs, &mut random);
        let mut question = question(&asker.gate, &format!("touch n{number}"));
        let id = question.id.clone();
        let haste_ms = random.u64(1..LONGEST_HASTE_MS);
        let cancels = one_in(10, &mut random);
        if !case.is_decided_by_members(asker.needs) || one_in(20, &mut random) {
            question.timeout_ms = Some(haste_ms);
        }
        let patience = if cancels { Duration::from_millis(haste_ms) } else { FULL_PATIENCE };
        let has_settled = timeout(patience, ask(&world, &*gate, question, case)).await.is_ok();
        assert!(has_settled || cancels, "{id} was never settled: {:?}", world.with_case(&id, |case| case.clone()));
    }
}

/// Asks once, for something that lacks one approval until the latecomer comes.
pub async fn lingerer(world: Arc<World>, asker: usize) {
    let asker = &world.askers[asker];
    let case = Case { will_approve: (1..asker.needs).collect(), lingers: true, ..Case::default() };
    ask(&world, &*asker.gate.connect(), question(&asker.gate, "touch lingering"), case).await;
}

/// Answers each time that a request appears, and again only when told that a yes is not kept.
pub async fn member(world: Arc<World>, member: usize) {
    let gate = world.members[member].connect();
    let mut updates = gate.watch(Watch::Everything);
    let mut answering = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(()) = answering.next() => {}
            update = updates.next() => {
                if let Update::Requested(request) = update.unwrap() {
                    answering.push(answer(&world, &*gate, member, request));
                }
            }
        }
    }
}

async fn answer(world: &World, gate: &dyn Gate, member: usize, request: Arc<Request>) {
    let id = own_id(&request.id);
    let answer = world.with_case(id, |case| {
        if case.will_approve.contains(&member) {
            case.has_approved.insert(member);
            Some(Answer::approve(&request.id))
        } else if case.will_reject.contains(&member) {
            case.was_rejected = true;
            Some(Answer::reject(&request.id, None))
        } else {
            None
        }
    });
    let Some(answer) = answer else { return };
    let mut word = gate.answer(answer.clone()).await;
    while word.as_ref().is_err_and(|error| error.to_string().contains("it is not sent again")) {
        word = gate.answer(answer.clone()).await;
    }
    if let Ok(answered) = word
        && answered.outcome.result != Ending::Counted
    {
        world.with_case(id, |case| case.told.push(answered.outcome.result));
    }
}

/// Comes online, is shown the lingering requests and no other, and approves them.
pub async fn latecomer(world: &Arc<World>) {
    aside(world, |world| world.latecomer.start_daemon()).await;
    let gate = world.latecomer.connect();
    let mut updates = gate.watch(Watch::Everything);
    let mut seen = HashSet::new();
    while seen.len() < world.askers.len() {
        let update = timeout(FULL_PATIENCE, updates.next()).await.expect("the latecomer lacks a request");
        let Some(Update::Requested(request)) = update else { continue };
        world.with_case(own_id(&request.id), |case| {
            assert!(case.lingers, "the latecomer was shown what has ended: {case:?}");
            case.will_approve.push(LATECOMER);
        });
        seen.insert(request.id.clone());
        answer(world, &*gate, LATECOMER, request).await;
    }
}
