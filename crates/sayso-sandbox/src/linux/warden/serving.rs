//! Takes each call that the filter has stopped, and answers it.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::Scope;

use rustix::fs::{AtFlags, OFlags, RenameFlags};
use rustix::io::Errno;
use rustix::process::Signal;

use super::attributes::Precision;
use super::caller::{Caller, Named};
use super::guard::{Bound, Guard};
use super::listeners::Listeners;
use super::names::NameServer;
use super::notes::Notes;
use super::written::Written;
use crate::linux::channel::Channel;
use crate::linux::family::{self, Process};
use crate::linux::filter::RENAME_AT;
use crate::linux::sys::{self, Requests};

/// How many calls may wait at once, as for a person or for the other end of a pipe.
const MAX_WAITING: usize = 1024;

pub(super) struct Warden<'a> {
    pub guard: Guard<'a>,
    pub notes: Notes,
    pub written: Written,
    pub liaison: &'a Channel,
    pub listeners: Listeners,
    pub inbox_ports: &'a [u16],
    /// Started when a command first needs it. `None` if that failed.
    pub name_server: OnceLock<Option<NameServer>>,
    requests: Requests,
    waiting: AtomicUsize,
}

/// How a call ends.
pub(super) enum Reply<'a> {
    Done,
    /// The call gives this new descriptor.
    File {
        file: OwnedFd,
        closes_on_exec: bool,
    },
    /// The kernel carries it out. Only for a call that Landlock checks again, or that has nothing in memory to change.
    LeftToKernel,
    /// This may take long, so it gets a thread of its own.
    Later(Box<dyn FnOnce() -> Answer<'a> + Send + 'a>),
}

pub(super) type Answer<'a> = Result<Reply<'a>, Errno>;

impl<'a> Warden<'a> {
    pub fn new(
        guard: Guard<'a>,
        requests: Requests,
        liaison: &'a Channel,
        shared: File,
        inbox_ports: &'a [u16],
    ) -> Self {
        Self {
            guard,
            notes: Notes::default(),
            written: Written::new(),
            liaison,
            listeners: Listeners::new(shared),
            inbox_ports,
            name_server: OnceLock::new(),
            requests,
            waiting: AtomicUsize::new(0),
        }
    }

    /// Notes the bound that a change has met, and gives the caller's error.
    pub fn refuse(&self, path: &Path, bound: Bound) -> Errno {
        self.notes.refused_change(path, bound);
        Errno::ACCESS
    }

    /// One thread makes all changes to files, so none comes between a check and its change.
    pub fn serve<'scope>(&'scope self, threads: &'scope Scope<'scope, '_>) {
        loop {
            match self.requests.next() {
                Ok(request) => self.reply(request.id, self.answer(&request), threads),
                Err(_) if self.requests.are_over() => return,
                // Its caller was interrupted, or has gone.
                Err(error) if matches!(sys::errno_of(&error), Errno::NOENT | Errno::INTR) => {}
                // The keeper then kills the command.
                Err(_) => sys::exit(libc::EXIT_FAILURE),
            }
        }
    }

    fn reply<'scope>(&'scope self, id: u64, answer: Answer<'scope>, threads: &'scope Scope<'scope, '_>) {
        match answer {
            Ok(Reply::Done) => self.requests.answer(id, Ok(0)),
            Ok(Reply::File { file, closes_on_exec }) => {
                self.requests.answer(id, self.requests.hand_over(id, file, closes_on_exec));
            }
            Ok(Reply::LeftToKernel) => self.requests.leave_to_kernel(id),
            Ok(Reply::Later(work)) => {
                let has_room = self.waiting.fetch_add(1, Ordering::Relaxed) < MAX_WAITING;
                let finish = move || {
                    self.reply(id, work(), threads);
                    self.waiting.fetch_sub(1, Ordering::Relaxed);
                };
                if !has_room || std::thread::Builder::new().spawn_scoped(threads, finish).is_err() {
                    self.waiting.fetch_sub(1, Ordering::Relaxed);
                    self.requests.answer(id, Err(Errno::AGAIN));
                }
            }
            Err(errno) => self.requests.answer(id, Err(errno)),
        }
    }

    fn answer(&self, request: &libc::seccomp_notif) -> Answer<'_> {
        let caller = Caller::new(request.pid);
        let argument = request.data.args;
        // The kernel takes only the lower half of an argument that is an `int`.
        let int = |at: usize| argument[at] as i32;
        let bits = |at: usize| argument[at] as u32;
        let path = |at: usize| Named { caller, folder: libc::AT_FDCWD, address: argument[at] };
        let path_in = |at: usize| Named { caller, folder: int(at), address: argument[at + 1] };
        match libc::c_long::from(request.data.nr) {
            libc::SYS_openat => self.open(path_in(0), OFlags::from_bits_retain(bits(2)), bits(3)),
            libc::SYS_mkdirat => self.make_folder(path_in(0), bits(2)),
            libc::SYS_mknodat => self.make_node(path_in(0), bits(2)),
            libc::SYS_unlinkat => self.remove(path_in(0), AtFlags::from_bits_retain(bits(2))),
            RENAME_AT => self.rename(path_in(0), path_in(2), RenameFlags::empty()),
            libc::SYS_renameat2 => self.rename(path_in(0), path_in(2), RenameFlags::from_bits_retain(bits(4))),
            libc::SYS_linkat => self.link(path_in(0), path_in(2), AtFlags::from_bits_retain(bits(4))),
            libc::SYS_symlinkat => self.symlink(path(0), path_in(1)),
            libc::SYS_truncate => self.truncate(path(0), argument[1]),
            libc::SYS_fchmod => self.set_mode(caller.file(int(0))?, bits(1)),
            libc::SYS_fchmodat => self.set_mode(path_in(0).file(AtFlags::empty())?, bits(2)),
            libc::SYS_utimensat => {
                let file = path_in(0).file(AtFlags::from_bits_retain(bits(3)))?;
                self.set_times(file, &caller.times(argument[2], Precision::Nanoseconds)?)
            }
            libc::SYS_socket => self.socket(int(0), int(1), int(2)),
            libc::SYS_socketpair => self.socket_pair(int(0), int(1)),
            libc::SYS_bind => self.bind(caller, int(0), &caller.address(argument[1], bits(2))?),
            libc::SYS_listen => self.listen(caller, int(0), int(1)),
            libc::SYS_connect => self.connect(caller, int(0), caller.address(argument[1], bits(2))?),
            libc::SYS_kill => signal_own_group(caller, int(1)),
            #[cfg(target_arch = "x86_64")]
            older => match older {
                libc::SYS_open => self.open(path(0), OFlags::from_bits_retain(bits(1)), bits(2)),
                libc::SYS_creat => self.open(path(0), OFlags::CREATE | OFlags::WRONLY | OFlags::TRUNC, bits(1)),
                libc::SYS_mkdir => self.make_folder(path(0), bits(1)),
                libc::SYS_mknod => self.make_node(path(0), bits(1)),
                libc::SYS_unlink => self.remove(path(0), AtFlags::empty()),
                libc::SYS_rmdir => self.remove(path(0), AtFlags::REMOVEDIR),
                libc::SYS_rename => self.rename(path(0), path(1), RenameFlags::empty()),
                libc::SYS_link => self.link(path(0), path(1), AtFlags::empty()),
                libc::SYS_symlink => self.symlink(path(0), path(1)),
                libc::SYS_chmod => self.set_mode(path(0).file(AtFlags::empty())?, bits(1)),
                libc::SYS_utime => {
                    self.set_times(path(0).file(AtFlags::empty())?, &caller.times(argument[1], Precision::Seconds)?)
                }
                libc::SYS_utimes => self
                    .set_times(path(0).file(AtFlags::empty())?, &caller.times(argument[1], Precision::Microseconds)?),
                libc::SYS_futimesat => self.set_times(
                    path_in(0).file(AtFlags::empty())?,
                    &caller.times(argument[2], Precision::Microseconds)?,
                ),
                _ => Err(Errno::NOSYS),
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => Err(Errno::NOSYS),
        }
    }
}

/// `kill 0` reaches those of the caller's group that are inside.
fn signal_own_group<'a>(caller: Caller, number: i32) -> Answer<'a> {
    let group = Process::with_pid(caller.thread).ok_or(Errno::SRCH)?.group;
    if number != 0 {
        let signal = Signal::from_named_raw(number).ok_or(Errno::INVAL)?;
        for process in family::descendants().iter().filter(|process| process.group == group) {
            process.signal(signal);
        }
    }
    Ok(Reply::Done)
}
