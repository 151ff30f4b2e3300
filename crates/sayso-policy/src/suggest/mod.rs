//! The grant that a careful person would choose for an effect.

mod denial;
mod path;
mod run;

pub(crate) use denial::{denial, exact_denial};
pub(crate) use path::is_scratch;
pub(crate) use run::spelled_folder;

use crate::effect::{Access, Effect, Kind};
use crate::judge::Case;
use crate::place::Target;
use crate::rules::{Rule, is_loopback};
use crate::run::{Nature, Run};

/// `None` if no rule is narrow enough.
pub(crate) fn suggest(effect: &Effect<'_>, case: &Case<'_>) -> Option<String> {
    if case.call.leaves_sandbox() {
        return case.call.can_be_granted_unsandboxed().then(|| Rule::exact_text("Unsandboxed", &case.identity()));
    }
    let place = case.judge.place;
    let outer = outermost_run(effect, case);
    let for_run = |run: &Run| run::rule_for(run, place).or_else(|| exact(case));
    match (&effect.kind, outer) {
        (Kind::Run(_) | Kind::Fetch { .. } | Kind::Variable(_), Some(outer)) => for_run(outer),
        (Kind::UntoldPath(path), Some(outer)) if path.access == Access::Mention => for_run(outer),
        (Kind::Run(run), None) => for_run(run),
        (Kind::Path(Access::WorkIn, target, _), _) if !is_scratch(&target.real, place) => exact(case),
        (Kind::Path(access, target, _), Some(outer)) => for_operand(*access, target, outer, case),
        (Kind::Path(access, target, _), None) => path::rule_for(*access, target, case),
        (Kind::Fetch { host, .. }, None) if host.contains('*') => None,
        // A rule for every port would open each of the user's servers.
        (Kind::Fetch { host, port: Some(port) }, None) if is_loopback(host) => {
            Some(format!("WebFetch(domain:localhost:{port})"))
        }
        (Kind::Fetch { host, .. }, None) => Some(format!("WebFetch(domain:{host})")),
        (Kind::Tool(tool), _) => {
            let rule = Rule::grant(tool.name, place.glossary).ok()?;
            let covers_it_alone = rule.is_for_one_tool() && rule.names(&effect.kind, place.glossary);
            covers_it_alone.then(|| tool.name.to_owned())
        }
        (Kind::Action(action), _) if action.contains('*') || action.starts_with('!') || action.trim() != *action => {
            None
        }
        (Kind::Action(action), _) => Some(format!("Action({action})")),
        (Kind::Variable(_) | Kind::UntoldPath(_) | Kind::NotUnderstood { .. } | Kind::LiftSandbox, _) => exact(case),
    }
}

/// The run whose rule would cover the effect too. A plain fetch needs no rule of its own, and so has none to give.
fn outermost_run<'case>(effect: &Effect<'_>, case: &Case<'case>) -> Option<&'case Run> {
    let mut outermost = None;
    let mut next = effect.operand_of;
    while let Some(Effect { kind: Kind::Run(run), operand_of, .. }) = next.and_then(|at| case.effects.get(at)) {
        outermost = Some(run.as_ref());
        next = *operand_of;
    }
    outermost.filter(|run| run.nature != Nature::Fetches)
}

/// The rule for the whole command.
pub(crate) fn exact(case: &Case<'_>) -> Option<String> {
    case.call.command()?;
    Some(case.exact_rule.get_or_init(|| Rule::exact_text("Bash", &case.identity())).clone())
}

fn for_operand(access: Access, target: &Target, run: &Run, case: &Case<'_>) -> Option<String> {
    let place = case.judge.place;
    let covers_it =
        |text: &String| Rule::grant(text, place.glossary).is_ok_and(|rule| case.covers_operand(&rule, access, target));
    // An exact rule covers no operand that a link leads elsewhere.
    let as_spelled = || {
        let for_its_run = run::exact_rule_for(run, place).filter(covers_it);
        for_its_run.or_else(|| exact(case).filter(|_| target.written == target.real))
    };
    if case.needs_naming(access, target) {
        // One command that touches a secret is no reason to open it to all others.
        return as_spelled();
    }
    if place.contains(&target.real) && place.contains(&target.entry) {
        return run::rule_for(run, place).or_else(|| exact(case));
    }
    if let Some(rule) = run::rule_for(run, place).filter(|rule| run.acts() && covers_it(rule)) {
        return Some(rule);
    }
    // The program may only read it, which is no reason to let every tool change it.
    if access == Access::Mention && !is_scratch(&target.real, place) {
        return as_spelled();
    }
    path::rule_for(access, target, case).or_else(as_spelled)
}
