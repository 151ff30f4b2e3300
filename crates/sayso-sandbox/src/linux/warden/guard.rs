//! Says whether a path may be changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use parking_lot::Mutex;
use sayso_policy::bounds::{Paths, Protected};
use sayso_policy::{Checkout, is_under};

use super::hard_links::HardLinks;
use super::history::History;
use super::vetting::{self, Vetted};
use super::{git, nested};
use crate::Bounds;
use crate::linux::view::View;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Change {
    /// Opening a new file.
    Make,
    /// Making a link or a pipe.
    MakeOtherwise,
    MakeFolder,
    Write,
    /// Opening a file to add to its end.
    Append,
    /// Of its mode or its times.
    Attributes,
    Remove,
    MoveAway,
    MoveHere {
        is_taken: bool,
    },
}

/// What stands in the way of a change.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Bound {
    Outside,
    Hidden,
    Protected,
    /// Something hidden or protected lies under it, or would.
    HoldsMore,
    Repository,
    /// It is, or holds, a socket that is in use outside.
    Socket,
}

pub(super) struct Guard<'a> {
    bounds: &'a Bounds,
    view: &'a View,
    /// Made while the command starts.
    patterns: OnceLock<Vec<Pattern>>,
    histories: Mutex<HashMap<PathBuf, History>>,
    pub hard_links: HardLinks<'a>,
}

struct Pattern {
    /// In lower case.
    paths: Matcher,
    except: Vec<Matcher>,
}

struct Matcher {
    start: PathBuf,
    globs: Vec<String>,
    ignores_case: bool,
    /// `None` if they do not compile.
    compiled: OnceLock<Option<GlobSet>>,
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

impl Matcher {
    fn new(paths: &Paths, start: PathBuf, ignores_case: bool) -> Self {
        Self { start, globs: paths.globs.clone(), ignores_case, compiled: OnceLock::new() }
    }

    /// `None` if that cannot be told.
    fn matches(&self, path: &Path) -> Option<bool> {
        if !is_under(path, &self.start) || self.globs.is_empty() {
            return Some(is_under(path, &self.start));
        }
        let compile = || {
            let glob = |text: &String| {
                GlobBuilder::new(text).literal_separator(true).case_insensitive(self.ignores_case).build()
            };
            GlobSet::new(self.globs.iter().map(glob).collect::<Result<Vec<_>, _>>().ok()?).ok()
        };
        Some(self.compiled.get_or_init(compile).as_ref()?.is_match(path.strip_prefix(&self.start).ok()?))
    }

    /// Whether the names of the folders above a file can decide if it matches.
    fn depends_on_folders(&self) -> bool {
        self.globs.iter().any(|glob| glob.trim_start_matches("**/").trim_end_matches("/**").contains('/'))
    }
}

impl Pattern {
    /// For the path as it is given, and for where it leads if that is through a link.
    fn all_of(protected: &Protected) -> impl Iterator<Item = Self> {
        let start = &protected.paths.start;
        let real = Some(sayso_policy::resolve(start)).filter(|real| real != start);
        [start.clone()].into_iter().chain(real).map(|start| Self {
            paths: Matcher::new(&protected.paths, folded(&start), true),
            except: protected.except.iter().map(|paths| Matcher::new(paths, paths.start.clone(), false)).collect(),
        })
    }

    fn protects(&self, path: &Path, folded_path: &Path) -> bool {
        self.paths.matches(folded_path).unwrap_or(true)
            && !self.except.iter().any(|exception| exception.matches(path).unwrap_or(false))
    }
}

impl<'a> Guard<'a> {
    pub fn new(bounds: &'a Bounds, view: &'a View) -> Self {
        Self {
            bounds,
            view,
            patterns: OnceLock::new(),
            histories: Mutex::default(),
            hard_links: HardLinks::new(bounds),
        }
    }

    /// Does now what the first check in this folder would have to.
    pub fn prepare_for(&self, folder: &Path) {
        let _ = self.check_place(&folder.join("any"), Change::Make);
    }

    fn patterns(&self) -> &[Pattern] {
        self.patterns.get_or_init(|| self.bounds.protected.iter().flat_map(Pattern::all_of).collect())
    }

    /// The path has no link in it, but perhaps its last name.
    pub fn check(&self, path: &Path, change: Change) -> Result<(), Bound> {
        self.check_place(path, change)?;
        let is_allowed = if let Some(inner) = self.in_repository(path) {
            let is_cleared_up = change == Change::Remove && self.is_of_removed_worktree(path, inner);
            is_cleared_up || (git::may_change(path, inner, change) && !vetting::is_way_round(inner, change))
        } else if let Some(inner) = self.in_nested(path) {
            let is_filled_in = change == Change::Make && self.fixed_contents(path).is_some();
            is_filled_in || (nested::may_change(inner, change) && !vetting::is_way_round(inner, change))
        } else {
            true
        };
        if is_allowed { Ok(()) } else { Err(Bound::Repository) }
    }

    /// The same, but for what holds in git's folders.
    fn check_place(&self, path: &Path, change: Change) -> Result<(), Bound> {
        if self.view.is_hidden(path) {
            return Err(Bound::Hidden);
        }
        if !self.view.is_writable(path) {
            return Err(Bound::Outside);
        }
        let folded_path = folded(path);
        // A rule for `*.lock` means the files of package managers, and must not stop git.
        let is_lock_of_git = self.is_in_repository(path) && path.extension().is_some_and(|ending| ending == "lock");
        let mut patterns = self.patterns().iter().filter(|pattern| !is_lock_of_git || pattern.paths.globs.is_empty());
        if patterns.any(|pattern| pattern.protects(path, &folded_path)) {
            return Err(Bound::Protected);
        }
        // A folder in its place can only be filled name by name, but a link or a moved folder brings its own contents.
        if matches!(change, Change::MakeOtherwise | Change::MoveAway | Change::MoveHere { .. }) {
            let holds_protected = self.patterns().iter().any(|pattern| is_under(&pattern.paths.start, &folded_path));
            let holds_repository = self.bounds.repositories.iter().any(|repository| is_under(repository, path));
            // Git could not note a worktree's new place, and would then prune its records.
            let link = path.join(".git");
            let is_worktree = change == Change::MoveAway && link.is_file() && self.fixed_contents(&link).is_some();
            if holds_protected || holds_repository || is_worktree || self.view.has_items_under(path) {
                return Err(Bound::HoldsMore);
            }
        }
        Ok(())
    }

    /// Git removes a worktree's checkout first, and then its records. One that is merely out of view keeps them.
    fn is_of_removed_worktree(&self, path: &Path, inner: &Path) -> bool {
        let Some(records) = git::worktree_records(path, inner) else { return false };
        match std::fs::read_to_string(records.join("gitdir")) {
            Ok(checkout) => self.view.shows_removal_of(&sayso_policy::lexical(records, checkout.trim_end().as_ref())),
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        }
    }

    /// Moving a folder renames all that is in it. The error has the first path that may not be changed so.
    pub fn check_contents(&self, source: &Path, destination: &Path) -> Result<(), (PathBuf, Bound)> {
        let patterns: Vec<&Pattern> =
            self.patterns().iter().filter(|pattern| !pattern.paths.globs.is_empty()).collect();
        let is_alike = |pattern: &&Pattern| {
            let stays_under =
                is_under(&folded(source), &pattern.paths.start) == is_under(&folded(destination), &pattern.paths.start);
            stays_under && !pattern.paths.depends_on_folders()
        };
        if patterns.iter().all(is_alike) {
            return Ok(());
        }
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let unseen = |_| (source.join(&folder), Bound::HoldsMore);
            for entry in std::fs::read_dir(source.join(&folder)).map_err(unseen)? {
                let entry = entry.map_err(unseen)?;
                let inner = folder.join(entry.file_name());
                for path in [source.join(&inner), destination.join(&inner)] {
                    if patterns.iter().any(|pattern| pattern.protects(&path, &folded(&path))) {
                        return Err((path, Bound::Protected));
                    }
                }
                if entry.file_type().map_err(unseen)?.is_dir() {
                    folders.push(inner);
                }
            }
        }
        Ok(())
    }

    /// The path from the top of the git folder that it is in, unless it is opened by name.
    fn in_repository<'path>(&self, path: &'path Path) -> Option<&'path Path> {
        let inner = self.bounds.repositories.iter().find_map(|repository| path.strip_prefix(repository).ok());
        inner.filter(|_| !self.is_opened_by_name(path))
    }

    fn is_opened_by_name(&self, path: &Path) -> bool {
        self.bounds.entries.iter().any(|entry| is_under(path, entry))
    }

    /// Saves what a repository's refs would lose if this file went, or `draft` took its place.
    pub fn keep_history(&self, path: &Path, draft: Option<&Path>) -> std::io::Result<()> {
        let Some(inner) = self.in_repository(path) else { return Ok(()) };
        let Some(repository) = path.ancestors().nth(inner.iter().count()) else { return Ok(()) };
        let mut histories = self.histories.lock();
        histories.entry(repository.to_owned()).or_insert_with(|| History::new(repository)).keep(inner, draft)
    }

    pub fn is_in_repository(&self, path: &Path) -> bool {
        self.in_repository(path).is_some()
    }

    /// The path from the top of any other `.git` in the workspace.
    pub fn in_nested<'path>(&self, path: &'path Path) -> Option<&'path Path> {
        let inner = nested::inner_of(path)?;
        (self.is_in_checkout(path) && !self.is_opened_by_name(path) && !self.is_in_repository(path)).then_some(inner)
    }

    pub fn is_in_checkout(&self, path: &Path) -> bool {
        self.bounds.checkouts.iter().any(|checkout| is_under(path, checkout))
    }

    pub fn is_in_users_cache(&self, path: &Path) -> bool {
        self.view.is_in_users_cache(path)
    }

    /// Git holds the lock of the index while it changes a checkout's files.
    pub fn is_being_checked_out(&self, path: &Path) -> bool {
        let checkout = sayso_policy::git_root(path).and_then(Checkout::at);
        checkout.is_some_and(|checkout| checkout.index_file().with_added_extension("lock").exists())
    }

    /// What a file must hold, whatever the command writes to it.
    pub fn fixed_contents(&self, path: &Path) -> Option<String> {
        if self.in_nested(path) == Some("".as_ref()) {
            return self.bounds.repositories.iter().find_map(|repository| git::worktree_link(repository, path));
        }
        git::fixed_contents(self.in_repository(path)?).map(str::to_owned)
    }

    /// What a draft must be fit for, if a move to this path is allowed for some contents only.
    pub fn vetted_at(&self, path: &Path) -> Option<Vetted> {
        let inner = self.in_repository(path).or_else(|| self.in_nested(path))?;
        if vetting::is_index(inner) {
            return self.check_place(path, Change::Write).is_ok().then_some(Vetted::Index);
        }
        if inner != Path::new("config") {
            return None;
        }
        if self.is_in_repository(path) {
            return self.view.is_writable(path).then_some(Vetted::Settings);
        }
        self.check_place(path, Change::Write).is_ok().then_some(Vetted::NestedSettings)
    }
}
