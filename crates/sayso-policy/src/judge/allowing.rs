//! Finds the grant or allow rule that covers an effect.

use std::path::Path;

use super::Case;
use crate::decision::Verdict;
use crate::effect::{Access, Effect, Kind, UntoldPath};
use crate::place::Target;
use crate::rules::{Pattern, Rule, Shelf};
use crate::run::Run;

impl<'a> Case<'a> {
    pub(super) fn allowing(&self, effect: &Effect<'_>) -> Option<&'a Rule> {
        if self.taken_out_by.is_some() {
            return self.taken_out_by;
        }
        if self.needs_spelled_leave(effect).is_some() {
            return self.spelling_exit(effect);
        }
        if self.is_confined_variable(effect) {
            return self.naming_variable(effect).or_else(|| self.exact());
        }
        let of_its_run = effect.operand_of.and_then(|run| *self.covering.get(run)?);
        let of_its_run = of_its_run.filter(|rule| !self.is_excepted(rule, effect));
        let by_name = || self.naming(Verdict::Allow, effect).or_else(|| self.allowing_monitor(effect));
        let exact = || self.exact();
        let found = match &effect.kind {
            Kind::Run(run) => of_its_run.or_else(|| self.allowing_run(effect, run)).or_else(by_name).or_else(exact),
            Kind::Path(access, target, _) => self.allowing_path(effect, *access, target, of_its_run),
            Kind::UntoldPath(path) if path.access == Access::Mention => of_its_run.or_else(by_name).or_else(exact),
            Kind::UntoldPath(path) if self.needs_spelling(effect, path) => exact(),
            Kind::UntoldPath(_) => by_name().or_else(exact),
            Kind::Variable(_) | Kind::Fetch { .. } => of_its_run.or_else(by_name).or_else(exact),
            Kind::NotUnderstood { .. } if self.below_floor(effect).is_some() => exact(),
            Kind::NotUnderstood { .. } if self.call.command().is_some() => by_name().or_else(exact),
            Kind::Tool(_) | Kind::Action(_) => by_name(),
            Kind::NotUnderstood { .. } | Kind::LiftSandbox => None,
        };
        found.or_else(|| self.lifting_sandbox())
    }

    /// Plain `Bash` covers no redirect, secret or recursive delete that it would not cover if the path could be told.
    fn needs_spelling(&self, effect: &Effect<'_>, path: &UntoldPath) -> bool {
        let is_redirect = effect.operand_of.is_none() && path.access == Access::Write;
        is_redirect || self.below_floor(effect).is_some()
    }

    /// A grant does not count, since it may have been for an MCP tool of that name.
    fn allowing_monitor(&self, effect: &Effect<'_>) -> Option<&'a Rule> {
        let names = &self.conduct.tool_names;
        let is_monitor = |rule: &Rule| matches!(&rule.pattern, Pattern::Tool(tool) if tool.is_monitor_among(names));
        let mut written = self.on(Verdict::Allow, Shelf::Others).filter(|rule| !rule.is_grant());
        written.find(|rule| is_monitor(rule) && !self.is_excepted(rule, effect))
    }

    /// The rule that spells this whole call.
    pub(super) fn exact(&self) -> Option<&'a Rule> {
        let leaves_sandbox = self.call.can_be_granted_unsandboxed();
        self.spelling_call(Verdict::Allow).find(|rule| leaves_sandbox || !rule.is_unsandboxed())
    }

    /// The `Unsandboxed` rule that spells this whole call, which covers all its effects.
    fn lifting_sandbox(&self) -> Option<&'a Rule> {
        if !self.call.can_be_granted_unsandboxed() {
            return None;
        }
        self.spelling_call(Verdict::Allow).find(|rule| rule.is_unsandboxed())
    }

    fn allowing_run(&self, effect: &Effect<'_>, run: &Run) -> Option<&'a Rule> {
        self.for_run(Verdict::Allow, run).into_iter().find(|rule| {
            let covers = match &rule.pattern {
                Pattern::Command(pattern) => pattern.covers(run, self.frame(rule)),
                Pattern::Queries(program) => run.is_query && *program == run.invocation.program,
                _ => false,
            };
            covers && !self.is_excepted(rule, effect)
        })
    }

    fn allowing_path(
        &self,
        effect: &Effect<'_>,
        access: Access,
        target: &Target,
        of_its_run: Option<&'a Rule>,
    ) -> Option<&'a Rule> {
        if let Some(rule) = of_its_run.filter(|rule| self.covers_operand(rule, access, target)) {
            return Some(rule);
        }
        if let Some(rule) = self.by_path_rule(effect, access, target) {
            return Some(rule);
        }
        if let Some(rule) = self.naming(Verdict::Allow, effect)
            && !self.needs_naming(access, target)
        {
            return Some(rule);
        }
        if access == Access::WorkIn {
            let names_folder =
                |rule: &&Rule| self.frame(rule).folder.is_some() && self.frame(rule).is_base(&target.real);
            return self.covering.iter().flatten().copied().find(names_folder).or_else(|| self.exact());
        }
        // A command that is spelled out whole names its own operands, unless a link leads elsewhere.
        let is_spelled = effect.operand_of.is_some() && target.written == target.real;
        if is_spelled { self.exact() } else { None }
    }

    /// A rule for a command covers its ordinary operands in the workspace, and those that it spells.
    pub(crate) fn covers_operand(&self, rule: &Rule, access: Access, target: &Target) -> bool {
        let needs_naming = self.needs_naming(access, target);
        let place = self.judge.place;
        let only_reads_there = |path: &Path| access != Access::Write && place.is_free_to_read(path);
        let is_free = |path: &Path| place.contains(path) || only_reads_there(path);
        if !needs_naming && target.all_reached(access, is_free) {
            return true;
        }
        let Some(pattern) = rule.command_pattern().filter(|_| target.entry == target.real) else { return false };
        // A word in the workspace may have become a link since the rule was made.
        if place.contains(&target.written) && target.written != target.real {
            return false;
        }
        if needs_naming {
            return pattern.spells_file(&target.real, self.frame(rule));
        }
        pattern.reaches_file(&target.real, self.frame(rule))
    }

    pub(super) fn by_path_rule(&self, effect: &Effect<'_>, access: Access, target: &Target) -> Option<&'a Rule> {
        let place = self.judge.place;
        let mut rules = self.on(Verdict::Allow, Shelf::Paths).peekable();
        rules.peek()?;
        let is_sensitive = place.is_sensitive(access, target);
        let protected_name = self.protected_name(access, target);
        rules.find(|rule| {
            let Pattern::Path { edit, pattern } = &rule.pattern else { return false };
            let is_strong_enough = *edit || !access.changes();
            let names_protected = protected_name.as_ref().is_none_or(|name| rule.text.to_lowercase().contains(name));
            let is_specific_enough = (pattern.names_sensitive || !is_sensitive) && names_protected;
            is_strong_enough
                && is_specific_enough
                && target.all_reached(access, |path| pattern.matches(path, place))
                && !self.is_excepted(rule, effect)
        })
    }
}
