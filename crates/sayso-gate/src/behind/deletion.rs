//! Counts the files that a call removes, and those of them that the last commit does not hold as they are.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sayso_policy::{Removal, Removed, disk, git_root, resolve};

use super::Look;
use crate::context::Behind;
use crate::masking::excerpt;

const MAX_FILES: usize = 100_000;
const MAX_HASHED_BYTES: u64 = 32 << 20;
const MAX_COMMAND_BYTES: usize = 100;
const SHA1_DIGITS: usize = 40;

/// All but folders, and each only once.
struct Doomed {
    files: BTreeSet<PathBuf>,
    is_cut: bool,
    /// Listing stops here, which leaves time to compare the files with git's.
    deadline: Instant,
}

impl Look<'_> {
    /// One for all that the call removes.
    pub(super) fn deletion(&self, removals: &[&Removal]) -> Option<Behind> {
        let now = Instant::now();
        let deadline = now + self.deadline.saturating_duration_since(now) / 2;
        let mut doomed = Doomed { files: BTreeSet::new(), is_cut: false, deadline };
        for removal in removals {
            let paths = self.paths_of(&removal.of);
            doomed.is_cut |= removal.is_partial || paths.is_none();
            for path in paths.unwrap_or_default() {
                doomed.add(path, removal);
            }
        }
        let Doomed { files, is_cut, .. } = doomed;
        if removals.is_empty() || (is_cut && files.is_empty()) {
            return None;
        }
        let mut counted: Vec<&str> = removals.iter().filter_map(|removal| removal.command.as_deref()).collect();
        counted.dedup();
        let commands = counted.iter().map(|command| excerpt(command, self.secrets, MAX_COMMAND_BYTES)).collect();
        Some(Behind::Deletion { commands, files: files.len(), uncommitted: self.uncommitted(&files), is_cut })
    }

    fn paths_of(&self, removed: &Removed) -> Option<Vec<PathBuf>> {
        match removed {
            Removed::Paths(paths) => Some(paths.clone()),
            Removed::Found { folder, arguments } => {
                let found = self.find(folder, arguments)?;
                let names = found.split(|byte| *byte == 0).filter(|name| !name.is_empty());
                Some(names.take(MAX_FILES + 1).map(|name| entry_at(&folder.join(OsStr::from_bytes(name)))).collect())
            }
            Removed::Cleaned { folder, arguments } => {
                let dry_run = ["clean", "--dry-run"].into_iter().chain(arguments.iter().map(String::as_str));
                let said = String::from_utf8(self.git(folder, &dry_run.collect::<Vec<_>>())?).ok()?;
                let names = said.lines().filter_map(|line| line.strip_prefix("Would remove "));
                // Git quotes a name that holds a line break or a quote.
                names.map(|name| (!name.starts_with('"')).then(|| entry_at(&folder.join(name)))).collect()
            }
        }
    }

    /// `None` if time runs out, or if a repository goes too.
    fn uncommitted(&self, files: &BTreeSet<PathBuf>) -> Option<usize> {
        let mut tops: HashMap<&Path, Option<&Path>> = HashMap::new();
        let mut by_checkout: HashMap<Option<&Path>, Vec<&Path>> = HashMap::new();
        for file in files {
            if self.is_late() || file.iter().any(|name| name == ".git") {
                return None;
            }
            let folder = file.parent()?;
            let top = *tops.entry(folder).or_insert_with(|| git_root(folder));
            by_checkout.entry(top).or_default().push(file);
        }
        let mut uncommitted = 0;
        for (top, files) in by_checkout {
            let committed = match top {
                Some(top) => self.committed(top, &files)?,
                None => HashMap::new(),
            };
            for file in files {
                let is_kept = match committed.get(file) {
                    Some(_) if self.is_late() => return None,
                    Some(id) => has_id(file, id)?,
                    None => false,
                };
                uncommitted += usize::from(!is_kept);
            }
        }
        Some(uncommitted)
    }

    /// The id of each file in the last commit, in the folder that holds all of these.
    fn committed(&self, top: &Path, files: &[&Path]) -> Option<HashMap<PathBuf, String>> {
        let last = files.last()?;
        let folder = files.first()?.parent()?.ancestors().find(|above| last.starts_with(above))?;
        let commit = self.git_text(top, &["rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"])?;
        if commit.is_empty() {
            return Some(HashMap::new());
        }
        let listed = self.git(folder, &["ls-tree", "-r", "-z", &commit])?;
        let mut ids = HashMap::new();
        for entry in listed.split(|byte| *byte == 0).filter(|entry| !entry.is_empty()) {
            let (about, name) = entry.split_at(entry.iter().position(|byte| *byte == b'\t')?);
            let id = str::from_utf8(about).ok()?.rsplit(' ').next()?;
            ids.insert(folder.join(OsStr::from_bytes(&name[1..])), id.to_owned());
        }
        Some(ids)
    }
}

impl Doomed {
    fn add(&mut self, path: PathBuf, removal: &Removal) {
        let Ok(found) = path.symlink_metadata() else { return };
        if !found.is_dir() {
            self.add_file(path);
        } else if removal.takes_trees {
            self.add_tree(path);
        }
    }

    fn add_file(&mut self, file: PathBuf) {
        if self.files.len() < MAX_FILES {
            self.files.insert(file);
        } else {
            self.is_cut = true;
        }
    }

    fn add_tree(&mut self, root: PathBuf) {
        for entry in walkdir::WalkDir::new(root) {
            if self.files.len() >= MAX_FILES || Instant::now() > self.deadline {
                self.is_cut = true;
                return;
            }
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => self.add_file(entry.into_path()),
                Err(_) => self.is_cut = true,
            }
        }
    }
}

/// With every link followed but the last.
fn entry_at(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolve(folder).join(name),
        _ => resolve(path),
    }
}

/// Whether git would give the file this id. Git itself is not asked, since it would run the project's filters.
fn has_id(file: &Path, id: &str) -> Option<bool> {
    let found = file.symlink_metadata().ok()?;
    let mut bytes = Vec::new();
    if found.is_symlink() {
        bytes.extend(file.read_link().ok()?.as_os_str().as_bytes());
    } else if !found.is_file() {
        return Some(false);
    } else if found.len() <= MAX_HASHED_BYTES {
        disk::open_plain(file).ok()?.take(MAX_HASHED_BYTES).read_to_end(&mut bytes).ok()?;
    } else {
        return None;
    }
    let blob = [format!("blob {}\0", bytes.len()).into_bytes(), bytes].concat();
    let own = match id.len() {
        SHA1_DIGITS => hex::encode(<sha1::Sha1 as sha1::Digest>::digest(blob)),
        _ => hex::encode(<sha2::Sha256 as sha2::Digest>::digest(blob)),
    };
    Some(own == id)
}
