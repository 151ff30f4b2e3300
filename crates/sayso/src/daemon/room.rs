//! Shares out the daemon's file descriptors. Each waiting hook holds one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// macOS has no hard limit, and yet may refuse more than its `OPEN_MAX`, which would leave the daemon with 256.
const MOST_FILES: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };
/// For the store, the log, notifiers and the folders that a decision walks. At most half of the limit is kept.
const KEPT_FOR_WORK: usize = 96;
/// For those who answer, and for callers while they are refused. At most a quarter of the connections is kept.
const KEPT_FOR_FRONT_ENDS: usize = 32;

pub struct Room {
    most_connections: usize,
    most_askers: usize,
    taken: AtomicUsize,
}

/// One connection's place, until it is dropped.
pub struct Seat {
    room: Arc<Room>,
    /// It is one of those that are kept for front-ends.
    is_kept: bool,
}

impl Room {
    /// Raises this process's limit as far as it may.
    pub fn largest() -> Arc<Self> {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let current = Some(maximum.unwrap_or(u64::MAX).min(MOST_FILES));
        // The daemon works with the limit that it has, too.
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
        let files = getrlimit(Resource::Nofile).current.unwrap_or(MOST_FILES) as usize;
        let most_connections = files - KEPT_FOR_WORK.min(files / 2);
        let most_askers = most_connections - KEPT_FOR_FRONT_ENDS.min(most_connections / 4);
        Arc::new(Self { most_connections, most_askers, taken: AtomicUsize::new(0) })
    }

    pub fn is_full(&self) -> bool {
        self.taken.load(Ordering::Relaxed) >= self.most_connections
    }

    pub fn seat(self: &Arc<Self>) -> Seat {
        let earlier = self.taken.fetch_add(1, Ordering::Relaxed);
        Seat { room: self.clone(), is_kept: earlier >= self.most_askers }
    }
}

impl Seat {
    /// The error is for the asker.
    pub fn check_may_ask(&self) -> Result<(), String> {
        let most = self.room.most_askers;
        if self.is_kept && self.room.taken.load(Ordering::Relaxed) > most {
            return Err(format!(
                "{most} callers are connected, which is all that the daemon's limit of open files allows. Answer some \
                 (`sayso pending`), or raise the hard limit (`ulimit -Hn`) and run `sayso daemon stop`"
            ));
        }
        Ok(())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.room.taken.fetch_sub(1, Ordering::Relaxed);
    }
}
