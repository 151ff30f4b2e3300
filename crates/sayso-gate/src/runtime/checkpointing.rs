//! Takes a checkpoint before each call that may write.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sayso_policy::{Cover, Decision, Footprint, Verdict, resolve};
use sayso_sandbox::checkpoints::{Call, Checkpoints, Error, Limits, Workspace, Writer};
use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::ApprovalRuntime;
use super::amending::conduct_for_amended;
use super::judging::{Case, Judged};
use super::optional::{OPTIONAL_TIME, holds_programs_data};
use super::steps::{Actor, Identity};
use crate::cover::{cover_of, losses_in_question, lost_in, no_checkpoint};
use crate::gate::GateError;
use crate::home::Home;
use crate::masking::masked_description;
use crate::outcome::{Ending, Outcome};
use crate::policies::PolicyFiles;
use crate::record::ApprovalMode;
use crate::request::{Question, Stage, Wait};
use crate::step::OpenStep;
use crate::team_settings::TeamSettings;

/// A call does not wait longer for its checkpoint. The work goes on, so that the next one is quick.
const CHECKPOINT_TIME: Duration = Duration::from_secs(15);
const SETTING: &str = "checkpoints";
const CRASHED: &str = "taking it crashed";

/// What is left to do about checkpoints once a call has its outcome.
pub(super) enum Plan {
    Nothing,
    /// It needs none, but its agent has other calls running.
    NoteAnswer(Actor),
    Step(Box<Planned>),
}

pub(super) struct Planned {
    checkpoints: Arc<Checkpoints>,
    step: OpenStep,
    call: Call,
    identity: Identity,
    state: StepState,
    need: Need,
    /// The agent's own dialog is up, so the call has not started.
    is_at_prompt: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// The sandbox or `config.toml` asks for checkpoints, so without one a call asks.
    Required,
    Optional,
}

#[derive(Clone, Copy, PartialEq)]
enum StepState {
    NotBegun,
    Begun,
    /// By an earlier request for the same call.
    BegunEarlier,
}

/// A person's checkpoints, which hold no secret file and none of Sayso's own.
pub(crate) fn checkpoints_of(home: &Home) -> Checkpoints {
    let glossary = home.glossary;
    let own_folders = [resolve(&home.config), resolve(&home.data)];
    let is_secret = move |path: &Path, is_folder: bool| {
        if own_folders.iter().any(|own| path.starts_with(own)) {
            return true;
        }
        // A folder's name counts only if it makes all that is in it secret, as `.ssh` does and `credentials` does not.
        if is_folder { glossary.is_secret_file(&path.join("any")) } else { glossary.is_secret_file(path) }
    };
    let checkpoints = Checkpoints::new(home.checkpoints_folder(), Limits::default(), Arc::new(is_secret));
    keep_out_teams_secrets(&checkpoints, home);
    checkpoints
}

/// While the settings are broken, those that they named before stay out.
fn keep_out_teams_secrets(checkpoints: &Checkpoints, home: &Home) {
    for file in TeamSettings::secret_files(home).unwrap_or_default() {
        checkpoints.keep_out(resolve(&file));
    }
}

/// `None` if they are off.
fn need_without_sandbox(home: &Home) -> Option<Need> {
    match configured(home) {
        Some(is_on) => is_on.then_some(Need::Required),
        None => home.checkpoints_switch().exists().then_some(Need::Optional),
    }
}

/// What `config.toml` says of them. One that is broken turns them on if it may have meant to.
fn configured(home: &Home) -> Option<bool> {
    #[derive(Deserialize)]
    struct Settings {
        checkpoints: Option<bool>,
    }
    match PolicyFiles::read(&home.config_file()) {
        Ok(Some(text)) if text.contains(SETTING) => {
            let text = text.trim_start_matches('\u{feff}');
            let settings = toml::from_str(text).or_else(|_| serde_json::from_str(text));
            settings.map_or(Some(true), |settings: Settings| settings.checkpoints)
        }
        Ok(_) => None,
        Err(_) => Some(true),
    }
}

impl ApprovalRuntime {
    /// Takes the checkpoint of a call that is about to run unasked. What comes of that may change its decision.
    pub(super) async fn plan_step(&self, question: &mut Question, judged: &mut Judged) -> Result<Plan, GateError> {
        if question.stage == Stage::Within {
            return Ok(Plan::Nothing);
        }
        let Some(mut planned) = self.planned(question, judged) else { return Ok(self.pass_by(question)) };
        if planned.state == StepState::NotBegun {
            let overtaken = self.steps.lock().take_overtaken(&planned.identity.actor);
            self.end_as_gone(overtaken).await;
        }
        if planned.need == Need::Required
            && let Some(cover) = cover_for(&planned.checkpoints, &judged.decision).await
        {
            *judged = self.judge_with(cover, question).await?;
        }
        if judged.decision.verdict == Verdict::Allow && planned.state == StepState::NotBegun {
            match self.begin(&planned).await {
                Ok(()) => planned.state = StepState::Begun,
                Err(_) if planned.need == Need::Optional => return Ok(Plan::NoteAnswer(planned.identity.actor)),
                Err(why) => *judged = self.judge_with(Cover::Failed(why), question).await?,
            }
        }
        Ok(Plan::Step(planned.into()))
    }

    async fn judge_with(&self, cover: Cover, question: &mut Question) -> Result<Judged, GateError> {
        question.conduct.cover = cover;
        self.judge(&Case::new(&question.session, &question.ask, &question.conduct)).await
    }

    fn planned(&self, question: &Question, judged: &Judged) -> Option<Planned> {
        let Footprint { roots, paths, .. } = judged.decision.footprint.as_deref()?;
        let checkpoints = self.checkpoints.clone()?;
        let home = self.state.lock().home.clone()?;
        let need = if judged.wants_sandbox { Need::Required } else { need_without_sandbox(&home)? };
        let workspaces = self.workspaces_to_record(roots, need, &home)?;
        keep_out_teams_secrets(&checkpoints, &home);
        let identity = Identity::of(question);
        let earlier = self.steps.lock().continued_by(&question.id, &identity);
        let state = if earlier.is_some() { StepState::BegunEarlier } else { StepState::NotBegun };
        let step = earlier.unwrap_or_else(|| OpenStep { id: question.id.clone(), workspaces });
        let call = Call {
            id: step.id.clone(),
            agent: question.session.key.agent.clone(),
            session: question.session.key.session.clone(),
            description: masked_description(&question.ask),
            paths: paths.clone(),
        };
        Some(Planned { checkpoints, step, call, identity, state, need, is_at_prompt: question.wait == Wait::Race })
    }

    /// `None` if the call goes without a checkpoint.
    fn workspaces_to_record(&self, roots: &[PathBuf], need: Need, home: &Home) -> Option<Vec<PathBuf>> {
        if need == Need::Required {
            self.optional.lock().remove(roots);
            return Some(roots.to_vec());
        }
        let user = resolve(&home.user);
        let roots: Vec<PathBuf> = roots.iter().filter(|root| !holds_programs_data(root, &user)).cloned().collect();
        let mut optional = self.optional.lock();
        if roots.is_empty() || optional.is_set_aside(&roots) {
            return None;
        }
        optional.take_up(&roots);
        Some(roots)
    }

    /// How long a call waits for its step to begin or to end.
    pub(super) fn patience_for(&self, step: &OpenStep) -> Duration {
        if self.optional.lock().has(&step.workspaces) { OPTIONAL_TIME } else { CHECKPOINT_TIME }
    }

    /// For a call that needs no checkpoint, and waits for none.
    fn pass_by(&self, question: &Question) -> Plan {
        let is_new_call = matches!(question.stage, Stage::Sole | Stage::Opening);
        if !is_new_call || self.steps.lock().is_empty() {
            return Plan::Nothing;
        }
        let actor = Actor::of(question);
        let overtaken = self.steps.lock().take_overtaken(&actor);
        drop(self.end_as_gone(overtaken));
        Plan::NoteAnswer(actor)
    }

    /// The last thing before the asker is told.
    pub(super) async fn follow(&self, plan: Plan, outcome: Outcome) -> Outcome {
        let (actor, outcome) = match plan {
            Plan::Nothing => return outcome,
            Plan::NoteAnswer(actor) => (actor, outcome),
            Plan::Step(planned) if outcome.result.may_run() || outcome.result == Ending::Deferred => {
                (planned.identity.actor.clone(), self.let_start(*planned, outcome).await)
            }
            Plan::Step(planned) => {
                self.call_off(&planned).await;
                (planned.identity.actor, outcome)
            }
        };
        self.steps.lock().note_answer(&actor);
        outcome
    }

    /// The same for an outcome with another command, whose checkpoint takes the place of the one that was planned.
    pub(super) async fn follow_amended(&self, plan: Plan, mut question: Question, outcome: Outcome) -> Outcome {
        if let Plan::Step(planned) = &plan {
            self.call_off(planned).await;
        }
        let Some(ask) = outcome.amended.as_ref().and_then(|command| question.ask.with_command(command)) else {
            return Outcome::error(&question.id, "its call is no command");
        };
        question.ask = ask;
        question.conduct = conduct_for_amended(&question.conduct);
        let judged = match self.judge(&Case::new(&question.session, &question.ask, &question.conduct)).await {
            Ok(judged) => judged,
            Err(error) => return Outcome::error(&question.id, error),
        };
        let plan = match self.planned(&question, &judged) {
            Some(planned) => Plan::Step(planned.into()),
            None => Plan::NoteAnswer(Actor::of(&question)),
        };
        self.follow(plan, outcome).await
    }

    async fn let_start(&self, mut planned: Planned, outcome: Outcome) -> Outcome {
        let is_deferred = outcome.result == Ending::Deferred;
        if planned.is_at_prompt && is_deferred {
            // It was answered there, and may be over by now.
            return outcome;
        }
        if planned.is_at_prompt && planned.state == StepState::BegunEarlier {
            // What changed while the dialog was up is not the call's.
            self.forget_step(planned.step.clone()).await;
            planned.state = StepState::NotBegun;
        }
        if planned.state == StepState::NotBegun
            && let Err(why) = self.begin(&planned).await
        {
            if planned.need == Need::Optional {
                return outcome;
            }
            tracing::warn!("{why}");
            // A grant or a mode that came while it waited is no leave to run without one.
            let has_person = is_deferred || outcome.approval_mode == ApprovalMode::Manual;
            return if has_person { outcome } else { Outcome::error(&outcome.request_id, why) };
        }
        Outcome { step: Some(planned.step.into()), ..outcome }
    }

    async fn call_off(&self, planned: &Planned) {
        let step = planned.step.clone();
        match planned.state {
            StepState::NotBegun => {}
            // An agent may ask to leave its sandbox after the command has failed inside.
            StepState::BegunEarlier if !planned.is_at_prompt => self.end_as_gone(vec![step]).await,
            StepState::Begun | StepState::BegunEarlier => self.forget_step(step).await,
        }
    }

    /// The error says why there is no checkpoint.
    async fn begin(&self, planned: &Planned) -> Result<(), String> {
        if self.steps.lock().has(&planned.call.id) {
            return Err(no_checkpoint("its id belongs to another call"));
        }
        self.steps.lock().add(planned.step.clone(), planned.identity.clone());
        let mut told = self.begin_on_thread(planned);
        let why = match timeout(self.patience_for(&planned.step), &mut told).await {
            Ok(Ok(Ok(()))) => return Ok(()),
            Ok(Ok(Err(error))) => {
                self.forget_step(planned.step.clone()).await;
                no_checkpoint(error)
            }
            Ok(Err(_)) => no_checkpoint(CRASHED),
            Err(_) => too_slow(),
        };
        if planned.need == Need::Optional {
            tracing::warn!("calls in {:?} go without checkpoints for now: {why}", planned.step.workspaces);
            self.optional.lock().set_aside(&planned.step.workspaces);
        }
        self.steps.lock().remove(&planned.step.id);
        Err(why)
    }

    /// Once the receiver is dropped, no step is left begun.
    fn begin_on_thread(&self, planned: &Planned) -> oneshot::Receiver<Result<(), Error>> {
        let runtime = self.clone();
        let checkpoints = planned.checkpoints.clone();
        let roots = planned.step.workspaces.clone();
        let call = planned.call.clone();
        let (tell, told) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let begun = roots.iter().try_for_each(|root| {
                let workspace = checkpoints.of(root)?;
                let mut workspace = workspace.lock();
                if tell.is_closed() {
                    return Ok(());
                }
                runtime.end_orphans(&mut workspace, &call)?;
                workspace.begin(&call)?;
                if tell.is_closed() { workspace.forget(&call.id) } else { Ok(()) }
            });
            let is_late = matches!(tell.send(begun), Err(Ok(())));
            if is_late {
                runtime.take_up_if_quick(&checkpoints, &roots);
            }
        });
        told
    }

    /// The first look at a workspace reads all of it, so only a second tells whether calls can wait for one.
    fn take_up_if_quick(&self, checkpoints: &Checkpoints, roots: &[PathBuf]) {
        if !self.optional.lock().is_set_aside(roots) {
            return;
        }
        let started = Instant::now();
        let looked = roots.iter().try_for_each(|root| checkpoints.of(root)?.lock().look());
        if looked.is_ok() && started.elapsed() < OPTIONAL_TIME {
            self.optional.lock().take_up(roots);
        }
    }

    /// Ends the session's steps that an earlier daemon began.
    fn end_orphans(&self, workspace: &mut Workspace, call: &Call) -> Result<(), Error> {
        for earlier in workspace.running()? {
            let is_of_session = earlier.agent == call.agent && earlier.session == call.session;
            if is_of_session && !self.steps.lock().has(&earlier.id) {
                workspace.end(&earlier.id, &Writer::Gone)?;
            }
        }
        Ok(())
    }
}

/// `None` unless the decision may turn on it.
async fn cover_for(checkpoints: &Arc<Checkpoints>, decision: &Decision) -> Option<Cover> {
    let losses = losses_in_question(decision)?.to_vec();
    let checkpoints = checkpoints.clone();
    let looking = tokio::task::spawn_blocking(move || {
        cover_of(&losses, |root, losses| {
            let workspace = checkpoints.of(root)?;
            let mut workspace = workspace.lock();
            workspace.look()?;
            Ok(lost_in(&workspace, losses))
        })
    });
    match timeout(CHECKPOINT_TIME, looking).await {
        Ok(Ok(cover)) => Some(cover),
        Ok(Err(_)) => Some(Cover::Partial(no_checkpoint(CRASHED))),
        Err(_) => Some(Cover::Partial(too_slow())),
    }
}

fn too_slow() -> String {
    no_checkpoint("it was not ready in time")
}
