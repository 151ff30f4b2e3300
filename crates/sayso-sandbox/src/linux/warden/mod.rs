//! The process that builds the sandbox, starts the command in it, and stays until its last process has ended.

mod attributes;
mod caller;
mod errors;
mod files;
mod git;
mod guard;
mod hard_links;
mod history;
mod listeners;
mod names;
mod nested;
mod notes;
mod scratch;
mod serving;
mod settings;
mod sockets;
mod vetting;
mod written;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use sayso_policy::bounds::Protected;

use super::channel::Channel;
use super::front::Launch;
use super::message::{Ending, Errand, Report};
use super::sys::Requests;
use super::{Doing, EXIT_SOCKET, confine, family, keeper, sys};
use crate::Error;
use errors::Errors;
use guard::{Bound, Guard};
use serving::Warden;

/// What is left of starting, for the time that the command runs.
struct Started {
    command: Pid,
    requests: Requests,
    exits: UnixListener,
    /// The project's folder outside.
    shared: File,
    errors: Option<Errors>,
    /// Where the command starts.
    folder: PathBuf,
}

pub fn run(launch: &Launch, front: &Channel, liaison: &Channel, membership: &Channel) -> i32 {
    let guard = Guard::new(&launch.job.bounds, &launch.view);
    let Started { command, requests, exits, shared, errors, folder } = match start(launch, &guard) {
        Ok(started) => started,
        Err(error) => {
            let _ = front.send(&Report::CouldNotStart(error.to_string()), &[]);
            return libc::EXIT_FAILURE;
        }
    };
    let kept = [front.as_fd(), liaison.as_fd(), membership.as_fd(), requests.as_fd(), exits.as_fd(), shared.as_fd()];
    let closed = match &errors {
        Some(errors) => errors.with_files(|its_own| sys::keep_only(&[&kept[..], &its_own].concat())),
        None => sys::keep_only(&kept),
    };
    // Out of the command's group, it outlives a signal to that group and can clear up.
    if closed.is_err() || rustix::process::setsid().is_err() {
        family::kill_all();
        return libc::EXIT_FAILURE;
    }
    let warden = Warden::new(guard, requests, liaison, shared);
    std::thread::scope(|threads| {
        let serving = std::thread::Builder::new().spawn_scoped(threads, || warden.serve(threads));
        let passing = std::thread::Builder::new().spawn_scoped(threads, || errors.as_ref().map(Errors::pass_on));
        if serving.is_ok() && passing.is_ok() {
            let errors = errors.as_ref();
            let mut watch =
                Watch { warden: &warden, front: Some(front), liaison, exits: &exits, command, errors, launch, folder };
            // Whatever goes wrong, the command must not go on unwatched.
            let _ = watch.keep();
        }
        family::kill_all();
        if let Some(errors) = &errors {
            let _ = errors.catch_up();
        }
        sys::exit(0)
    })
}

fn start(launch: &Launch, guard: &Guard<'_>) -> Result<Started, Error> {
    let job = &launch.job;
    let folder =
        if job.words.is_empty() { "/".into() } else { std::env::current_dir().doing("find the working folder")? };
    let shared = File::open(keeper::project_folder(job)).doing("open the sandbox's folder")?;
    let umask = rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    launch.view.enter(job.bounds.protected.iter().filter_map(Protected::whole_path))?;
    let exits = UnixListener::bind(EXIT_SOCKET).doing("make the sandbox's socket")?;
    rustix::process::umask(umask);
    enter_folder(&folder)?;

    nix::sys::prctl::set_child_subreaper(true).doing("take in orphans")?;
    SigSet::from(Signal::SIGCHLD).thread_block().doing("block signals")?;
    let (near_end, far_end) = Channel::pair().doing("make a socket")?;
    let (errors, diversion) = errors::divert().doing("make a pipe")?.unzip();
    let become_command = || match diversion.as_ref().map(|diversion| diversion.take_effect()) {
        Some(Err(_)) => libc::EXIT_FAILURE,
        _ => confine::become_command(launch, &far_end),
    };
    let command = sys::fork(become_command).doing("start the command")?;
    drop((far_end, diversion));
    guard.prepare_for(&folder);
    let confined = near_end.receive::<Result<(), String>>().doing("hear from the command")?;
    confined.message.map_err(Error)?;
    let [listener] = <[OwnedFd; 1]>::try_from(confined.files).map_err(|_| "none came").doing("get the filter")?;
    use_only(CapabilitySet::SYS_PTRACE).doing("drop capabilities")?;
    Ok(Started { command, requests: Requests::new(listener), exits, shared, errors, folder })
}

fn enter_folder(folder: &Path) -> Result<(), Error> {
    let why = |error| Error(format!("the working folder {} is not in the sandbox: {error}", folder.display()));
    std::env::set_current_dir(folder).map_err(why)
}

/// The warden acts for the command, so its thread must have no right to a file that the command lacks.
fn use_only(effective: CapabilitySet) -> io::Result<()> {
    Ok(set_capabilities(None, CapabilitySets { effective, ..capabilities(None)? })?)
}

/// Follows the life of the command, and of the processes outside.
struct Watch<'a> {
    warden: &'a Warden<'a>,
    /// `None` once it has been told how the command ended.
    front: Option<&'a Channel>,
    liaison: &'a Channel,
    exits: &'a UnixListener,
    command: Pid,
    errors: Option<&'a Errors>,
    launch: &'a Launch,
    folder: PathBuf,
}

impl Watch<'_> {
    /// Returns when no process is left, or one outside has died.
    fn keep(&mut self) -> io::Result<()> {
        let children = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_NONBLOCK)?;
        while self.reap()? {
            let files = [self.liaison.as_fd(), self.exits.as_fd(), children.as_fd()].into_iter();
            let files = files.chain(self.front.map(AsFd::as_fd));
            let mut watched: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
            rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
            let is_ready = |at: usize| watched.get(at).is_some_and(|file| !file.revents().is_empty());
            // The liaison never writes here.
            if is_ready(0) {
                return Ok(());
            }
            if is_ready(1) {
                let (asker, _) = self.exits.accept()?;
                // What runs outside writes unseen.
                self.warden.written.take();
                self.liaison.send(&Errand::Exit, &[asker.as_fd()])?;
            }
            if let Some(front) = self.front.filter(|_| is_ready(3)) {
                kill(self.command, Signal::try_from(front.receive::<i32>()?.message)?)?;
            }
            children.read_signal()?;
        }
        Ok(())
    }

    /// Gives whether any process is left.
    fn reap(&mut self) -> io::Result<bool> {
        loop {
            let ending = match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) {
                Ok(WaitStatus::StillAlive) => return Ok(true),
                Err(nix::Error::ECHILD) => return Ok(false),
                Ok(WaitStatus::Exited(pid, status)) if pid == self.command => Ending::Exited(status),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == self.command => Ending::Killed(signal as i32),
                Ok(_) => continue,
                Err(error) => return Err(error.into()),
            };
            if let Some(front) = self.front.take() {
                self.note_what_was_missed();
                self.note_lost_files();
                let notes = self.warden.notes.for_ending(ending);
                front.send(&Report::Ended { ending, notes, writes: self.warden.written.take() }, &[])?;
            }
        }
    }

    fn note_lost_files(&self) {
        let bounds = &self.launch.job.bounds;
        for path in scratch::left_behind(bounds, &self.launch.view) {
            self.warden.notes.not_kept(&path, &bounds.home);
        }
    }

    /// This also sees to it that the caller has all the output before it hears of the end.
    fn note_what_was_missed(&self) {
        let Some(errors) = self.errors else { return };
        // It fails once either end has closed, and then nothing is left to pass on.
        let _ = errors.catch_up();
        for name in errors.missed_variables(&self.launch.job.variables) {
            self.warden.notes.withheld(&name);
        }
        for path in errors.missed_paths(&self.folder) {
            if self.launch.view.is_hidden(&path) {
                self.warden.notes.refused_read(&path, Bound::Hidden);
            } else if self.launch.view.leaves_out(&path) {
                self.warden.notes.refused_read(&path, Bound::Outside);
            }
        }
    }
}
