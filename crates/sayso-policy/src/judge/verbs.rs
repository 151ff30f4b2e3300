//! What a person is told that an effect does to its path.

use super::Case;
use crate::call::Call;
use crate::decision::PathEffect;
use crate::effect::{Access, Effect, Kind};

impl Case<'_> {
    /// To the rules a delete is a write, but a person is told which it is.
    pub(super) fn on_path(&self, effect: &Effect<'_>) -> Option<PathEffect> {
        let on_path = effect.kind.on_path()?;
        let is_removal = match effect.owner(self.effects) {
            Some(run) => run.invocation.is("rm") || run.invocation.is("rmdir"),
            None => matches!(self.call.inner(), Call::Delete { .. }),
        };
        let verb = match &effect.kind {
            Kind::Path(Access::Write, _, Some(_)) if is_removal => "deletes files under",
            Kind::Path(Access::Write, _, None) if is_removal => "deletes",
            _ => return Some(on_path),
        };
        Some(PathEffect { verb: verb.to_owned(), ..on_path })
    }
}
