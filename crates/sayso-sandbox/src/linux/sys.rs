//! The calls of the system that no kept crate wraps safely or handily. All of this crate's `unsafe` is here.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{ForkResult, Pid};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use socket2::{SockAddr, SockAddrStorage};

/// Wakes the other side on the same processor, which halves the cost of each request. It came with Linux 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;

fn checked(result: impl Into<i64>) -> io::Result<i64> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn own_descriptor(file: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd()).into()
}

pub fn standard_files() -> [BorrowedFd<'static>; 3] {
    [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()]
}

/// Waits until one of the files can be read or has closed, and says of each whether that is so.
pub fn wait_for_any<const COUNT: usize>(files: [Option<BorrowedFd<'_>>; COUNT]) -> io::Result<[bool; COUNT]> {
    let mut watched: Vec<_> = files.iter().flatten().map(|file| PollFd::new(file, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
    let mut are_ready = watched.iter().map(|file| !file.revents().is_empty());
    Ok(files.map(|file| file.is_some() && are_ready.next() == Some(true)))
}

/// Runs `child` in a copy of this process, which then ends. The caller must have only one thread.
pub fn fork(child: impl FnOnce() -> i32) -> io::Result<Pid> {
    // SAFETY: with one thread, no lock can be held by a thread that the copy lacks.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            // A panic must not unwind into the parent's code.
            let status = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
            exit(status.unwrap_or(libc::EXIT_FAILURE))
        }
    }
}

/// Ends the process without running what its parent has registered.
pub fn exit(status: i32) -> ! {
    // SAFETY: it takes no pointer.
    unsafe { libc::_exit(status) }
}

/// For a forked process that never returns to the owners of its other descriptors. A pipe of the agent's that it held
/// would keep the agent waiting.
pub fn keep_only(kept: &[BorrowedFd<'_>]) -> io::Result<()> {
    let kept: Vec<RawFd> = kept.iter().map(AsRawFd::as_raw_fd).collect();
    // SAFETY: the owners are on the stack above `fork`, which ends the process in place of returning.
    unsafe { close_fds::close_open_fds(3, &kept) };
    let nothing = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&nothing)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    Ok(rustix::stdio::dup2_stderr(&nothing)?)
}

/// Has every descriptor but these and the standard three closed when a program starts.
pub fn pass_on_only(kept: &[RawFd]) {
    close_fds::set_fds_cloexec(3, kept);
}

/// Closes what `file` has open, and gives it `other` under the same number, while threads may still be using it.
pub fn replace(file: impl AsFd, other: impl AsFd) -> io::Result<()> {
    // SAFETY: the number stays open throughout, and keeps its owner.
    checked(unsafe { libc::dup3(other.as_fd().as_raw_fd(), file.as_fd().as_raw_fd(), libc::O_CLOEXEC) })?;
    Ok(())
}

/// The program gets signals as usual, and dies with the thread that starts it.
pub fn as_ordinary_child(command: &mut Command) {
    let prepare = || {
        SigSet::empty().thread_set_mask()?;
        Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?)
    };
    // SAFETY: both are plain calls of the system, which take no lock.
    unsafe { command.pre_exec(prepare) };
}

/// Makes a tree of mounts read-only.
pub fn make_read_only(tree: impl AsFd) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    let tree = tree.as_fd().as_raw_fd();
    // SAFETY: the pointers are to values that outlive the call, and the size is that of `change`.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree, c"".as_ptr(), flags, &change, size_of_val(&change))
    })?;
    Ok(())
}

/// Switches on the loopback of the network that the socket is in.
pub fn raise_loopback(socket: impl AsFd) -> io::Result<()> {
    // SAFETY: all zeros is a valid `ifreq`, and the call reads no more than that.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        checked(libc::ioctl(socket.as_fd().as_raw_fd(), libc::SIOCSIFFLAGS as _, &request))?;
    }
    Ok(())
}

/// The address that these bytes of another process spell.
pub fn socket_address(bytes: &[u8]) -> Option<SockAddr> {
    let mut storage = SockAddrStorage::zeroed();
    if bytes.len() > storage.size_of() as usize {
        return None;
    }
    // SAFETY: the bytes fit, and any bytes are a valid `sockaddr_storage`. `SockAddr` reads within that.
    unsafe {
        let start = std::ptr::from_mut(storage.view_as::<libc::sockaddr_storage>());
        std::ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), bytes.len());
        Some(SockAddr::new(storage, bytes.len() as libc::socklen_t))
    }
}

/// Puts this thread and all its children under the filter. Gives the descriptor on which their requests come.
pub fn install_filter(program: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, which outlives the call.
    let install = |flags: libc::c_ulong| {
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })
    };
    // Without `SPEC_ALLOW`, older kernels slow all that runs under a filter.
    let usual = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // From Linux 5.19 on, a signal need not make a request start again that has been carried out.
    let listener = install(usual | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(usual))?;
    // SAFETY: the call has just made this descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
}

/// Where the calls come that the filter has stopped.
pub struct Requests(OwnedFd);

impl Requests {
    pub fn new(listener: OwnedFd) -> Self {
        // SAFETY: it takes a number. An older kernel refuses it, which only costs time.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(listener)
    }

    pub fn next(&self) -> io::Result<libc::seccomp_notif> {
        // SAFETY: all zeros is a valid request, and the kernel writes no more than one.
        unsafe {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            checked(libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request))?;
            Ok(request)
        }
    }

    /// Whether every process under the filter has gone.
    pub fn are_over(&self) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents().contains(PollFlags::HUP)
    }

    /// Ends the call with this result.
    pub fn answer(&self, id: u64, result: Result<i64, Errno>) {
        let error = result.err().map_or(0, |errno| -errno.raw_os_error());
        self.send(libc::seccomp_notif_resp { id, val: result.unwrap_or(0), error, flags: 0 });
    }

    /// Lets the kernel carry the call out. It reads the caller's memory anew, which may have changed.
    pub fn leave_to_kernel(&self, id: u64) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        self.send(libc::seccomp_notif_resp { id, val: 0, error: 0, flags });
    }

    /// It fails only if the caller has gone.
    fn send(&self, response: libc::seccomp_notif_resp) {
        // SAFETY: the kernel only reads the response.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }

    /// Gives the caller the file, and returns its number there. Ours is closed before the caller goes on, or it could
    /// not run a program that it has just written.
    pub fn hand_over(&self, id: u64, file: OwnedFd, closes_on_exec: bool) -> Result<i64, Errno> {
        let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let gift = libc::seccomp_notif_addfd { id, flags: 0, srcfd: file.as_raw_fd() as u32, newfd: 0, newfd_flags };
        // SAFETY: the kernel only reads the description.
        let given = checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &gift) });
        given.map_err(|error| errno_of(&error))
    }
}

impl AsFd for Requests {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub fn errno_of(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::IO)
}
