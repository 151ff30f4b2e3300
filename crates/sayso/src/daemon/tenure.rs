//! Makes this process its home's only daemon, and tells when the home no longer leads to it.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use sayso_gate::Home;
use sayso_relay::pulse::{self, Pulse};
use sayso_relay::socket;

pub struct Tenure {
    pub pulse: Pulse,
    files: Vec<OwnFile>,
    _lock: File,
    _locked_folder: File,
}

/// Tells one of the daemon's files from another that has taken its place.
struct OwnFile {
    path: PathBuf,
    inode: Option<u64>,
}

impl OwnFile {
    fn at(path: PathBuf) -> Self {
        let inode = path.metadata().ok().map(|found| found.ino());
        Self { path, inode }
    }

    fn is_there(&self) -> bool {
        self.path.metadata().is_ok_and(|found| Some(found.ino()) == self.inode)
    }
}

impl Tenure {
    /// Waits until any earlier daemon has gone. There can be one, if its lock file was deleted. The folder's own lock
    /// cannot be lost that way.
    pub fn begin(home: &Home, lock: File) -> Result<Self> {
        let lock_file = OwnFile { path: socket::lock_file(home), inode: Some(lock.metadata()?.ino()) };
        let socket = OwnFile::at(socket::path(home)?);
        let folder = File::open(&home.data)?;
        // NFS locks only what is open for writing, which a folder cannot be.
        if let Err(error) = folder.lock() {
            tracing::warn!("cannot lock the data folder, so only daemon.lock keeps a second daemon out: {error}");
        }
        let pulse =
            Pulse::start(home).with_context(|| format!("cannot write {}. Remove it", pulse::file(home).display()))?;
        if pulse.follows_silence {
            tracing::warn!("the last daemon gave no sign of life, so a client ended it");
        }
        let files = vec![lock_file, socket, OwnFile::at(pulse::file(home))];
        Ok(Self { pulse, files, _lock: lock, _locked_folder: folder })
    }

    /// From now on the tenure needs this file too.
    pub fn depend_on(&mut self, path: PathBuf) {
        self.files.push(OwnFile::at(path));
    }

    /// A file that was deleted or replaced. The next daemon makes it anew.
    pub fn lost_file(&self) -> Option<&PathBuf> {
        let lost = self.files.iter().find(|file| !file.is_there())?;
        Some(&lost.path)
    }
}
