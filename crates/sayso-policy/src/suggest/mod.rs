//! The grant that a careful person would choose for an effect.

mod path;

use crate::effect::{Access, Effect, Kind, Run};
use crate::judge::Case;
use crate::mask::mask_secrets;
use crate::place::Target;
use crate::rules::Rule;

const MAX_WORD_BYTES: usize = 200;
/// A longer value of a variable may be a secret.
const MAX_VALUE_BYTES: usize = 12;

/// `None` if no rule is narrow enough.
pub(crate) fn suggest(effect: &Effect<'_>, all: &[Effect<'_>], case: &Case<'_>) -> Option<String> {
    if case.call.leaves_sandbox() {
        return case.call.can_be_granted_unsandboxed().then(|| Rule::exact_text("Unsandboxed", &case.call.identity()));
    }
    let glossary = case.judge.place.glossary;
    let its_run = effect.operand_of.and_then(|at| all.get(at));
    let as_its_run = || suggest(its_run?, all, case);
    match &effect.kind {
        Kind::Run(_) | Kind::Fetch { .. } if its_run.is_some() => as_its_run(),
        Kind::Run(run) => for_run(run).or_else(|| exact(case)),
        Kind::Variable(_) => as_its_run().or_else(|| exact(case)),
        Kind::Path(Access::WorkIn, target, _) if !path::is_scratch(&target.real, case.judge.place) => exact(case),
        Kind::Path(access, target, _) => match its_run {
            Some(run) => for_operand(*access, target, case, || suggest(run, all, case)),
            None => path::rule_for(*access, target, case),
        },
        Kind::Fetch { host } if host.contains('*') => None,
        Kind::Fetch { host } => Some(format!("WebFetch(domain:{host})")),
        Kind::Tool(tool) => {
            let rule = Rule::grant(tool.name, glossary).ok()?;
            let covers_it_alone = rule.is_for_one_tool() && rule.names(&effect.kind, glossary);
            covers_it_alone.then(|| tool.name.to_owned())
        }
        Kind::Action(action) if action.contains('*') || action.trim() != *action => None,
        Kind::Action(action) => Some(format!("Action({action})")),
        Kind::NotUnderstood { .. } | Kind::LiftSandbox => exact(case),
    }
}

/// The rule for the whole command.
pub(crate) fn exact(case: &Case<'_>) -> Option<String> {
    let command = case.call.command()?;
    Some(case.exact_rule.get_or_init(|| Rule::exact_text("Bash", command.trim())).clone())
}

fn for_operand(
    access: Access,
    target: &Target,
    case: &Case<'_>,
    for_its_run: impl FnOnce() -> Option<String>,
) -> Option<String> {
    let place = case.judge.place;
    // An exact rule covers no operand that a link leads elsewhere.
    let as_spelled = || if target.written == target.real { exact(case) } else { None };
    if case.needs_naming(access, target) {
        // One command that touches a secret is no reason to open it to all others.
        return as_spelled();
    }
    if place.contains(&target.real) && place.contains(&target.entry) {
        return for_its_run();
    }
    path::rule_for(access, target, case).or_else(as_spelled)
}

fn for_run(run: &Run) -> Option<String> {
    if !run.risks.is_empty() {
        return None;
    }
    // With too few words for the usual width, as in a bare `make`, a wildcard would grant much more.
    let (words, more) = match run.words.get(..run.grant_width?) {
        Some(fixed) => (fixed, " *"),
        None => (run.words.as_slice(), ""),
    };
    let rule = format!("Bash({}{more})", words.join(" "));
    let is_fit = words.iter().all(|word| is_plain(word)) && mask_secrets(&rule) == rule;
    is_fit.then_some(rule)
}

fn is_plain(word: &str) -> bool {
    (1..MAX_WORD_BYTES).contains(&word.len())
        && !word.contains(crate::shell::FRESH_PATH)
        && word.split_once('=').is_none_or(|(_, value)| value.len() <= MAX_VALUE_BYTES)
        && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,~%[".contains(c))
}
