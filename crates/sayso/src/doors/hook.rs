//! Answers an agent's hook, whose input the relay has brought to the daemon.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sayso_common::visible;
use sayso_gate::{Ask, Call, CallEnd, Ending, Gate, Home, Outcome, Question, Session, Wait};
use sayso_policy::mask_secrets;
use sayso_relay::{HookCall, HookReply};

use super::agent::{Agent, Heard, Moment, OwnPrompt, Start, Surroundings, Told};
use super::agents;
use super::amender::{Amender, note_after};
use super::passage::Passage;
use super::tools::{Class, Use};

/// A tool of this name is refused by name, with no record. `sayso doctor` sends one.
pub const TEST_TOOL: &str = "SaysoDoctor";
/// Reading a call touches its files, which may be on a disk that never answers.
const READING_LIMIT: Duration = Duration::from_secs(20);

/// What a hook's input comes to.
enum Matter {
    /// The gate has nothing to say to it.
    Nothing,
    Test,
    /// It is refused before the gate sees it.
    Refused {
        why: String,
    },
    /// The daemon is in no position to judge it.
    TurnedAway {
        why: String,
    },
    Question {
        question: Box<Question>,
        /// For a command that is about to start.
        passage: Option<Box<Passage>>,
    },
}

impl Matter {
    fn screened(self, screen: impl FnOnce(&Question) -> Result<(), String>) -> Self {
        if let Self::Question { question, .. } = &self
            && let Err(why) = screen(question)
        {
            return Self::TurnedAway { why };
        }
        self
    }
}

/// `screen` says why a question may not be put to the gate.
pub async fn answer(
    call: HookCall,
    gate: Arc<dyn Gate>,
    home: Home,
    screen: impl FnOnce(&Question) -> Result<(), String> + Send + 'static,
) -> HookReply {
    let Some(agent) = agents::named(&call.agent) else {
        return HookReply::refusal(&format!("Sayso has no hook for that agent. It knows {}", agents::names_in_words()));
    };
    let moment = match agent.hook.moment_of(&call.input) {
        Ok(Some(moment)) => moment,
        Ok(None) => return HookReply::silence(),
        Err(error) => return reply(agent, Moment::Before, &unreadable(&error)),
    };
    let note = if moment == Moment::After { note_after(agent, &call, &home).await } else { None };
    // Making a diff reads files and takes time, which must hold up no other call.
    let reading = tokio::task::spawn_blocking(move || {
        let matter = read(agent, moment, call, home)?;
        Ok(matter.screened(screen))
    });
    let read = match tokio::time::timeout(READING_LIMIT, reading).await {
        Ok(done) => done.context("reading it crashed").flatten(),
        Err(_) => Err(anyhow!("its files did not open in time")),
    };
    let told = match read {
        Ok(Matter::Question { question, passage: Some(passage) }) => {
            let outcome = gate.ask(*question).await;
            return reply_to_command(agent, moment, outcome, *passage).await;
        }
        Ok(matter) => decide(matter, moment, gate.as_ref()).await,
        Err(error) => unreadable(&error),
    };
    note.unwrap_or_else(|| reply(agent, moment, &told))
}

/// Whatever goes wrong, the agent's own command must not run.
async fn reply_to_amended(agent: &Agent, moment: Moment, outcome: Outcome, passage: Passage) -> HookReply {
    let command = mask_secrets(outcome.amended.as_deref().unwrap_or_default()).into_owned();
    let opened = tokio::task::spawn_blocking(move || passage.open_amended(&outcome)).await;
    opened.context("that crashed").flatten().unwrap_or_else(|why| {
        let words = format!("The user changed your command to `{command}`. Neither one ran, because {why:#}.");
        reply(agent, moment, &Told::Refused(words))
    })
}

/// A command that cannot be given its sandbox is refused.
async fn reply_to_command(agent: &Agent, moment: Moment, outcome: Outcome, passage: Passage) -> HookReply {
    if outcome.amended.is_some() {
        return reply_to_amended(agent, moment, outcome, passage).await;
    }
    let told = told(&outcome);
    let may_start = outcome.result.may_run() || outcome.result == Ending::Deferred;
    if !may_start || !passage.is_needed(&outcome) {
        return reply(agent, moment, &told);
    }
    let opened = tokio::task::spawn_blocking(move || passage.open(&outcome)).await;
    match opened.context("that crashed").flatten() {
        Ok(None) => reply(agent, moment, &told),
        Ok(Some(rewritten)) if matches!(told, Told::Allowed(_)) => rewritten,
        Ok(Some(_)) => reply(agent, moment, &Told::Refused("This command needs a person's approval.".to_owned())),
        Err(why) => reply(agent, moment, &Told::Failed(format!("Sayso could not confine this command: {why:#}"))),
    }
}

/// What to tell an agent when the daemon could not be asked.
pub fn reply_to_failure(agent: &Agent, input: &str, told: &Told) -> HookReply {
    match agent.hook.moment_of(input) {
        Ok(Some(moment)) => reply(agent, moment, told),
        Ok(None) => HookReply::silence(),
        Err(_) => reply(agent, Moment::Before, told),
    }
}

fn reply(agent: &Agent, moment: Moment, told: &Told) -> HookReply {
    if moment == Moment::After {
        return HookReply::silence();
    }
    let reply = (agent.hook.answer)(moment, told);
    HookReply { stderr: visible(&reply.stderr).into_owned(), ..reply }
}

fn unreadable(error: &anyhow::Error) -> Told {
    Told::Failed(format!("Sayso could not read this call, so it is refused: {error:#}"))
}

fn read(agent: &Agent, moment: Moment, call: HookCall, home: Home) -> Result<Matter> {
    if call.is_cut {
        bail!("it is larger than the limit of 32 MiB");
    }
    let around = Surroundings { sayso: home, cwd: call.cwd, variables: call.variables };
    let Some(mut heard) = (agent.hook.hear)(&call.input, moment, &around)? else { return Ok(Matter::Nothing) };
    drop(call.input);
    if heard.tool == TEST_TOOL {
        return Ok(Matter::Test);
    }
    if matches!(agent.class_of(&heard.tool), Some(Class::Question)) {
        return Ok(Matter::Nothing);
    }
    heard.conduct.shell = agent.shell.dialect(around.shell());
    let had_copies = heard.wrapping.drop_copies(&mut heard.arguments);
    let used = agent.using(&heard.tool, &heard.arguments, around.folders(&heard.cwd), around.shell());
    let ask = match agent.describe(&Use { is_over: moment == Moment::After, ..used }) {
        Ok(ask) if heard.leaves_sandbox => ask.unsandboxed(),
        Ok(ask) => ask,
        Err(why) => return Ok(Matter::Refused { why }),
    };
    // The last daemon may have shown the person a diff of the file as it was.
    if call.is_repeated && has_changed_since(&ask, call.started) {
        return Ok(Matter::Refused { why: "the file changed while the edit waited. Read it again".to_owned() });
    }
    let waited = call.started.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX);
    let waiting = Waiting::of(heard.own_prompt, call.waits);
    heard.purpose.claim = heard.purpose.claim.or(agent.claim_in(&heard.tool, &heard.arguments));
    let arguments = std::mem::take(&mut heard.arguments);
    let wrapping = heard.wrapping;
    let amending = heard.amending;
    let mut question = Question {
        wait: waiting.usual,
        wait_if_guarded: waiting.if_guarded,
        timeout_ms: Some(call.timeout_ms.saturating_sub(waited)),
        landmarks: call.landmarks,
        ..question(agent, call.id, heard, ask)?
    };
    let amender = amending.and_then(|how| Amender::of(how, &question, &arguments, &around));
    question.amendable = amender.as_ref().map(Amender::promise);
    let may_get_ticket = match moment {
        Moment::Before | Moment::Embedded => true,
        Moment::Prompt => amender.is_some(),
        Moment::After => false,
    };
    let mut passage =
        if may_get_ticket { Passage::of(&question, wrapping, agent.shell, arguments, &around.sayso) } else { None };
    match &mut passage {
        Some(passage) => {
            passage.are_arguments_changed = had_copies;
            passage.has_ticket = moment == Moment::Prompt;
            passage.amender = amender;
        }
        None => ensure!(!had_copies, "it holds a line that Sayso put before an earlier command. Leave that out"),
    }
    Ok(Matter::Question { question: Box::new(question), passage: passage.map(Box::new) })
}

fn question(agent: &Agent, id: String, heard: Heard, ask: Ask) -> Result<Question> {
    let mut session = Session::new(agent.name, heard.session.unwrap_or_else(|| id.clone()), heard.cwd);
    session.added_folders = heard.added_folders;
    match heard.start {
        Start::FirstCall => session.roams = true,
        Start::Known(folder) if folder.is_absolute() => session.start = Some(folder),
        Start::Known(_) => bail!("the session's folder is gone, or its name is not UTF-8"),
    }
    let mut conduct = heard.conduct;
    conduct.tool_names.push(heard.tool);
    Ok(Question {
        id,
        purpose: heard.purpose,
        stage: heard.stage,
        conduct,
        ..Question::new(session, heard.origin, ask)
    })
}

fn has_changed_since(ask: &Ask, time: SystemTime) -> bool {
    let mut times = ask.bound_to.iter().filter_map(|file| file.path.metadata().ok()?.modified().ok());
    times.any(|modified| modified > time)
}

/// What becomes of a call that needs a person.
struct Waiting {
    usual: Wait,
    /// If an ask rule matches it, it changes the gate, or it crosses the bounds of the sandbox.
    if_guarded: Wait,
}

impl Waiting {
    fn of(own_prompt: OwnPrompt, holds: bool) -> Self {
        let always = |wait| Self { usual: wait, if_guarded: wait };
        match own_prompt {
            OwnPrompt::Showing => always(Wait::Race),
            _ if holds => always(Wait::Hold),
            OwnPrompt::Next => always(Wait::HoldOrDefer),
            OwnPrompt::OnRequest => always(Wait::Defer),
            OwnPrompt::Headless => Self { usual: Wait::Defer, if_guarded: Wait::HoldOrDefer },
            OwnPrompt::Uncertain => Self { usual: Wait::Defer, if_guarded: Wait::HoldOrRefuse },
        }
    }
}

async fn decide(matter: Matter, moment: Moment, gate: &dyn Gate) -> Told {
    match matter {
        Matter::Nothing => Told::Nothing,
        Matter::Refused { why } => Told::Refused(format!("Sayso denied this call, because {why}.")),
        Matter::TurnedAway { .. } if moment == Moment::After => Told::Nothing,
        Matter::TurnedAway { why } => Told::Failed(format!("Sayso could not check this call: {why}.")),
        Matter::Test => match gate.grants().await {
            Ok(_) => Told::Refused(format!("Sayso denied {TEST_TOOL}, which is a test.")),
            Err(error) => Told::Failed(error.to_string()),
        },
        Matter::Question { question, .. } if moment == Moment::After => {
            let call = question.ask.call().into_owned();
            let session = question.session.key;
            // The tool has run, so there is nothing to refuse if these fail.
            let _ = gate.answered_elsewhere(session.clone(), call.clone()).await;
            let _ = gate.ended(CallEnd::Call { session, tool_call_id: question.origin.tool_call_id, call }).await;
            Told::Nothing
        }
        Matter::Question { question, .. } => {
            // Allowing a tool such as `Agent` would only override the person's own settings for it.
            let has_opinion = moment == Moment::Prompt || !matches!(question.ask.call, Some(Call::Inert { .. }));
            match told(&gate.ask(*question).await) {
                Told::Allowed(_) if !has_opinion => Told::Nothing,
                told => told,
            }
        }
    }
}

fn told(outcome: &Outcome) -> Told {
    let why = outcome.explanation();
    match outcome.result {
        Ending::Approved | Ending::ApprovedForSession => Told::Allowed(why),
        Ending::Deferred if outcome.guarded => Told::MustAsk(why),
        Ending::Deferred => Told::Nothing,
        Ending::Rejected | Ending::Denied | Ending::Cancelled | Ending::TimedOut => Told::Refused(why),
        Ending::Error | Ending::Counted => Told::Failed(why),
    }
}
