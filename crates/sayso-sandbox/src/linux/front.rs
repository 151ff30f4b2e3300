//! The process that the caller waits for. It passes signals in, and ends as the command ends.

use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::channel::Channel;
use super::message::{Ending, Report};
use super::view::View;
use super::{Doing, liaison, sys};
use crate::{Bounds, Error, Gatekeeper, Job, Leaving};

const PASSED_IN: [Signal; 6] =
    [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGUSR1, Signal::SIGUSR2];

/// All that the processes behind the front start from.
pub(super) struct Launch {
    pub job: Job,
    pub view: View,
    /// The signals that the caller had blocked.
    pub signal_mask: SigSet,
}

/// Ends this process as the command ends, and returns only if the sandbox cannot start. The process must have one thread.
pub fn run(job: Job, gate: impl Gatekeeper) -> Error {
    match confined(job, gate) {
        Ok(ending) => ending.repeat(),
        Err(error) => error,
    }
}

/// Starts a sandbox with nothing in it. The error says how to mend it. The process must have one thread.
pub fn probe(state: &Path) -> Result<(), Error> {
    let bounds = Bounds { home: "/home".into(), project: "/".into(), ..Bounds::default() };
    let job = Job {
        bounds,
        words: Vec::new(),
        variables: Vec::new(),
        state: state.into(),
        is_approved_by_person: false,
        inbox_ports: Vec::new(),
    };
    match confined(job, Closed)? {
        Ending::Exited(0) => Ok(()),
        other => Err(Error(format!("an empty sandbox ended with {other:?}"))),
    }
}

struct Closed;

impl Gatekeeper for Closed {
    fn may_connect(&self, _: &str, _: u16) -> Result<(), String> {
        Err("nothing runs in this sandbox".to_owned())
    }

    fn may_leave(&self, _: &Leaving) -> Result<(), String> {
        Err("nothing runs in this sandbox".to_owned())
    }
}

fn confined(job: Job, gate: impl Gatekeeper) -> Result<Ending, Error> {
    let view = View::of(&job)?;
    let passed_in: SigSet = PASSED_IN.into_iter().collect();
    let signal_mask = passed_in.thread_swap_mask(SigmaskHow::SIG_BLOCK).doing("block signals")?;
    let launch = Launch { job, view, signal_mask };
    let (inside, far_end) = Channel::pair().doing("make a socket")?;
    let mut inside = Some(inside);
    let gate: Arc<dyn Gatekeeper> = Arc::new(gate);
    sys::fork(|| {
        // Only then does the warden see it close when the front dies.
        inside = None;
        liaison::run(launch, far_end, gate.clone())
    })
    .doing("start a process")?;
    let inside = inside.ok_or("it is gone").doing("reach the sandbox")?;
    let signals = SignalFd::with_flags(&passed_in, SfdFlags::SFD_CLOEXEC).doing("watch signals")?;
    pass_signals(&signals, &inside).doing("wait for the command")?;
    let report = inside.receive().map(|received| received.message);
    // The gatekeeper may start a process, which would keep them blocked.
    signal_mask.thread_set_mask().doing("unblock signals")?;
    match report {
        Ok(Report::CouldNotStart(why)) => Err(Error(why)),
        Ok(Report::Ended { ending, notes, writes }) => {
            gate.ended(writes);
            for note in notes {
                eprintln!("sayso: {note}");
            }
            Ok(ending)
        }
        Err(_) => {
            gate.ended(None);
            Ok(Ending::Killed(Signal::SIGKILL as i32))
        }
    }
}

/// Returns when there is a report to read.
fn pass_signals(signals: &SignalFd, inside: &Channel) -> std::io::Result<()> {
    loop {
        let [has_report, _] = sys::wait_for_any([Some(inside.as_fd()), Some(signals.as_fd())])?;
        if has_report {
            return Ok(());
        }
        // What the terminal sends reaches the command by itself, since it is in this process's group.
        if let Some(signal) = signals.read_signal()?.filter(|signal| signal.ssi_code != libc::SI_KERNEL) {
            // If the warden has gone, the next round finds that.
            let _ = inside.send(&signal.ssi_signo, &[]);
        }
    }
}
