//! Keeps within git's reach what a ref or its log named, when a command removes or replaces that file.
//!
//! Git prunes no object that a log names, and `git log --reflog` shows it. So the ids go to a log of their own.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::guard::Change;

/// In git's folder. No command can change it.
pub(super) const KEPT_LOG: &str = "logs/refs/sayso-kept";
/// The refs that hold a person's own work. Those of remotes can be fetched again.
const OWN_REFS: [&str; 4] = ["refs/heads", "refs/tags", "refs/stash", "refs/notes"];
/// Of SHA-1 and SHA-256.
const ID_LENGTHS: [usize; 2] = [40, 64];

/// Call it before the change. `inner` is the file's path from the top of git's folder.
pub(super) fn keep(repository: &Path, inner: &Path, change: Change) -> io::Result<()> {
    if !may_lose_history(repository, inner, change) {
        return Ok(());
    }
    let text = text_of(&repository.join(inner))?;
    let log = repository.join(KEPT_LOG);
    let kept = text_of(&log)?;
    let mut known: HashSet<&str> = kept.lines().flat_map(ids_in).collect();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let mut entries = String::new();
    for line in text.lines() {
        let Some(name) = ref_of(inner, line) else { continue };
        for id in ids_in(line).filter(|id| known.insert(id)) {
            let nothing = "0".repeat(id.len());
            entries += &format!("{nothing} {id} Sayso <> {now} +0000\twas in {}\n", name.escape_debug());
        }
    }
    if entries.is_empty() {
        return Ok(());
    }
    std::fs::create_dir_all(repository.join("logs/refs"))?;
    open(&log, OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE)?.write_all(entries.as_bytes())
}

fn may_lose_history(repository: &Path, inner: &Path, change: Change) -> bool {
    let is_replaced = change == Change::MoveHere { is_taken: true };
    let is_lost = is_replaced || matches!(change, Change::Remove | Change::MoveAway | Change::Write);
    let is_draft = inner.extension().is_some_and(|ending| ending == "lock");
    let of_ref = inner.strip_prefix("logs").unwrap_or(inner);
    let names_history = inner == Path::new("packed-refs") || is_own_ref(of_ref);
    // Each commit replaces its branch's file, and git notes that itself.
    let has_own_log = || is_replaced && repository.join("logs").join(inner).is_file();
    is_lost && names_history && !is_draft && !has_own_log() && repository.join(inner).is_file()
}

fn is_own_ref(name: &Path) -> bool {
    OWN_REFS.iter().any(|start| name.starts_with(start))
}

/// The ref that a line of the file is about, unless it is not worth keeping.
fn ref_of<'a>(inner: &'a Path, line: &'a str) -> Option<Cow<'a, str>> {
    if inner != Path::new("packed-refs") {
        return Some(inner.strip_prefix("logs").unwrap_or(inner).to_string_lossy());
    }
    let (_, name) = line.split_once(' ')?;
    is_own_ref(name.as_ref()).then_some(name.into())
}

/// A ref's line starts with one, and a log's with two.
fn ids_in(line: &str) -> impl Iterator<Item = &str> {
    let is_id = |word: &&str| ID_LENGTHS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    line.split(' ').take(2).filter(is_id).filter(|id| id.bytes().any(|digit| digit != b'0'))
}

fn open(path: &Path, flags: OFlags) -> io::Result<File> {
    let mode = if flags.contains(OFlags::CREATE) { Mode::from_raw_mode(0o644) } else { Mode::empty() };
    Ok(openat2(CWD, path, flags | OFlags::CLOEXEC | OFlags::NONBLOCK, mode, ResolveFlags::NO_SYMLINKS)?.into())
}

/// A file that is not there has none.
fn text_of(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    match open(path, OFlags::RDONLY) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        file => {
            file?.read_to_end(&mut bytes)?;
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
