//! This process: its runtime, its signals and its standard streams.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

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

/// Catches the signals that end a process, from now on. Resolves to the number of the first to come.
pub fn termination(with_interrupt: bool) -> impl Future<Output = u8> {
    let kinds =
        [SignalKind::terminate(), SignalKind::hangup()].into_iter().chain(with_interrupt.then(SignalKind::interrupt));
    let mut signals: Vec<_> = kinds.filter_map(|kind| Some((kind.as_raw_value() as u8, signal(kind).ok()?))).collect();
    std::future::poll_fn(move |context| {
        let caught =
            signals.iter_mut().find_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
        caught.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    })
}

/// Puts the standard streams back as they were, since other processes may share them.
pub struct StdioFlags([OFlags; 2]);

impl Drop for StdioFlags {
    fn drop(&mut self) {
        let _ = (fcntl_setfl(io::stdin(), self.0[0]), fcntl_setfl(io::stdout(), self.0[1]));
    }
}

/// Standard input and output. Pipes and sockets are polled, which is much faster than tokio's thread for each.
pub fn stdio() -> io::Result<(Input, Output, StdioFlags)> {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let flags = StdioFlags([fcntl_getfl(&stdin)?, fcntl_getfl(&stdout)?]);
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
