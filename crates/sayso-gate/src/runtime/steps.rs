//! The calls that have a checkpoint and have not ended. It does no work on the checkpoints themselves.

use std::time::{Duration, Instant};

use sayso_policy::Call;

use crate::request::{Question, Stage};
use crate::session::SessionKey;
use crate::step::OpenStep;

/// A call that comes this soon after the last answer to its agent may run beside the calls before it.
const PARALLEL_WITHIN: Duration = Duration::from_secs(2);
/// A step that nobody has ended by then is taken to be over.
const LONGEST_UNTOLD: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(super) struct Steps {
    /// Oldest first.
    running: Vec<Running>,
}

/// Who makes a call. A subagent works beside its parent.
#[derive(Clone, PartialEq)]
pub(super) struct Actor {
    pub session: SessionKey,
    subagent: Option<String>,
}

/// What tells a call from others.
#[derive(Clone)]
pub(super) struct Identity {
    pub actor: Actor,
    tool_call_id: String,
    call: Call,
    stage: Stage,
    tells_end: bool,
}

struct Running {
    step: OpenStep,
    identity: Identity,
    begun: Instant,
    /// When it, or the latest call beside it, was answered.
    last_answer: Instant,
}

impl Actor {
    pub fn of(question: &Question) -> Self {
        Self { session: question.session.key.clone(), subagent: question.origin.agent_id.clone() }
    }
}

impl Identity {
    pub fn of(question: &Question) -> Self {
        Self {
            actor: Actor::of(question),
            tool_call_id: question.origin.tool_call_id.clone(),
            call: question.ask.call().inner().clone(),
            stage: question.stage,
            tells_end: question.tells_end,
        }
    }
}

impl Steps {
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    pub fn has(&self, id: &str) -> bool {
        self.running.iter().any(|running| running.step.id == id)
    }

    pub fn add(&mut self, step: OpenStep, identity: Identity) {
        self.remove(&step.id);
        let now = Instant::now();
        self.running.push(Running { step, identity, begun: now, last_answer: now });
    }

    pub fn remove(&mut self, id: &str) {
        self.running.retain(|running| running.step.id != id);
    }

    /// The step that an earlier request for the same call has begun.
    pub fn continued_by(&mut self, id: &str, later: &Identity) -> Option<OpenStep> {
        let is_later_stage = matches!(later.stage, Stage::Repeat | Stage::Closing);
        let running = self.running.iter_mut().rev().find(|running| {
            let earlier = &running.identity;
            let may_come_again = matches!(earlier.stage, Stage::Opening | Stage::Repeat);
            let is_same_work = earlier.actor.session == later.actor.session && earlier.call == later.call;
            is_same_work && (running.step.id == id || (may_come_again && is_later_stage))
        })?;
        if !later.tool_call_id.is_empty() {
            running.identity.tool_call_id.clone_from(&later.tool_call_id);
        }
        Some(running.step.clone())
    }

    /// Takes out the step of a call that has run.
    pub fn take_call(&mut self, session: &SessionKey, tool_call_id: &str, call: &Call) -> Option<OpenStep> {
        let at = self.running.iter().position(|Running { identity, .. }| {
            let have_ids = !tool_call_id.is_empty() && !identity.tool_call_id.is_empty();
            let is_same = if have_ids { identity.tool_call_id == tool_call_id } else { identity.call == *call.inner() };
            is_same && identity.actor.session == *session
        })?;
        Some(self.running.remove(at).step)
    }

    /// Takes out the steps that a new call shows to be over.
    pub fn take_overtaken(&mut self, actor: &Actor) -> Vec<OpenStep> {
        self.take(|Running { identity, last_answer, .. }| {
            identity.actor == *actor && !identity.tells_end && last_answer.elapsed() > PARALLEL_WITHIN
        })
    }

    pub fn take_overdue(&mut self) -> Vec<OpenStep> {
        self.take(|running| running.begun.elapsed() > LONGEST_UNTOLD)
    }

    fn take(&mut self, is_over: impl Fn(&Running) -> bool) -> Vec<OpenStep> {
        self.running.extract_if(.., |running| is_over(running)).map(|running| running.step).collect()
    }

    /// Some agents put all the calls of one reply, one after another, before they run any.
    pub fn note_answer(&mut self, actor: &Actor) {
        for running in self.running.iter_mut().filter(|running| running.identity.actor == *actor) {
            running.last_answer = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Ask, Origin, Session};

    fn question() -> Question {
        Question::new(Session::new("agent", "s", "/work"), Origin::default(), Ask::about("Bash", Call::shell("make")))
    }

    #[test]
    fn a_new_call_ends_only_its_own_agents_untold_steps_that_are_not_beside_it() {
        let of_subagent = Origin { agent_id: Some("helper".to_owned()), ..Origin::default() };
        let mut steps = Steps::default();
        let mut add = |id: &str, question: Question, age| {
            steps.add(OpenStep { id: id.to_owned(), workspaces: Vec::new() }, Identity::of(&question));
            steps.running.last_mut().unwrap().last_answer -= age;
        };
        add("earlier", question(), 2 * PARALLEL_WITHIN);
        add("will be told", Question { tells_end: true, ..question() }, 2 * PARALLEL_WITHIN);
        add("a subagent's", Question { origin: of_subagent, ..question() }, 2 * PARALLEL_WITHIN);
        add("beside it", question(), Duration::ZERO);
        let over: Vec<String> = steps.take_overtaken(&Actor::of(&question())).into_iter().map(|step| step.id).collect();
        assert_eq!(over, ["earlier"]);
    }
}
