//! The namespaces of users and processes that a project's commands share, so that one can stop another's server.
//!
//! The keeper is their first process. It lets further commands in, and ends with the last, which frees them.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use nix::sched::{CloneFlags, setns, unshare};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::channel::Channel;
use super::{Doing, family, sys};
use crate::{Error, Job};

/// How often the keeper looks for processes whose warden has died.
const ROUND: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
const ADVICE: &str = "Allow them with `sysctl user.max_user_namespaces=10000`. Ubuntu 24.04 also needs an AppArmor \
    profile with `userns` for sayso-run, and a container a seccomp profile that allows `unshare`";

/// Where the project's commands keep what they share.
pub fn project_folder(job: &Job) -> PathBuf {
    let name = sayso_policy::digest(&job.bounds.project.to_string_lossy());
    job.state.join("projects").join(&name[..32])
}

/// After this, this process's children are among the project's. They stay so while the channel is open.
pub fn join(folder: &Path) -> Result<Channel, Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).doing(format_args!("make {}", folder.display()))?;
    let locked = File::open(folder).doing("open the sandbox's folder")?;
    locked.lock().doing("lock the sandbox's folder")?;
    // A socket's path must be short.
    let socket = sys::own_descriptor(&locked).join("keeper");
    let membership = match enter(&socket) {
        Some(entered) => entered,
        None => found(&socket),
    };
    locked.unlock().doing("unlock the sandbox's folder")?;
    membership
}

/// `None` if there is no keeper whose namespaces this process may enter.
fn enter(socket: &Path) -> Option<Result<Channel, Error>> {
    let membership = Channel::from(UnixStream::connect(socket).ok()?);
    let [users, processes] = <[OwnedFd; 2]>::try_from(membership.receive::<()>().ok()?.files).ok()?;
    setns(users, CloneFlags::CLONE_NEWUSER).ok()?;
    Some(setns(processes, CloneFlags::CLONE_NEWPID).doing("join the project's processes").map(|()| membership))
}

fn found(socket: &Path) -> Result<Channel, Error> {
    let _ = std::fs::remove_file(socket);
    let listener = UnixListener::bind(socket).doing("make the keeper's socket")?;
    make_namespaces().map_err(|why| Error(format!("cannot make a user namespace: {why}. {ADVICE}")))?;
    let (membership, first_member) = Channel::pair().doing("make a socket")?;
    sys::fork(|| keep(&listener, first_member).map_or(libc::EXIT_FAILURE, |()| 0)).doing("start the keeper")?;
    Ok(membership)
}

/// The user keeps their own ids inside.
fn make_namespaces() -> io::Result<()> {
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

fn keep(listener: &UnixListener, first_member: Channel) -> io::Result<()> {
    sys::keep_only(&[listener.as_fd(), first_member.as_fd()])?;
    rustix::process::setsid()?;
    std::env::set_current_dir("/")?;
    let users = File::open("/proc/self/ns/user")?;
    let processes = File::open("/proc/self/ns/pid")?;
    let mut members = vec![first_member];
    while !members.is_empty() {
        let files = members.iter().map(AsFd::as_fd).chain([listener.as_fd()]);
        let mut watched: Vec<_> = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut watched, Some(&ROUND)))?;
        let mut is_ready: Vec<bool> = watched.iter().map(|file| !file.revents().is_empty()).collect();
        let has_visitor = is_ready.pop() == Some(true);
        // A member never writes, so one that can be read has gone.
        let mut has_gone = is_ready.into_iter();
        members.retain(|_| has_gone.next() != Some(true));
        if has_visitor && let Ok((stream, _)) = listener.accept() {
            let member = Channel::from(stream);
            if member.send(&(), &[users.as_fd(), processes.as_fd()]).is_ok() {
                members.push(member);
            }
        }
        // A warden takes in its own orphans, so whatever comes here has lost its warden.
        family::kill_all();
    }
    Ok(())
}
