//! The deny rule that refuses an effect, and nothing harmless with it.

use super::{outermost_run, path, run};
use crate::call::Call;
use crate::effect::{Access, Effect, Kind, effects_of};
use crate::judge::Case;
use crate::rules::{Fit, Rule, is_loopback};
use crate::run::Run;

/// `None` if only a rule for the whole call is narrow enough.
pub(crate) fn denial(effect: &Effect<'_>, case: &Case<'_>) -> Option<String> {
    let place = case.judge.place;
    let actor = outermost_run(effect, case).filter(|run| run.acts());
    match (&effect.kind, actor) {
        // Whoever rejects `rm notes.md` has said nothing of other files.
        (Kind::Run(run), _) if writes_operand(run, case) => exactly(run, case),
        (Kind::Run(run), _) => {
            let apt = |rule: Option<String>| rule.filter(|rule| is_apt(rule, run, case));
            // A denial of the whole line would not hold for a retry with `2>&1` after it.
            let by_start = || apt(run::denial_by_start_for(run, place)).filter(|_| !words_only_read(run, case));
            apt(run::wide_denial_for(run, place)).or_else(|| exactly(run, case)).or_else(by_start)
        }
        // The program may be an everyday one, and only this operand the trouble.
        (Kind::Path(..) | Kind::UntoldPath(_), Some(run)) => exactly(run, case),
        (Kind::Path(Access::Mention | Access::WorkIn, ..), None) => None,
        (Kind::Path(access, target, _), None) => path::denial_for(*access, target, place),
        (Kind::Fetch { host, .. }, _) if host.contains('*') => None,
        (Kind::Fetch { host, port: Some(port) }, _) if is_loopback(host) => {
            Some(format!("WebFetch(domain:localhost:{port})"))
        }
        (Kind::Fetch { host, .. }, _) => Some(format!("WebFetch(domain:{host})")),
        (Kind::Tool(_) | Kind::Action(_), _) => super::suggest(effect, case),
        (Kind::Variable(_) | Kind::UntoldPath(_) | Kind::NotUnderstood { .. } | Kind::LiftSandbox, _) => None,
    }
}

/// The rule for the whole call, in any folder.
pub(crate) fn exact_denial(case: &Case<'_>) -> Option<String> {
    case.call.command()?;
    let tool = if case.call.can_be_granted_unsandboxed() { "Unsandboxed" } else { "Bash" };
    Some(Rule::exact_text(tool, &case.call.identity()))
}

fn writes_operand(run: &Run, case: &Case<'_>) -> bool {
    case.effects.iter().any(|effect| {
        matches!(effect.kind, Kind::Path(Access::Write, ..))
            && outermost_run(effect, case).is_some_and(|writer| std::ptr::eq(writer, run))
    })
}

fn exactly(run: &Run, case: &Case<'_>) -> Option<String> {
    let rule = run::exact_denial_for(run, case.judge.place)?;
    let asks_for_other_reason = run.acts() && words_only_read(run, case);
    (!asks_for_other_reason && is_apt(&rule, run, case)).then_some(rule)
}

/// As those of `git -C planted status` do, which are `git status`.
fn words_only_read(run: &Run, case: &Case<'_>) -> bool {
    if !run.invocation.entry.is_some_and(|entry| entry.has_reading_forms()) {
        return false;
    }
    let place = case.judge.place;
    let call = Call::shell(run.words.join(" "));
    let effects = effects_of(&call, case.conduct.shell, &place.start, place);
    !effects.iter().any(|effect| matches!(&effect.kind, Kind::Run(run) if run.acts()))
}

/// Whether the rule denies the run, and none of the call's harmless ones.
fn is_apt(text: &str, run: &Run, case: &Case<'_>) -> bool {
    let Ok(rule) = Rule::denial(text, case.judge.place.glossary) else { return false };
    let Some(pattern) = rule.command_pattern() else { return false };
    let is_denied = |run: &Run| pattern.fit(run, case.frame(&rule)) == Fit::Yes;
    let hits_harmless =
        |effect: &Effect<'_>| matches!(&effect.kind, Kind::Run(other) if !other.acts() && is_denied(other));
    // In strict mode a harmless run asks too.
    is_denied(run) && !(run.acts() && case.effects.iter().any(hits_harmless))
}
