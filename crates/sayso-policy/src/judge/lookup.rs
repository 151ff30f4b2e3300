//! Finds the rule that refuses or covers an effect.

use super::{Case, is_sensitive};
use crate::decision::Verdict;
use crate::effect::{Access, Effect, Kind, Run};
use crate::place::Target;
use crate::rules::{Fit, Pattern, Rule, SEPARATOR, Shelf};

impl<'a> Case<'a> {
    fn on<'key>(&self, verdict: Verdict, shelf: Shelf<'key>) -> impl Iterator<Item = &'a Rule> + use<'a, 'key> {
        self.judge.policies.iter().flat_map(move |policy| policy.on(verdict, shelf))
    }

    fn naming(&self, verdict: Verdict, kind: &Kind<'_>) -> Option<&'a Rule> {
        self.on(verdict, Shelf::Others).find(|rule| rule.names(kind))
    }

    /// The rule that spells this whole call.
    fn exact(&self, verdict: Verdict, unsandboxed: bool) -> Option<&'a Rule> {
        self.on(verdict, Shelf::Digest(self.digest()))
            .find(|rule| matches!(rule.pattern, Pattern::Unsandboxed) || !unsandboxed)
            .filter(|rule| !matches!(rule.pattern, Pattern::Unsandboxed) || self.leaves_sandbox())
    }

    fn leaves_sandbox(&self) -> bool {
        matches!(self.call, crate::Call::Unsandboxed { .. })
    }

    /// The deny or ask rule that matches, and whether one might.
    pub(super) fn refusing(&self, verdict: Verdict, effect: &Effect<'_>) -> (Option<&'a Rule>, bool) {
        let place = self.judge.place;
        let mut might = false;
        let whole_command = || {
            let command = self.call.command()?;
            let spans_commands =
                |rule: &&Rule| matches!(&rule.pattern, Pattern::Command(p) if p.matches_whole(command));
            self.on(verdict, Shelf::AnyProgram).find(spans_commands).or_else(|| self.exact(verdict, false))
        };
        let found = self.naming(verdict, &effect.kind).or_else(|| match &effect.kind {
            Kind::Run(run) => {
                let first_written = run.written.as_ref().and_then(|words| words.first());
                let shelves =
                    [Some(&run.invocation.program), first_written].map(|word| word.map(|w| Shelf::Program(w)));
                let mut rules =
                    shelves.into_iter().flatten().chain([Shelf::AnyProgram]).flat_map(|s| self.on(verdict, s));
                let fits = |rule: &&Rule| {
                    let Pattern::Command(pattern) = &rule.pattern else { return false };
                    let fit = pattern.fit(run);
                    might |= fit == Fit::Maybe;
                    fit == Fit::Yes
                };
                rules.find(fits).or_else(whole_command)
            }
            Kind::Path(access, target, _) => self.on(verdict, Shelf::Paths).find(|rule| {
                // What may not be read may not be changed either.
                matches!(&rule.pattern, Pattern::Path { edit, pattern }
                    if (!edit || *access == Access::Write)
                        && (target.any(|path| pattern.matches(path, place))
                            || pattern.matches_through_links(&target.real, place)))
            }),
            Kind::NotUnderstood { hides_program, .. } => {
                might = *hides_program && self.judge.policies.iter().any(|policy| policy.guards_commands());
                whole_command()
            }
            _ => None,
        });
        (found, might)
    }

    /// The grant or allow rule that covers an effect.
    pub(super) fn allowing(&self, effect: &Effect<'_>) -> Option<&'a Rule> {
        let of_its_run = effect.operand_of.and_then(|run| *self.covering.get(run)?);
        let by_name = || self.naming(Verdict::Allow, &effect.kind);
        let exact = || self.exact(Verdict::Allow, false);
        let found = match &effect.kind {
            Kind::Run(run) => of_its_run.or_else(|| self.allowing_run(run)).or_else(by_name).or_else(exact),
            Kind::Path(access, target, _) => self.allowing_path(effect, *access, target, of_its_run),
            Kind::Variable(_) | Kind::Fetch { .. } => of_its_run.or_else(by_name).or_else(exact),
            Kind::NotUnderstood { .. } => self.call.command().and_then(|_| by_name().or_else(exact)),
            Kind::Tool(_) | Kind::Action(_) => by_name(),
            Kind::LiftSandbox => None,
        };
        found.or_else(|| self.leaves_sandbox().then(|| self.exact(Verdict::Allow, true))?)
    }

    fn allowing_run(&self, run: &Run) -> Option<&'a Rule> {
        let find = |words: &[String], must_spell: Option<&str>| {
            let mut rules = self.on(Verdict::Allow, Shelf::Program(words.first()?));
            let mut rules = rules.by_ref().chain(self.on(Verdict::Allow, Shelf::AnyProgram)).peekable();
            rules.peek()?;
            let joined = words.join(SEPARATOR);
            rules.find(|rule| {
                matches!(&rule.pattern, Pattern::Command(pattern)
                    if pattern.matches_words(&joined)
                        && !pattern.has_operator
                        && must_spell.is_none_or(|program| pattern.spells(program))
                        && run.risks.iter().all(|risk| pattern.covers_risk(risk)))
            })
        };
        // `Bash(timeout *)` is not whatever `timeout` runs, nor `Bash(CI=1 *)` any program.
        let program = Some(run.invocation.written_program.as_str());
        let after_variables = run.words.first().is_some_and(|first| first.contains('='));
        find(&run.words, program.filter(|_| after_variables)).or_else(|| find(run.written.as_ref()?, program))
    }

    fn allowing_path(
        &self,
        effect: &Effect<'_>,
        access: Access,
        target: &Target,
        of_its_run: Option<&'a Rule>,
    ) -> Option<&'a Rule> {
        let place = self.judge.place;
        let changes = matches!(access, Access::Write | Access::WorkIn);
        let sensitive = is_sensitive(access, target);
        let both = |test: &dyn Fn(&std::path::Path) -> bool| test(&target.real) && (!changes || test(&target.entry));
        let is_free = |path: &std::path::Path| place.contains(path) || !changes && path.starts_with("/usr");
        if let Some(rule) = of_its_run.filter(|_| !sensitive && both(&is_free)) {
            return Some(rule);
        }
        let by_path = self.on(Verdict::Allow, Shelf::Paths).find(|rule| {
            matches!(&rule.pattern, Pattern::Path { edit, pattern }
                if (*edit || !changes)
                    && (pattern.names_sensitive || !sensitive)
                    && both(&|path| pattern.matches(path, place)))
        });
        // A command that is spelled out whole names its own operands, unless a link leads elsewhere.
        let is_spelled = effect.operand_of.is_some() && target.written == target.real;
        by_path
            .or_else(|| (!sensitive).then(|| self.naming(Verdict::Allow, &effect.kind))?)
            .or_else(|| (access == Access::WorkIn || is_spelled).then(|| self.exact(Verdict::Allow, false))?)
    }
}
