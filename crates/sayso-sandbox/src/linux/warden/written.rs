//! Keeps the paths that a command changes, so that a checkpoint can tell its work from another's.

use std::path::Path;

use parking_lot::Mutex;

use crate::Writes;

/// Of all the paths together, which must fit in one message.
const MAX_BYTES: usize = 4 << 20;
/// What JSON takes to spell a control character.
const ESCAPE_BYTES: usize = 6;

pub(super) struct Written(Mutex<Kept>);

struct Kept {
    /// `None` once some have been missed.
    writes: Option<Writes>,
    bytes: usize,
}

impl Written {
    pub fn new() -> Self {
        Self(Mutex::new(Kept { writes: Some(Writes::default()), bytes: 0 }))
    }

    pub fn add(&self, path: &Path) {
        self.keep(path, |writes| writes.paths.insert(path.to_owned()));
    }

    pub fn add_tree(&self, path: &Path) {
        self.keep(path, |writes| writes.trees.insert(path.to_owned()));
    }

    fn keep(&self, path: &Path, insert: impl FnOnce(&mut Writes) -> bool) {
        let mut kept = self.0.lock();
        if kept.writes.as_mut().is_some_and(insert) {
            let controls = path.as_os_str().as_encoded_bytes().iter().filter(|byte| byte.is_ascii_control()).count();
            kept.bytes += path.as_os_str().len() + controls * ESCAPE_BYTES;
        }
        // A message is JSON, which has no place for other bytes.
        if kept.bytes > MAX_BYTES || path.to_str().is_none() {
            kept.writes = None;
        }
    }

    /// Afterwards no more are kept.
    pub fn take(&self) -> Option<Writes> {
        self.0.lock().writes.take()
    }
}
