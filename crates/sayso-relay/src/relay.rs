//! One run of a hook, from its input to its exit status.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use sayso_gate::{GateError, Home, Landmark};

use crate::exchange::exchange;
use crate::input::{self, Input};
use crate::message::{HookCall, HookReply};
use crate::patience::Patience;
use crate::socket::Connecting;

/// How much longer than its deadline the hook waits for the daemon to report the time-out.
const LAST_WORD: Duration = Duration::from_millis(700);
const MAX_SECONDS: f64 = 1e8;

pub struct Options {
    pub agent: String,
    /// A call that needs a person is held, and not left to the agent's own prompt.
    pub waits: bool,
    /// It must be shorter than the agent's time-out for the hook.
    pub deadline: Duration,
    /// Sayso's folders, in place of those that the environment names.
    pub config: Option<PathBuf>,
    pub data: Option<PathBuf>,
}

impl Options {
    fn home(&self) -> Result<Home, GateError> {
        let usual = Home::from_env()?;
        let config = self.config.clone().unwrap_or(usual.config);
        let data = self.data.clone().unwrap_or(usual.data);
        Ok(Home { config, data, ..usual })
    }
}

/// Why the daemon gave no answer. The message is for the model.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("This call timed out: Sayso did not answer in time.")]
    TimedOut,
    /// The hook was signalled, or its agent has gone.
    #[error("This call was cancelled before anyone answered.")]
    Cancelled,
    #[error("Sayso could not check this call: {0}")]
    Other(String),
}

impl Failure {
    pub(crate) fn other(why: impl ToString) -> Self {
        Self::Other(why.to_string())
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Ok(Duration::from_secs_f64(seconds.min(MAX_SECONDS))),
        _ => Err("give a number of seconds"),
    }
}

/// Relays standard input. If that fails, `on_failure` is given the input, or as much as there is, and makes the reply.
pub fn run(options: &Options, on_failure: impl FnOnce(&str, &Failure) -> HookReply) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        let refusal = HookReply::refusal(&format!("Sayso's hook crashed: {panic}"));
        std::process::exit(print(&refusal).into());
    }));
    let deadline = Instant::now() + options.deadline;
    let mut patience = Patience::until(deadline + LAST_WORD);
    let home = options.home();
    // A daemon that is running then wakes while the input is read.
    let connection = home.as_ref().ok().and_then(|home| Connecting::to(home).running().ok().flatten());
    let mut call = match read_call(options, deadline) {
        Ok(call) => call,
        Err(error) => return print(&on_failure("", &Failure::other(error))).into(),
    };
    let replied = home.map_err(Failure::other).and_then(|home| exchange(&home, connection, &mut call, &mut patience));
    let reply = replied.unwrap_or_else(|failure| on_failure(&call.input, &failure));
    if call.is_cut && reply == HookReply::silence() {
        input::skip_rest(deadline);
    }
    print(&reply).into()
}

fn read_call(options: &Options, deadline: Instant) -> std::io::Result<HookCall> {
    let started = SystemTime::now();
    let Input { text, is_cut } = input::read(deadline)?;
    // It is of use only to some agents, so a folder that is gone or is not UTF-8 fails no call here.
    let cwd = std::env::current_dir().ok().filter(|cwd| cwd.to_str().is_some()).unwrap_or_default();
    let folder = input::folder_in(&text).unwrap_or_else(|| cwd.clone());
    Ok(HookCall {
        id: uuid::Uuid::now_v7().to_string(),
        agent: options.agent.clone(),
        waits: options.waits,
        started,
        timeout_ms: options.deadline.as_millis().try_into().unwrap_or(u64::MAX),
        is_repeated: false,
        cwd,
        landmarks: Landmark::around([&folder]),
        variables: input::settings_of(&options.agent),
        input: text,
        is_cut,
    })
}

/// Returns the exit status.
fn print(reply: &HookReply) -> u8 {
    let mut stdout = std::io::stdout();
    if let Err(error) = stdout.write_all(reply.stdout.as_bytes()).and_then(|()| stdout.flush()) {
        let refusal = HookReply::refusal(&format!("Sayso could not give its answer: {error}"));
        let _ = std::io::stderr().write_all(refusal.stderr.as_bytes());
        return refusal.status;
    }
    let _ = std::io::stderr().write_all(reply.stderr.as_bytes());
    reply.status
}
