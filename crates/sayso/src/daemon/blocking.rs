//! One call to the daemon without an async runtime, which a hook cannot afford to start.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use sayso_gate::Home;
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Capabilities, Extensions, Initialize, MAX_FUTILE_CONNECTIONS};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::socket::Connecting;

const PULSE: Duration = Duration::from_millis(50);

enum Ended<T> {
    Answered(Result<T, rpc::Error>),
    GivenUp,
    Dropped { was_alive: bool },
}

/// A home's daemon. One that is running is connected to at once, so that it wakes while the call is being prepared.
pub struct Daemon {
    home: Home,
    connection: Option<UnixStream>,
}

impl Daemon {
    pub fn of(home: Home) -> Self {
        Self { connection: Connecting::to(&home).running().ok().flatten(), home }
    }

    /// Repeats the call if the daemon goes away. `None` if `gives_up`, which is asked now and then, says so first.
    pub fn call<T: DeserializeOwned>(
        mut self,
        method: &str,
        params: impl Serialize,
        mut gives_up: impl FnMut() -> bool,
    ) -> Result<Option<T>> {
        let (mut needs_version, mut futile) = (Some(super::VERSION.to_owned()), 0);
        while futile < MAX_FUTILE_CONNECTIONS {
            let sayso = Some(Extensions { needs_version: needs_version.take(), ..Extensions::default() });
            let greeting = Initialize::extended("hook", Capabilities { sayso, ..Capabilities::default() });
            let mut lines = serde_json::to_vec(&rpc::notification("initialize", greeting))?;
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, &rpc::request(1, method, &params))?;
            lines.push(b'\n');
            if lines.len() > sayso_wire::MAX_CALL_BYTES {
                bail!("the call is larger than the limit of 32 MiB");
            }
            let connecting = Connecting::to(&self.home);
            let stream = loop {
                match self.connection.take().map_or_else(|| connecting.attempt(), |stream| Ok(Ok(stream)))? {
                    Ok(stream) => break stream,
                    Err(_) if gives_up() => return Ok(None),
                    Err(pause) => std::thread::sleep(pause),
                }
            };
            match exchange(stream, &lines, &mut gives_up)? {
                Ended::Answered(result) => return Ok(Some(result?)),
                Ended::GivenUp => return Ok(None),
                Ended::Dropped { was_alive } => futile = if was_alive { 0 } else { futile + 1 },
            }
        }
        bail!("the daemon keeps closing the connection. Run `sayso doctor`")
    }
}

fn exchange<T: DeserializeOwned>(
    mut stream: UnixStream,
    mut unsent: &[u8],
    gives_up: &mut impl FnMut() -> bool,
) -> Result<Ended<T>> {
    stream.set_read_timeout(Some(PULSE))?;
    stream.set_write_timeout(Some(PULSE))?;
    let (started, mut line) = (Instant::now(), Vec::new());
    let is_pause = |error: &std::io::Error| {
        matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
    };
    while !unsent.is_empty() {
        match stream.write(unsent) {
            Ok(count) => unsent = &unsent[count..],
            Err(error) if !is_pause(&error) => return Ok(Ended::Dropped { was_alive: false }),
            Err(_) if gives_up() => return Ok(Ended::GivenUp),
            Err(_) => {}
        }
    }
    let mut reader = BufReader::with_capacity(2048, stream);
    loop {
        match reader.read_until(b'\n', &mut line) {
            Ok(_) if line.ends_with(b"\n") => return Ok(Ended::Answered(Incoming::parse(&line)?.outcome())),
            Err(error) if is_pause(&error) && gives_up() => return Ok(Ended::GivenUp),
            Err(error) if is_pause(&error) => {}
            _ => return Ok(Ended::Dropped { was_alive: started.elapsed() > Duration::from_secs(1) }),
        }
    }
}
