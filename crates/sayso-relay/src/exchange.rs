//! Puts one call to the daemon, and again to the next one if that goes away.

use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use sayso_gate::Home;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Capabilities, Extensions, Initialize, KEEPS_CLOSING, MAX_FUTILE_CONNECTIONS};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::VERSION;
use crate::pulse::Vigil;
use crate::relay::Failure;
use crate::socket::{Attempt, Connecting};

/// How often a waiter looks up.
const LOOK_UP: Duration = Duration::from_millis(50);
/// A daemon that ends sooner than this may have been ended by the call itself. It gets as long again for each MiB.
const SHORT_LIFE: Duration = Duration::from_secs(1);
/// A call that large is not sent to daemon after daemon, in case it is what ends them.
const LARGE_BYTES: usize = 1 << 20;
const LARGE_CALL_ATTEMPTS: u32 = 2;

/// The parameters of one of the daemon's methods.
pub trait Message: Serialize {
    const METHOD: &str;
    /// The name that its sender goes by.
    const SENDER: &str;
    type Reply: DeserializeOwned;

    /// Roughly how many bytes it has.
    fn size(&self) -> usize;

    /// An earlier daemon was sent it too.
    fn note_repeated(&mut self);
}

/// Whoever waits for the reply.
pub trait Waiter {
    /// Called often. An error ends the wait.
    fn check(&mut self) -> Result<(), Failure>;

    /// Called when the message is out, and there is time to spare.
    fn idle(&mut self);
}

/// `connection` is one that was made already.
pub fn exchange<Call: Message>(
    home: &Home,
    mut connection: Option<UnixStream>,
    call: &mut Call,
    patience: &mut dyn Waiter,
) -> Result<Call::Reply, Failure> {
    let megabytes = (call.size() / LARGE_BYTES) as u32;
    let most_futile = if megabytes > 0 { LARGE_CALL_ATTEMPTS } else { MAX_FUTILE_CONNECTIONS };
    let mut futile = 0;
    // Only the first connection insists on a version, or two versions would replace each other's daemon for ever.
    let mut needs_version = Some(VERSION);
    while futile < most_futile {
        let socket = match connection.take() {
            Some(socket) => socket,
            None => connect(home, patience)?,
        };
        let started = Instant::now();
        if let Some(line) = converse(socket, home, call, needs_version.take(), patience)? {
            let message = Incoming::parse(&line).map_err(Failure::other)?;
            return message.outcome().map_err(Failure::other);
        }
        futile = if started.elapsed() > SHORT_LIFE * (1 + megabytes) { 0 } else { futile + 1 };
        call.note_repeated();
    }
    Err(Failure::other(KEEPS_CLOSING))
}

fn connect(home: &Home, patience: &mut dyn Waiter) -> Result<UnixStream, Failure> {
    let mut connecting = Connecting::to(home);
    loop {
        match connecting.attempt().map_err(Failure::other)? {
            Attempt::Connected(socket) => return Ok(socket),
            Attempt::RetryAfter(pause) => {
                patience.check()?;
                std::thread::sleep(pause);
            }
        }
    }
}

/// The line that answers the call. `None` if the connection ends first.
fn converse(
    socket: UnixStream,
    home: &Home,
    call: &impl Message,
    needs_version: Option<&str>,
    patience: &mut dyn Waiter,
) -> Result<Option<Vec<u8>>, Failure> {
    let limited = socket.set_read_timeout(Some(LOOK_UP)).and_then(|()| socket.set_write_timeout(Some(LOOK_UP)));
    match limited {
        // macOS says so of a socket whose other end has closed.
        Err(error) if error.kind() == ErrorKind::InvalidInput => return Ok(None),
        limited => limited.map_err(Failure::other)?,
    }
    let mut stream = Patient { socket, patience, vigil: Vigil::over(home), gave_up: None };
    let mut line = Vec::new();
    if send(&mut stream, call, needs_version).is_ok() {
        // The daemon is at work meanwhile.
        stream.patience.idle();
        // An error leaves the line without its end.
        let _ = BufReader::new(&mut stream).read_until(b'\n', &mut line);
    }
    match stream.gave_up {
        Some(failure) => Err(failure),
        None => Ok(line.ends_with(b"\n").then_some(line)),
    }
}

fn send<Call: Message>(stream: impl Write, call: &Call, needs_version: Option<&str>) -> io::Result<()> {
    let needs_version = needs_version.map(str::to_owned);
    let sayso = Some(Extensions { needs_version, ..Extensions::default() });
    let greeting = Initialize::extended(Call::SENDER, Capabilities { sayso, ..Capabilities::default() });
    let mut writer = BufWriter::new(stream);
    serde_json::to_writer(&mut writer, &rpc::notification("initialize", greeting))?;
    writer.write_all(b"\n")?;
    serde_json::to_writer(&mut writer, &rpc::request(1, Call::METHOD, call))?;
    writer.write_all(b"\n")?;
    writer.flush()
}

/// A socket that is waited for as long as the waiter has patience, and the daemon shows life.
struct Patient<'a> {
    socket: UnixStream,
    patience: &'a mut dyn Waiter,
    vigil: Vigil,
    gave_up: Option<Failure>,
}

impl Patient<'_> {
    fn look_up(&mut self) -> Result<(), Failure> {
        self.patience.check()?;
        self.vigil.check().map_err(Failure::other)
    }

    fn retry(&mut self, mut work: impl FnMut(&mut UnixStream) -> io::Result<usize>) -> io::Result<usize> {
        while self.gave_up.is_none() {
            match work(&mut self.socket) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    self.gave_up = self.look_up().err();
                }
                done => return done,
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl io::Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(|socket| socket.read(buffer))
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(|socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
