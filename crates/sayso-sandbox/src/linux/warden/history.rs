//! Keeps within git's reach what a ref or its log named, when a command removes or replaces that file.
//!
//! Git prunes no object that a log names, and `git log --reflog` shows it. So the ids go to a log of their own.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

/// In git's folder. No command can change it.
pub(super) const KEPT_LOG: &str = "logs/refs/sayso-kept";
const PACKED: &str = "packed-refs";
/// The refs that hold a person's own work. Those of remotes can be fetched again.
const OWN_REFS: [&str; 4] = ["refs/heads", "refs/tags", "refs/stash", "refs/notes"];
/// Of SHA-1 and SHA-256.
const ID_LENGTHS: [usize; 2] = [40, 64];

/// For one repository.
pub(super) struct History {
    repository: PathBuf,
    /// The ids in the log, once it has been read.
    kept: Option<HashSet<String>>,
    packed: Packed,
}

/// Git packs refs by removing them one by one, so the file is read only when it has changed.
#[derive(Default)]
struct Packed {
    version: Option<Version>,
    ids_by_name: HashMap<String, String>,
}

#[derive(PartialEq)]
struct Version {
    inode: u64,
    seconds: i64,
    nanoseconds: i64,
}

/// An object that a ref is about to lose.
struct Loss {
    name: String,
    id: String,
}

impl History {
    pub fn new(repository: &Path) -> Self {
        Self { repository: repository.to_owned(), kept: None, packed: Packed::default() }
    }

    /// Call it before a file goes, or `draft` takes its place. `inner` is its path from the top of git's folder.
    pub fn keep(&mut self, inner: &Path, draft: Option<&Path>) -> io::Result<()> {
        let name = inner.strip_prefix("logs").unwrap_or(inner);
        let is_packed = inner == Path::new(PACKED);
        let names_history = is_packed || is_own_ref(name);
        if !names_history || self.repository.join(inner).is_dir() {
            return Ok(());
        }
        let new = draft.map(text_of).transpose()?.unwrap_or_default();
        let mut losses = if is_packed {
            self.packed_ids()?.iter().map(|(name, id)| Loss { name: name.clone(), id: id.clone() }).collect()
        } else if name == inner {
            self.losses_of_ref(&name.to_string_lossy(), draft.is_some())?
        } else {
            let log = text_of(&self.repository.join(inner))?;
            ids_in(&log).map(|id| Loss { name: name.to_string_lossy().into_owned(), id: id.to_owned() }).collect()
        };
        let staying: HashSet<&str> = ids_in(&new).collect();
        losses.retain(|loss| !staying.contains(loss.id.as_str()));
        self.note(losses)
    }

    fn losses_of_ref(&mut self, name: &str, is_replaced: bool) -> io::Result<Vec<Loss>> {
        let loose = ids_in(&text_of(&self.repository.join(name))?).next().map(str::to_owned);
        let packed = self.packed_ids()?.get(name).cloned();
        let has_been_packed = !is_replaced && loose == packed;
        let Some(id) = loose.or(packed).filter(|_| !has_been_packed) else { return Ok(Vec::new()) };
        // Each commit replaces its branch's file, and git notes that itself.
        if is_replaced && text_of(&self.repository.join("logs").join(name))?.contains(&id) {
            return Ok(Vec::new());
        }
        Ok(vec![Loss { name: name.to_owned(), id }])
    }

    fn packed_ids(&mut self) -> io::Result<&HashMap<String, String>> {
        let file = self.repository.join(PACKED);
        let found = file.symlink_metadata().ok();
        let version =
            found.map(|found| Version { inode: found.ino(), seconds: found.ctime(), nanoseconds: found.ctime_nsec() });
        if version != self.packed.version {
            let text = text_of(&file)?;
            let own =
                text.lines().filter_map(|line| line.split_once(' ')).filter(|(_, name)| is_own_ref(name.as_ref()));
            let ids_by_name = own.map(|(id, name)| (name.to_owned(), id.to_owned())).collect();
            self.packed = Packed { version, ids_by_name };
        }
        Ok(&self.packed.ids_by_name)
    }

    fn note(&mut self, losses: Vec<Loss>) -> io::Result<()> {
        if losses.is_empty() {
            return Ok(());
        }
        let log = self.repository.join(KEPT_LOG);
        // It is put back only once the log has been written.
        let mut kept = match self.kept.take() {
            Some(kept) => kept,
            None => ids_in(&text_of(&log)?).map(str::to_owned).collect(),
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let mut entries = String::new();
        for Loss { name, id } in losses {
            if is_id(&id) && kept.insert(id.clone()) {
                let nothing = "0".repeat(id.len());
                entries += &format!("{nothing} {id} Sayso <> {now} +0000\twas in {}\n", name.escape_debug());
            }
        }
        std::fs::create_dir_all(self.repository.join("logs/refs"))?;
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE;
        open(&log, flags, Mode::from_raw_mode(0o644))?.write_all(entries.as_bytes())?;
        self.kept = Some(kept);
        Ok(())
    }
}

fn is_own_ref(name: &Path) -> bool {
    let is_draft = name.extension().is_some_and(|ending| ending == "lock");
    !is_draft && OWN_REFS.iter().any(|start| name.starts_with(start))
}

/// A ref's line starts with one, and a log's with two.
fn ids_in(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split(' ').take(2)).filter(|word| is_id(word))
}

/// One of zeros stands for no object.
fn is_id(word: &str) -> bool {
    let is_hexadecimal = word.bytes().all(|digit| digit.is_ascii_hexdigit());
    ID_LENGTHS.contains(&word.len()) && is_hexadecimal && word.bytes().any(|digit| digit != b'0')
}

fn open(path: &Path, flags: OFlags, mode: Mode) -> io::Result<File> {
    Ok(openat2(CWD, path, flags | OFlags::CLOEXEC | OFlags::NONBLOCK, mode, ResolveFlags::NO_SYMLINKS)?.into())
}

/// A file that is not there has none.
fn text_of(path: &Path) -> io::Result<String> {
    let mut file = match open(path, OFlags::RDONLY, Mode::empty()) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(String::new());
        }
        file => file?,
    };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
