//! `sayso hook AGENT`: what an agent runs before each tool call.
//!
//! These agents run the tool if their hook crashes or is late, so every failure here must end as a refusal.

mod dialect;
mod edits;
mod patch;
pub mod tools;

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
pub use dialect::AgentKind;
use dialect::{Event, Moment, Response};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sayso_gate::{ApprovalMode, Ending, Home, Outcome, Query};

use crate::process::{block_on, termination};

const MAX_INPUT_BYTES: usize = 32 << 20;
/// With a message on standard error, every agent takes this status as a refusal.
const REFUSE: u8 = 2;
/// How much longer than its deadline the hook waits for the daemon to report the time-out.
const LAST_WORD: Duration = Duration::from_millis(700);

#[derive(clap::Parser)]
#[command(name = "sayso hook", bin_name = "sayso hook")]
pub struct Args {
    agent: AgentKind,
    /// Hold a call that needs a person until one answers in Sayso, in place of leaving it to the agent's own prompt
    #[arg(long)]
    wait: bool,
    /// Refuse after this long. It must be shorter than the agent's time-out for the hook
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    deadline: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()?.clamp(-1.0, 1e8))?)
}

pub fn run(args: &Args) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        let _ = writeln!(std::io::stderr(), "Sayso's hook crashed, so this call is refused: {panic}");
        std::process::exit(REFUSE.into());
    }));
    let deadline = Instant::now() + args.deadline.unwrap_or(args.agent.usual_deadline());
    let response =
        read_input(deadline).and_then(|input| Event::parse(args.agent, &input)).map(|event| match event {
            Some(event) => block_on(decide(&event, args, deadline)).unwrap_or_else(|error| event.response(&Outcome::error("", format!("{error:#}")))),
            None => Response::Silence,
        });
    let refusal = match response {
        Ok(Response::Silence) => return ExitCode::SUCCESS,
        Ok(Response::Json(json)) => match writeln!(std::io::stdout(), "{json}") {
            Ok(()) => return ExitCode::SUCCESS,
            Err(error) => format!("Sayso could not give its answer: {error}"),
        },
        Ok(Response::Refusal(why)) => why,
        Err(error) => format!("Sayso could not read this call, so it is refused: {error:#}"),
    };
    let _ = writeln!(std::io::stderr(), "{}", sayso_gate::visible(&refusal));
    ExitCode::from(REFUSE)
}

fn read_input(deadline: Instant) -> Result<Vec<u8>> {
    let (stdin, mut input) = (rustix::stdio::stdin(), Vec::new());
    loop {
        let left =
            Timespec::try_from(deadline.saturating_duration_since(Instant::now()).min(Duration::from_secs(3600)))?;
        if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&left))? == 0 {
            bail!("its input did not end in time");
        }
        input.reserve(4096);
        if rustix::io::read(stdin, rustix::buffer::spare_capacity(&mut input))? == 0 {
            return Ok(input);
        }
        if input.len() > MAX_INPUT_BYTES {
            bail!("it is larger than the limit of 32 MiB");
        }
    }
}

async fn decide(event: &Event, args: &Args, deadline: Instant) -> Result<Response> {
    let gate = crate::daemon::gate(&Home::from_env()?, "hook");
    let mut question = event.question(args.wait);
    if event.moment == Moment::After {
        let call = question.ask.call.context("the call is not known")?;
        let telling = gate.query(Query::AnsweredElsewhere { session: question.session.key, call });
        let _ = tokio::time::timeout(Duration::from_secs(2), telling).await;
        return Ok(Response::Silence);
    }
    question.timeout_ms = Some(deadline.saturating_duration_since(Instant::now()).as_millis().try_into()?);
    let (id, shown, parent) = (question.id.clone(), question.ask.display.clone(), rustix::process::getppid());
    let given_up = |result, why| Outcome::new(&id, result, ApprovalMode::Cancelled, why);
    let mut outcome = tokio::select! {
        biased;
        outcome = gate.ask(question) => outcome,
        () = tokio::time::sleep_until((deadline + LAST_WORD).into()) => given_up(Ending::TimedOut, "the daemon did not answer"),
        () = abandoned(parent) => given_up(Ending::Cancelled, "the agent gave up"),
    };
    if outcome.result.may_run()
        && outcome.approval_mode != ApprovalMode::ReadOnly
        && event.question(args.wait).ask.display != shown
    {
        outcome = Outcome::error(&id, "the file changed while the edit waited. Read it again");
    }
    Ok(event.response(&outcome))
}

/// Some agents leave a hook running when the person presses Esc, or when they exit.
async fn abandoned(parent: Option<rustix::process::Pid>) {
    // A call that is decided at once does not pay for signal handlers.
    tokio::time::sleep(Duration::from_millis(20)).await;
    let orphaned = async {
        while rustix::process::getppid() == parent {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    };
    tokio::select! {
        _ = termination(true) => {}
        () = orphaned => {}
    }
}
