//! Passes on what the command says of its errors, and keeps the end of it.
//!
//! Reads do not come to the warden, since that would slow every build. So only the command's own words tell that it
//! missed a file or a variable which the sandbox hides.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::fstat;
use rustix::stdio::{dup2_stderr, dup2_stdout, stderr, stdout};
use sayso_policy::bounds::leads_outside;

const KEPT_BYTES: usize = 8 << 10;
const CHUNK_BYTES: usize = 64 << 10;
/// How programs say that a file is closed or absent, in lower case.
const COMPLAINTS: &[&str] = &["permission denied", "no such file", "eacces", "enoent", "not found", "cannot open"];

pub(super) struct Errors {
    source: PipeReader,
    passing: Mutex<Passing>,
}

struct Passing {
    destination: File,
    latest: VecDeque<u8>,
}

/// The command's end of the pipe.
pub(super) struct Diversion(PipeWriter);

/// `None` on a terminal, which the command must still find to be one.
pub(super) fn divert() -> io::Result<Option<(Errors, Diversion)>> {
    if io::stderr().is_terminal() {
        return Ok(None);
    }
    let (source, sink) = io::pipe()?;
    let passing = Passing { destination: stderr().try_clone_to_owned()?.into(), latest: VecDeque::new() };
    Ok(Some((Errors { source, passing: Mutex::new(passing) }, Diversion(sink))))
}

impl Diversion {
    /// Output that goes to the same place takes the same way, and so keeps its order.
    pub fn take_effect(&self) -> io::Result<()> {
        let identity = |file| fstat(file).map(|found| (found.st_dev, found.st_ino));
        if identity(stdout())? == identity(stderr())? {
            dup2_stdout(&self.0)?;
        }
        Ok(dup2_stderr(&self.0)?)
    }
}

impl Errors {
    /// Gives `keep` the descriptors that it needs.
    pub fn with_files<T>(&self, keep: impl FnOnce([BorrowedFd<'_>; 2]) -> T) -> T {
        keep([self.source.as_fd(), self.passing.lock().destination.as_fd()])
    }

    /// Returns when the last writer or the reader has gone. The other side then finds its pipe closed too.
    pub fn pass_on(&self) -> io::Result<()> {
        loop {
            let mut watched = [PollFd::new(&self.source, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
            let has_writers = !watched[0].revents().contains(PollFlags::HUP);
            if self.catch_up().is_err() || !has_writers {
                return self.close();
            }
        }
    }

    /// Passes on all that the command has written so far.
    pub fn catch_up(&self) -> io::Result<()> {
        let mut passing = self.passing.lock();
        let mut left = rustix::io::ioctl_fionread(&self.source)? as usize;
        while left > 0 {
            let mut chunk = vec![0; left.min(CHUNK_BYTES)];
            (&self.source).read_exact(&mut chunk)?;
            left -= chunk.len();
            passing.write(&chunk)?;
        }
        Ok(())
    }

    fn close(&self) -> io::Result<()> {
        let nothing = OwnedFd::from(File::options().read(true).write(true).open("/dev/null")?);
        let mut passing = self.passing.lock();
        crate::linux::sys::replace(&self.source, &nothing)?;
        passing.destination = nothing.into();
        Ok(())
    }

    fn latest(&self) -> String {
        String::from_utf8_lossy(self.passing.lock().latest.make_contiguous()).into_owned()
    }

    /// The variables that it has lately named, which this process has and the command was not given.
    pub fn missed_variables(&self, given: &[(OsString, OsString)]) -> Vec<String> {
        let latest = self.latest();
        let words: HashSet<&str> = latest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
        let is_given = |name: &str| given.iter().any(|(given, _)| given == name);
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter(|name| words.contains(name.as_str()) && !is_given(name) && !leads_outside(name)).collect()
    }

    /// The paths in its latest complaints of files.
    pub fn missed_paths(&self, folder: &Path) -> Vec<PathBuf> {
        let latest = self.latest();
        let is_complaint = |line: &&str| COMPLAINTS.iter().any(|complaint| line.to_lowercase().contains(complaint));
        let is_gap = |c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c);
        let words = latest.lines().filter(is_complaint).flat_map(|line| line.split(is_gap));
        words.filter(|word| !word.is_empty()).map(|word| sayso_policy::lexical(folder, word.as_ref())).collect()
    }
}

impl Passing {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.latest.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
        self.latest.drain(..self.latest.len().saturating_sub(KEPT_BYTES));
        while !bytes.is_empty() {
            match self.destination.write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                // The caller may have given a pipe that does not block.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(&self.destination, PollFlags::OUT)], None)?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
