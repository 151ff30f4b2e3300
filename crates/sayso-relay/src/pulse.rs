//! Tells a daemon that is slow, or waits for a person, from one that is stopped or hung.
//!
//! The daemon touches a file at every tick, and clients look at that file, so any number of them cost it nothing. It
//! also holds a POSIX lock on the file. The kernel names that lock's holder as the client's own process namespace
//! knows it, and only while it lives, which a stored process id could not do.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Flock, FlockType, Pid, Signal, fcntl_getlk};
use sayso_gate::Home;

/// How often the daemon shows life, and clients look for it.
pub const BEAT: Duration = Duration::from_millis(500);
const MOST_SILENCE: Duration = Duration::from_secs(6);
/// A longer gap between two looks means that this process did not run either, as when a laptop sleeps.
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// If the next daemon hangs within this time too, this process's own call may be the cause.
const RELAPSE: Duration = Duration::from_secs(30);

/// When this process last ended a daemon.
static LAST_ENDED: Mutex<Option<Instant>> = Mutex::new(None);

pub fn file(home: &Home) -> PathBuf {
    home.data.join("daemon.pulse")
}

pub fn has_ended_a_daemon() -> bool {
    LAST_ENDED.lock().unwrap_or_else(PoisonError::into_inner).is_some()
}

/// The daemon's side.
pub struct Pulse {
    file: File,
    /// A client ended the daemon before this one, for its silence.
    pub follows_silence: bool,
}

impl Pulse {
    pub fn start(home: &Home) -> io::Result<Self> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(file(home))?;
        let follows_silence = file.metadata()?.len() > 0;
        file.set_len(0)?;
        let pulse = Self { file, follows_silence };
        // The beat comes first, or this daemon could be ended for the silence of the last.
        pulse.beat();
        // Without the lock, clients refuse where they would have replaced this daemon.
        let _ = fcntl_lock(&pulse.file, FlockOperation::NonBlockingLockExclusive);
        Ok(pulse)
    }

    pub fn beat(&self) {
        // Clients take a failure for silence, which is safe.
        let _ = self.file.set_modified(SystemTime::now());
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Silence {
    #[error(
        "the daemon has given no sign of life for {} seconds, and cannot be ended from here. End its process, which \
         `pgrep -f 'sayso daemon'` finds on the host or in the container that started it",
        MOST_SILENCE.as_secs()
    )]
    OutOfReach,
    #[error("two daemons in a row hung, and were ended. Check that the disks of the project and of Sayso respond")]
    Relapsed,
}

impl From<Silence> for io::Error {
    fn from(silence: Silence) -> Self {
        Self::new(io::ErrorKind::TimedOut, silence)
    }
}

/// A client's side, for as long as it waits.
pub struct Vigil {
    file: PathBuf,
    /// It is only ever compared for equality, so setting the clock changes nothing.
    last_beat: Option<SystemTime>,
    last_look: Instant,
    silence: Duration,
}

impl Vigil {
    pub fn over(home: &Home) -> Self {
        Self { file: file(home), last_beat: None, last_look: Instant::now(), silence: Duration::ZERO }
    }

    /// Call it at least once a [`BEAT`]. It ends a daemon that stays silent, which closes the connection to it.
    pub fn check(&mut self) -> Result<(), Silence> {
        let gap = self.last_look.elapsed();
        if gap < BEAT / 2 {
            return Ok(());
        }
        self.last_look = Instant::now();
        if self.has_beaten() {
            return Ok(());
        }
        self.silence += gap.min(LONGEST_GAP);
        if self.silence < MOST_SILENCE {
            return Ok(());
        }
        self.end_daemon()
    }

    fn has_beaten(&mut self) -> bool {
        let beat = self.file.metadata().and_then(|found| found.modified()).ok();
        if beat == self.last_beat {
            return false;
        }
        self.last_beat = beat;
        self.silence = Duration::ZERO;
        true
    }

    fn end_daemon(&mut self) -> Result<(), Silence> {
        let holder = holder_of(&self.file);
        // Another client may have been quicker, and the holder be the next daemon.
        if self.has_beaten() {
            return Ok(());
        }
        let Some(daemon) = holder else { return Err(Silence::OutOfReach) };
        // This tells the next daemon why it is there. To other clients it is a beat, so they leave the rest to us.
        let _ = OpenOptions::new().append(true).open(&self.file).and_then(|mut file| file.write_all(b"silent\n"));
        kill_holder(daemon, &self.file).map_err(|_| Silence::OutOfReach)?;
        self.has_beaten();
        self.silence = Duration::ZERO;
        let before = LAST_ENDED.lock().unwrap_or_else(PoisonError::into_inner).replace(Instant::now());
        if before.is_some_and(|ended| ended.elapsed() < RELAPSE) {
            return Err(Silence::Relapsed);
        }
        Ok(())
    }
}

/// `None` if nobody holds the lock, or the holder is in a process namespace that this one cannot see.
fn holder_of(file: &Path) -> Option<Pid> {
    let file = File::open(file).ok()?;
    let lock = fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).ok()??;
    // A holder on another machine has a negative number.
    lock.pid.filter(|pid| pid.as_raw_nonzero().is_positive())
}

/// The store's transactions make a kill safe at any moment.
fn kill_holder(daemon: Pid, file: &Path) -> rustix::io::Result<()> {
    // A handle that is taken before the last look cannot come to mean another process.
    #[cfg(target_os = "linux")]
    let handle = rustix::process::pidfd_open(daemon, rustix::process::PidfdFlags::empty());
    if holder_of(file) != Some(daemon) {
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    if let Ok(handle) = handle {
        return rustix::process::pidfd_send_signal(handle, Signal::KILL);
    }
    rustix::process::kill_process(daemon, Signal::KILL)
}
