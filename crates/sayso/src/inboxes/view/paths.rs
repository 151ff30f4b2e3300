//! Spells a call's paths from its own checkout, so that one which lies elsewhere never looks local.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sayso_gate::{Call, Record, Request, description_with};
use sayso_policy::{Link, lexical};

/// No system has a longer path. Each of a call's paths repeats its folder, so a far gate's word for one is not taken.
const MAX_PATH_BYTES: usize = 4096;
/// A call with more paths than this is shown in its asker's words.
const MOST_SPELLED_PATHS: usize = 10_000;

/// Where a call is made. It never looks at the disk, since that may be another machine's.
pub(super) struct Whereabouts<'a> {
    /// The top of its checkout.
    pub top: &'a Path,
    /// For a worktree, its main checkout.
    pub project: &'a Path,
    cwd: &'a Path,
    links: &'a [Link],
    /// Where each of the links leads, by its whole path.
    targets: OnceCell<HashMap<PathBuf, &'a Path>>,
}

impl<'a> Whereabouts<'a> {
    pub fn of_request(request: &'a Request) -> Self {
        Self::new(request.context.worktree.as_deref(), &request.project, &request.session.cwd, &request.decision.links)
    }

    pub fn of_record(record: &'a Record) -> Self {
        Self::new(record.worktree.as_deref(), &record.project, &record.cwd, &record.links)
    }

    fn new(worktree: Option<&'a Path>, project: &'a Path, cwd: &'a Path, links: &'a [Link]) -> Self {
        let cwd = if is_possible(cwd) { cwd } else { Path::new("") };
        // Older records name no worktree. The project is not the checkout of a call that was made outside it.
        let top = worktree.unwrap_or(if cwd.starts_with(project) { project } else { cwd });
        Self { top, project, cwd, links, targets: OnceCell::new() }
    }

    /// With where it leads, if that is through a link.
    pub fn spell(&self, path: &Path) -> String {
        let written = lexical(self.cwd, path);
        let spelled = self.spell_as_written(path);
        match self.targets.get_or_init(|| self.find_targets()).get(&written) {
            Some(real) => format!("{} (through {spelled})", self.spell_as_written(real)),
            None => spelled,
        }
    }

    fn find_targets(&self) -> HashMap<PathBuf, &'a Path> {
        let links = self.links.iter().take(MOST_SPELLED_PATHS).filter(|link| is_possible(&link.real));
        links.map(|link| (lexical(self.cwd, &link.written), link.real.as_path())).collect()
    }

    /// A `..` stays as it is, since what comes before it may be a link.
    fn spell_as_written(&self, path: &Path) -> String {
        if path.starts_with("~") {
            return path.display().to_string();
        }
        let whole = self.cwd.join(path);
        if let Ok(inside) = whole.strip_prefix(self.top) {
            return spell_inside(inside);
        }
        if let Some(parent) = self.top.parent()
            && self.project.parent() == Some(parent)
            && whole.starts_with(self.project)
            && let Ok(beside) = whole.strip_prefix(parent)
        {
            return format!("../{}", beside.display());
        }
        whole.display().to_string()
    }

    /// `None` unless the call names paths.
    pub fn describe(&self, call: &Call) -> Option<String> {
        let is_spelled = (1..=MOST_SPELLED_PATHS).contains(&count_paths(call));
        is_spelled.then(|| description_with(call, &|path| self.spell(path)))
    }
}

fn is_possible(path: &Path) -> bool {
    path.as_os_str().len() <= MAX_PATH_BYTES
}

fn spell_inside(path: &Path) -> String {
    if path.as_os_str().is_empty() {
        "this checkout".to_owned()
    } else if path.starts_with("~") {
        // It is a folder of that name, and not the home.
        format!("./{}", path.display())
    } else {
        path.display().to_string()
    }
}

fn count_paths(call: &Call) -> usize {
    match call.inner() {
        Call::Read { .. } | Call::List { .. } | Call::Search { .. } => 1,
        Call::Edit { paths } | Call::Delete { paths } => paths.len(),
        Call::Several { calls } => calls.iter().map(count_paths).sum(),
        _ => 0,
    }
}
