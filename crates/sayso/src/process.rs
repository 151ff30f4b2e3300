//! This process: its runtime, its signals and its standard streams.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::task::Poll;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

const LOOK_FOR_HANG_UP_EVERY: Duration = Duration::from_millis(250);

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// One thread is enough, and saves a wake-up on every message.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of a terminal cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    result
}

/// A shell adds a signal's number to this, for the status of a process that the signal ended.
pub const SIGNALLED: u8 = 128;

/// What Ctrl-C does.
#[derive(Clone, Copy, PartialEq)]
pub enum Interrupt {
    Ends,
    /// Something else deals with it.
    IsHandled,
}

/// Catches the signals that end a process, from now on. Resolves to the number of the first to come.
pub fn termination(interrupt: Interrupt) -> impl Future<Output = u8> {
    let mut kinds = vec![SignalKind::terminate(), SignalKind::hangup()];
    if interrupt == Interrupt::Ends {
        kinds.push(SignalKind::interrupt());
    }
    let mut signals: Vec<_> = kinds.into_iter().filter_map(|kind| Some((kind, signal(kind).ok()?))).collect();
    std::future::poll_fn(move |context| {
        for (kind, signal) in &mut signals {
            if signal.poll_recv(context).is_ready() {
                return Poll::Ready(kind.as_raw_value() as u8);
            }
        }
        Poll::Pending
    })
}

/// Resolves once nothing more can be written to standard input, even if some of it is unread. Never for a file.
pub async fn stdin_hung_up() {
    // Linux has a flag of its own for a socket that is closed only for writing.
    #[cfg(target_os = "linux")]
    let hung_up = PollFlags::HUP | PollFlags::RDHUP;
    #[cfg(not(target_os = "linux"))]
    let hung_up = PollFlags::HUP;
    let stdin = io::stdin();
    loop {
        let mut watched = [PollFd::new(&stdin, PollFlags::IN | hung_up)];
        let polled = poll(&mut watched, Some(&Timespec::default()));
        if polled.is_ok() && watched[0].revents().intersects(hung_up) {
            return;
        }
        tokio::time::sleep(LOOK_FOR_HANG_UP_EVERY).await;
    }
}

/// Puts the standard streams back as they were, since other processes may share them.
pub struct StdioFlags {
    input: OFlags,
    output: OFlags,
}

impl Drop for StdioFlags {
    fn drop(&mut self) {
        let _ = fcntl_setfl(io::stdin(), self.input);
        let _ = fcntl_setfl(io::stdout(), self.output);
    }
}

/// Standard input and output. Pipes and sockets are polled, which is much faster than tokio's thread for each.
pub fn stdio() -> io::Result<(Input, Output, StdioFlags)> {
    let stdin = io::stdin();
    let stdout = io::stdout();
    let flags = StdioFlags { input: fcntl_getfl(&stdin)?, output: fcntl_getfl(&stdout)? };
    let kind = |fd: BorrowedFd<'_>| fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    let socket = |fd: BorrowedFd<'_>| {
        let stream = UnixStream::from(fd.try_clone_to_owned()?);
        stream.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(stream)
    };
    let input: Input = match kind(stdin.as_fd())? {
        FileType::Fifo => Box::new(pipe::Receiver::from_owned_fd(stdin.as_fd().try_clone_to_owned()?)?),
        FileType::Socket => Box::new(socket(stdin.as_fd())?),
        _ => Box::new(tokio::io::stdin()),
    };
    let output: Output = match kind(stdout.as_fd())? {
        FileType::Fifo => Box::new(pipe::Sender::from_owned_fd(stdout.as_fd().try_clone_to_owned()?)?),
        FileType::Socket => Box::new(socket(stdout.as_fd())?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((input, output, flags))
}
