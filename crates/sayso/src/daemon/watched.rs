//! A connection to the daemon that is waited on only while the daemon shows life.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use sayso_gate::Home;
use sayso_relay::pulse::{BEAT, Vigil};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UnixStream;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

/// A read ends the silent daemon, and so the stream. If that is no cure, it fails with [`io::ErrorKind::TimedOut`].
pub struct Watched {
    stream: UnixStream,
    vigil: Vigil,
    looks: Interval,
}

impl Watched {
    pub fn new(stream: std::os::unix::net::UnixStream, home: &Home) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        let mut looks = interval_at(Instant::now() + BEAT, BEAT);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self { stream: UnixStream::from_std(stream)?, vigil: Vigil::over(home), looks })
    }
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        if read.is_pending() {
            while self.looks.poll_tick(context).is_ready() {
                self.vigil.check()?;
            }
        }
        read
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
