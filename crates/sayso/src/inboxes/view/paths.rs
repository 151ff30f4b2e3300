//! Spells a call's paths from its own checkout, so that one which lies elsewhere never looks local.

use std::path::Path;

use sayso_gate::{Call, Record, Request, description_with};
use sayso_policy::{Link, lexical};

/// Where a call is made.
#[derive(Clone, Copy)]
pub(super) struct Whereabouts<'a> {
    /// The top of its checkout.
    pub top: &'a Path,
    /// For a worktree, its main checkout.
    pub project: &'a Path,
    cwd: &'a Path,
    links: &'a [Link],
}

impl<'a> Whereabouts<'a> {
    pub fn of_request(request: &'a Request) -> Self {
        Self::new(request.context.worktree.as_deref(), &request.project, &request.session.cwd, &request.decision.links)
    }

    pub fn of_record(record: &'a Record) -> Self {
        Self::new(record.worktree.as_deref(), &record.project, &record.cwd, &record.links)
    }

    fn new(worktree: Option<&'a Path>, project: &'a Path, cwd: &'a Path, links: &'a [Link]) -> Self {
        // Older records name no worktree. The project is not the checkout of a call that was made outside it.
        let top = worktree.unwrap_or(if cwd.starts_with(project) { project } else { cwd });
        Self { top, project, cwd, links }
    }

    /// With where it leads, if that is through a link.
    pub fn spell(self, path: &Path) -> String {
        let written = lexical(self.cwd, path);
        let spelled = self.spell_as_written(path);
        match self.links.iter().find(|link| lexical(self.cwd, &link.written) == written) {
            Some(link) => format!("{} (through {spelled})", self.spell_as_written(&link.real)),
            None => spelled,
        }
    }

    /// A `..` stays as it is, since what comes before it may be a link.
    fn spell_as_written(self, path: &Path) -> String {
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
    pub fn describe(self, call: &Call) -> Option<String> {
        names_paths(call).then(|| description_with(call, &|path| self.spell(path)))
    }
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

fn names_paths(call: &Call) -> bool {
    match call.inner() {
        Call::Read { .. } | Call::List { .. } | Call::Search { .. } | Call::Edit { .. } | Call::Delete { .. } => true,
        Call::Several { calls } => calls.iter().any(names_paths),
        _ => false,
    }
}
