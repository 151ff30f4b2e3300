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
mod watch;
mod written;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use sayso_policy::bounds::Protected;

use super::channel::Channel;
use super::front::Launch;
use super::message::Report;
use super::sys::Requests;
use super::{Doing, EXIT_SOCKET, confine, family, keeper, sys};
use crate::Error;
use errors::Errors;
use guard::Guard;
use serving::Warden;
use watch::Watch;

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
    let warden = Warden::new(guard, requests, liaison, shared, &launch.job.inbox_ports);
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
