//! Binds an edit to the file that its diff was made from.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sayso_policy::disk::open_plain;
use sayso_policy::resolve;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::gate::GateError;

/// A larger file is known by its times, so that binding stays quick.
const MAX_HASHED_BYTES: u64 = 32 << 20;
const QUICKLY_HASHED_BYTES: u64 = 256 << 10;

/// A file as it was when a call was described. If it changes before a person approves, the call is refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BoundFile {
    pub path: PathBuf,
    /// Changes with the file's bytes, and with where its path leads.
    pub digest: String,
}

impl BoundFile {
    /// Take it before reading the file for a diff, so that a change between the two shows.
    pub fn of(path: &Path) -> Self {
        Self { path: path.to_owned(), digest: digest_of(path) }
    }

    /// From now on it counts as changed.
    pub(crate) fn outdate(&mut self) {
        self.digest.clear();
    }

    pub fn has_changed(&self) -> bool {
        digest_of(&self.path) != self.digest
    }
}

/// Large files are read on another thread, so that they hold up no other call.
pub(crate) async fn first_changed(files: &[BoundFile]) -> Result<Option<PathBuf>, GateError> {
    let look = |files: &[BoundFile]| files.iter().find(|file| file.has_changed()).map(|file| file.path.clone());
    let bytes: u64 = files.iter().filter_map(|file| file.path.metadata().ok()).map(|found| found.len()).sum();
    if bytes <= QUICKLY_HASHED_BYTES {
        return Ok(look(files));
    }
    let files = files.to_vec();
    let looking = tokio::task::spawn_blocking(move || look(&files));
    looking.await.map_err(|error| GateError::Unavailable(error.to_string()))
}

fn digest_of(path: &Path) -> String {
    let real = resolve(path);
    let mut hash = Sha256::new().chain_update(real.as_os_str().as_encoded_bytes());
    if let Err(error) = add_contents(&real, &mut hash) {
        hash.update(format!("\0no contents: {}", error.kind()));
    }
    hex::encode(hash.finalize())
}

fn add_contents(path: &Path, hash: &mut Sha256) -> io::Result<()> {
    let found = path.metadata()?;
    let readable = if found.len() <= MAX_HASHED_BYTES { open_plain(path).ok() } else { None };
    let Some(file) = readable else {
        hash.update(format!("\0times: {} {} {} {}", found.ino(), found.len(), found.ctime(), found.ctime_nsec()));
        return Ok(());
    };
    let mut bytes = Vec::new();
    file.take(MAX_HASHED_BYTES + 1).read_to_end(&mut bytes)?;
    hash.update("\0bytes: ");
    hash.update(bytes);
    Ok(())
}
