//! Follows the life of the command, and of the processes outside.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::errors::Errors;
use super::guard::Bound;
use super::scratch;
use super::serving::Warden;
use crate::linux::channel::Channel;
use crate::linux::front::Launch;
use crate::linux::message::{Ending, Errand, Report};
use crate::linux::sys;

pub(super) struct Watch<'a> {
    pub warden: &'a Warden<'a>,
    /// `None` once it has been told how the command ended.
    pub front: Option<&'a Channel>,
    pub liaison: &'a Channel,
    pub exits: &'a UnixListener,
    pub command: Pid,
    pub errors: Option<&'a Errors>,
    pub launch: &'a Launch,
    pub folder: PathBuf,
}

impl Watch<'_> {
    /// Returns when no process is left, or one outside has died.
    pub fn keep(&mut self) -> io::Result<()> {
        let children = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_NONBLOCK)?;
        while self.reap()? {
            let watched = [
                Some(self.liaison.as_fd()),
                Some(self.exits.as_fd()),
                self.front.map(AsFd::as_fd),
                Some(children.as_fd()),
            ];
            // The liaison never writes here.
            let [has_liaison_died, has_asker, has_signal, _] = sys::wait_for_any(watched)?;
            if has_liaison_died {
                return Ok(());
            }
            if has_asker {
                let (asker, _) = self.exits.accept()?;
                // What runs outside writes unseen.
                self.warden.written.take();
                self.liaison.send(&Errand::Exit, &[asker.as_fd()])?;
            }
            if let Some(front) = self.front.filter(|_| has_signal) {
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
