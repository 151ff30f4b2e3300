//! The deny rule that refuses an effect, and nothing harmless with it.

use super::{outermost_run, path, run};
use crate::decision::Basis;
use crate::effect::{Access, Effect, Kind};
use crate::judge::Case;
use crate::rules::{Fit, Rule, is_loopback};
use crate::run::Run;

/// What could be denied of one effect that asks.
pub(crate) struct Denial {
    pub gravity: Gravity,
    /// `None` if only a rule for the whole call is narrow enough.
    pub rule: Option<String>,
}

/// A person who rejects `cargo build && git push --force` means the push.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gravity {
    basis: Basis,
    is_risky: bool,
}

/// `basis` is why the effect asks.
pub(crate) fn denial(effect: &Effect<'_>, basis: Basis, case: &Case<'_>) -> Denial {
    let place = case.judge.place;
    let is_risky = match &effect.kind {
        Kind::Run(run) => !run.is_ordinary() || run.deletes_trees,
        Kind::Path(access, target, _) => case.needs_naming(*access, target),
        _ => false,
    };
    let actor = outermost_run(effect, case).filter(|run| run.acts());
    let rule = match (&effect.kind, actor) {
        (Kind::Run(run), _) => for_run(run, run::denials_for(run, place), case),
        // The program may be an everyday one, and only this operand the trouble.
        (Kind::Path(..) | Kind::UntoldPath(_), Some(run)) => for_run(run, run::exact_denial_for(run, place), case),
        (Kind::Path(Access::Mention | Access::WorkIn, ..), None) => None,
        (Kind::Path(access, target, _), None) => path::denial_for(*access, target, place),
        (Kind::Fetch { host, .. }, _) if host.contains('*') => None,
        (Kind::Fetch { host, port: Some(port) }, _) if is_loopback(host) => {
            Some(format!("WebFetch(domain:localhost:{port})"))
        }
        (Kind::Fetch { host, .. }, _) => Some(format!("WebFetch(domain:{host})")),
        (Kind::Tool(_) | Kind::Action(_), _) => super::suggest(effect, case),
        (Kind::Variable(_) | Kind::UntoldPath(_) | Kind::NotUnderstood { .. } | Kind::LiftSandbox, _) => None,
    };
    Denial { gravity: Gravity { basis, is_risky }, rule }
}

/// The rule for the whole call, in any folder.
pub(crate) fn exact_denial(case: &Case<'_>) -> Option<String> {
    case.call.command()?;
    let tool = if case.call.can_be_granted_unsandboxed() { "Unsandboxed" } else { "Bash" };
    Some(Rule::exact_text(tool, &case.call.identity()))
}

/// The first of the candidates that denies the run, and none of the call's harmless ones.
fn for_run(run: &Run, candidates: impl IntoIterator<Item = String>, case: &Case<'_>) -> Option<String> {
    candidates.into_iter().find(|text| {
        let Ok(rule) = Rule::denial(text, case.judge.place.glossary) else { return false };
        let Some(pattern) = rule.command_pattern() else { return false };
        let fit = |run: &Run| pattern.fit(run, case.frame(&rule));
        let hits_harmless =
            |effect: &Effect<'_>| matches!(&effect.kind, Kind::Run(other) if !other.acts() && fit(other) == Fit::Yes);
        fit(run) == Fit::Yes && !(run.acts() && case.effects.iter().any(hits_harmless))
    })
}
