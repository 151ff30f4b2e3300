//! The private folder in which tickets lie until they are used.

use std::cmp::Reverse;
use std::fs::DirBuilder;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sayso_policy::digest;

use super::{Ticket, run_program};

/// An agent's own prompt can stand between a ticket and its use for a long time.
const LIFE: Duration = Duration::from_secs(24 * 3600);
const NAME_DIGITS: usize = 32;

pub struct Tickets {
    data: PathBuf,
    folder: PathBuf,
}

/// What `sayso-run --ticket` is given.
pub struct TicketName(String);

#[derive(Debug, thiserror::Error)]
pub enum TicketError {
    #[error("its ticket is missing, or was used already")]
    Missing,
    #[error("its ticket cannot be used: {0}")]
    Unusable(io::Error),
}

impl From<io::Error> for TicketError {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::NotFound { Self::Missing } else { Self::Unusable(error) }
    }
}

impl TicketName {
    pub fn parse(text: &str) -> Option<Self> {
        let is_name = text.len() == NAME_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_name.then(|| Self(text.to_owned()))
    }

    fn of(text: &str) -> Self {
        Self(digest(text)[..NAME_DIGITS].to_owned())
    }
}

/// How much a ticket lets its command do, from the least to the most.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
enum Width {
    Confined,
    /// A person may have opened its bounds further.
    Opened,
    Unconfined,
}

impl Width {
    fn of(ticket: &Ticket) -> Self {
        match ticket.bounds {
            Some(_) if ticket.is_approved_by_person => Self::Opened,
            Some(_) => Self::Confined,
            None => Self::Unconfined,
        }
    }

    /// How the name of each such ticket for a command starts.
    fn label(self, session: &str, command: &str) -> String {
        let TicketName(key) = TicketName::of(&format!("{session}\0{command}"));
        format!("{key}-{self}-")
    }
}

impl Tickets {
    /// `data` is Sayso's data folder.
    pub fn in_folder(data: &Path) -> Self {
        Self { data: data.to_owned(), folder: data.join("tickets") }
    }

    /// Stores a ticket, and gives the words that use it: `sayso-run` and its arguments.
    pub fn issue(&self, ticket: &Ticket) -> io::Result<Vec<String>> {
        let TicketName(name) = TicketName::of(&ticket.request_id);
        let words = vec![text_of(&run_program()?)?, "--data".to_owned(), text_of(&self.data)?, "--ticket".to_owned()];
        self.store(&name, ticket)?;
        Ok([words, vec![name]].concat())
    }

    pub fn take(&self, TicketName(name): &TicketName) -> Result<Ticket, TicketError> {
        take_file(&self.folder.join(name))
    }

    /// Stores a ticket for a prefix, which knows only the session and the command.
    pub fn issue_for_command(&self, ticket: &Ticket, command: &str) -> io::Result<()> {
        let label = Width::of(ticket).label(&ticket.session.key.session, command);
        let TicketName(name) = TicketName::of(&ticket.request_id);
        self.store(&format!("{label}{name}"), ticket)
    }

    /// A call that a person turned down at the agent's prompt leaves its ticket behind. So the narrowest is taken, and
    /// of those the latest.
    pub fn take_for_command(&self, session: &str, command: &str) -> Result<Ticket, TicketError> {
        for width in <Width as strum::VariantArray>::VARIANTS {
            for file in self.labelled(&width.label(session, command))? {
                match take_file(&file) {
                    // Another run of the same command was quicker.
                    Err(TicketError::Missing) => {}
                    taken => return taken,
                }
            }
        }
        Err(TicketError::Missing)
    }

    /// Whether a ticket with bounds waits for this command.
    pub fn confines(&self, session: &str, command: &str) -> io::Result<bool> {
        for width in [Width::Confined, Width::Opened] {
            if !self.labelled(&width.label(session, command))?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A file through which a session's commands share the answer to one request.
    pub fn meeting_file(&self, subject: &str) -> PathBuf {
        let TicketName(name) = TicketName::of(subject);
        self.folder.join(format!("{name}.asking"))
    }

    /// Removes what was never used. What cannot be removed now is tried again the next time.
    pub fn sweep(&self) {
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|found| found.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFE)) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }

    fn store(&self, name: &str, ticket: &Ticket) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&serde_json::to_vec(ticket)?)?;
        draft.persist(self.folder.join(name))?;
        Ok(())
    }

    /// The latest first.
    fn labelled(&self, label: &str) -> io::Result<Vec<PathBuf>> {
        let entries = match self.folder.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed?,
        };
        let mut files = Vec::new();
        for entry in entries {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(label) {
                files.push(entry.path());
            }
        }
        files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|found| found.modified()).ok()));
        Ok(files)
    }
}

/// Of all who read it, the one who removes it has it.
fn take_file(file: &Path) -> Result<Ticket, TicketError> {
    let bytes = std::fs::read(file)?;
    std::fs::remove_file(file)?;
    serde_json::from_slice(&bytes).map_err(|error| TicketError::Unusable(error.into()))
}

fn text_of(path: &Path) -> io::Result<String> {
    let text = path.to_str().ok_or_else(|| io::Error::other(format!("{} is not UTF-8", path.display())))?;
    Ok(text.to_owned())
}
