//! `sayso hook AGENT`: what an agent runs before each tool call.
//!
//! These agents run the tool if their hook crashes or is late, so every failure here must end as a refusal.

mod dialect;
mod edits;
mod patch;
pub mod tools;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
pub use dialect::AgentKind;
use dialect::{Event, Moment, Response};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sayso_gate::{ApprovalMode, Block, Ending, Home, Outcome};
use serde_json::json;

use crate::daemon::blocking::Daemon;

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
    let daemon = Home::from_env().map(Daemon::of);
    let response = read_input(deadline).and_then(|input| Event::parse(args.agent, &input)).map(|event| match event {
        Some(event) => daemon
            .map_err(Into::into)
            .and_then(|daemon| decide(daemon, &event, args, deadline))
            .unwrap_or_else(|error| event.response(&Outcome::error("", format!("{error:#}")))),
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
    let _ = writeln!(std::io::stderr(), "{}", sayso_common::visible(&refusal));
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

fn decide(daemon: Daemon, event: &Event, args: &Args, deadline: Instant) -> Result<Response> {
    let mut question = event.question(args.wait);
    if event.moment == Moment::After {
        let (params, started) = (json!({ "session": question.session.key, "call": question.ask.call }), Instant::now());
        daemon.call::<bool>("sayso/answered_elsewhere", params, || started.elapsed() > Duration::from_secs(2))?;
        return Ok(Response::Silence);
    }
    question.timeout_ms = Some(deadline.saturating_duration_since(Instant::now()).as_millis().try_into()?);
    let (parent, mut signalled, mut result) = (rustix::process::getppid(), None, Ending::Cancelled);
    // Some agents leave a hook running when they exit.
    let gives_up = || {
        result = if Instant::now() > deadline + LAST_WORD { Ending::TimedOut } else { Ending::Cancelled };
        result == Ending::TimedOut
            || signalled.get_or_insert_with(catch_signals).load(Ordering::Relaxed)
            || rustix::process::getppid() != parent
    };
    let answered = daemon.call("sayso/ask", &question, gives_up)?;
    let mut outcome =
        answered.unwrap_or_else(|| Outcome::new(&question.id, result, ApprovalMode::Cancelled, "the hook gave up"));
    let is_edit = question.ask.display.iter().any(|block| matches!(block.known(), Some(Block::Diff { .. })));
    if outcome.result.may_run() && is_edit && event.question(args.wait).ask.display != question.ask.display {
        outcome = Outcome::error(&question.id, "the file changed while the edit waited. Read it again");
    }
    Ok(event.response(&outcome))
}

/// A call that is decided at once does not pay for this.
fn catch_signals() -> Arc<AtomicBool> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let signalled = Arc::new(AtomicBool::new(false));
    [SIGTERM, SIGINT, SIGHUP].into_iter().for_each(|signal| _ = signal_hook::flag::register(signal, signalled.clone()));
    signalled
}
