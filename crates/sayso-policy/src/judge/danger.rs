//! How much harm an effect may do, so that a person hears of the worst first.

use super::Case;
use super::destroying::discards_in_git;
use crate::decision::Danger;
use crate::effect::{Access, Effect, Kind};
use crate::programs::Does;
use crate::run::Run;

/// Their riskier forms send data, which cannot be called back.
const UPLOADERS: &[&str] = &["curl", "wget"];

impl Case<'_> {
    pub(super) fn danger_of(&self, effect: &Effect<'_>) -> Danger {
        if self.below_floor(effect).is_some() {
            return Danger::Grave;
        }
        let place = self.judge.place;
        match &effect.kind {
            Kind::Run(run) => danger_of_run(run),
            Kind::LiftSandbox => Danger::Risky,
            Kind::Path(Access::Read, target, _) if place.is_sensitive(Access::Read, target) => Danger::Grave,
            Kind::Path(..) if self.deleting_run(effect).is_some() => Danger::Risky,
            Kind::Path(Access::Write, target, _) if place.is_sensitive(Access::Write, target) => Danger::Risky,
            Kind::Path(access, target, _) if place.is_sensitive(*access, target) => Danger::Notable,
            Kind::Path(_, target, _) if !place.contains(&target.real) => Danger::Notable,
            Kind::NotUnderstood { .. } | Kind::UntoldPath(_) | Kind::Variable(_) | Kind::Fetch { .. } => {
                Danger::Notable
            }
            Kind::Path(..) | Kind::Tool(_) | Kind::Action(_) => Danger::Usual,
        }
    }
}

fn danger_of_run(run: &Run) -> Danger {
    let is_riskier = !run.risks.is_empty();
    let reaches_out = run.exit.is_some() || run.is_remote;
    let is_hard_to_undo = run.invocation.entry.is_some_and(|entry| entry.does == Does::Risk);
    let may_upload = UPLOADERS.contains(&run.invocation.program.as_str());
    let discards_work = run.acts() && discards_in_git(run);
    if discards_work || (is_riskier && (reaches_out || may_upload || is_hard_to_undo)) {
        Danger::Grave
    } else if is_riskier || run.deletes_trees {
        Danger::Risky
    } else if reaches_out {
        Danger::Notable
    } else {
        Danger::Usual
    }
}
