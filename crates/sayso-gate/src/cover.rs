//! Finds out whether a checkpoint holds all that a command destroys.

use std::path::Path;

use sayso_policy::{Basis, Call, Conduct, Cover, Decision, Judge, Loss, Verdict, is_build_output};
use sayso_sandbox::checkpoints::{Error, Kind, Uncovered, Workspace};

use crate::home::Home;
use crate::runtime::checkpoints_of;

const MOST_NAMED: usize = 5;

/// Decides a call as a gate with checkpoints would, but takes none.
pub fn decide_dry(home: &Home, judge: &Judge<'_>, conduct: &Conduct, call: &Call, cwd: &Path) -> Decision {
    let decision = judge.decide_for(conduct, call, cwd);
    let Some(losses) = losses_in_question(&decision) else { return decision };
    let checkpoints = checkpoints_of(home);
    let cover = cover_of(losses, |root, losses| Ok(lost_in(&checkpoints.dry_look(root)?, losses)));
    judge.decide_for(&Conduct { cover, ..conduct.clone() }, call, cwd)
}

/// The losses of a call that may ask only because of them.
pub(crate) fn losses_in_question(decision: &Decision) -> Option<&[Loss]> {
    let losses = &decision.footprint.as_ref()?.losses;
    let may_help = decision.verdict == Verdict::Ask && decision.basis == Basis::Default;
    (may_help && !losses.is_empty()).then_some(losses)
}

/// `look` gives what cannot be brought back of the losses in one workspace.
pub(crate) fn cover_of(losses: &[Loss], look: impl Fn(&Path, &[Loss]) -> Result<Vec<Uncovered>, Error>) -> Cover {
    let mut lost = Vec::new();
    for in_one in losses.chunk_by(|one, other| one.root == other.root) {
        match look(&in_one[0].root, in_one) {
            Ok(found) => lost.extend(found),
            Err(error) => return Cover::Partial(no_checkpoint(error)),
        }
    }
    lost.sort_by(|one, other| one.path.cmp(&other.path));
    lost.dedup();
    if lost.is_empty() {
        return Cover::Whole;
    }
    let mut names: Vec<String> = lost.iter().take(MOST_NAMED).map(named).collect();
    if lost.len() > MOST_NAMED {
        names.push(format!("and {} more", lost.len() - MOST_NAMED));
    }
    Cover::Partial(format!("no checkpoint can bring back {}", names.join(", ")))
}

pub(crate) fn no_checkpoint(why: impl std::fmt::Display) -> String {
    format!("no checkpoint could be taken, so it could not be undone: {why}")
}

/// Goes by the workspace's latest look.
pub(crate) fn lost_in(workspace: &Workspace, losses: &[Loss]) -> Vec<Uncovered> {
    let mut lost = Vec::new();
    for loss in losses {
        let uncovered = workspace.uncovered(&loss.path);
        if uncovered.is_empty() {
            continue;
        }
        let takes = loss.taking();
        let is_worth_keeping = |found: &Uncovered| found.kind != Kind::Ignored || !is_build_output(&found.path);
        lost.extend(uncovered.into_iter().filter(|found| is_worth_keeping(found) && takes(&found.path)));
    }
    lost
}

fn named(Uncovered { path, kind }: &Uncovered) -> String {
    format!("`{}` ({})", path.display(), why_uncovered(*kind).unwrap_or_default())
}

/// `None` for a kind that is covered.
pub(crate) fn why_uncovered(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::File | Kind::Link | Kind::Folder => None,
        Kind::Ignored => Some("ignored by git, and not kept"),
        Kind::Secret => Some("may hold secrets"),
        Kind::TooLarge => Some("too large"),
        Kind::Unreadable => Some("cannot be read"),
        Kind::History => Some("a repository"),
    }
}
