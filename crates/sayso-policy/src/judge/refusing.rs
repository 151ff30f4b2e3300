//! Finds the deny or ask rule that refuses an effect.

use serde_json::Value;

use super::{Case, Judge};
use crate::decision::Verdict;
use crate::effect::{Access, Effect, Kind, Tool, UntoldPath};
use crate::place::{Target, depends_on_process};
use crate::rules::{CommandPattern, Fit, Pattern, Rule, Shelf};
use crate::run::Run;

/// What the deny rules, or the ask rules, say of an effect.
#[derive(Default)]
pub(super) struct Refusal<'a> {
    pub rule: Option<&'a Rule>,
    /// Whether one matches depends on something that cannot be told.
    pub might_match: bool,
}

/// A rule on several commands, and the effect that completes them.
pub(super) struct Completed<'a> {
    pub rule: &'a Rule,
    pub at: usize,
    pub fit: Fit,
}

impl<'a> Refusal<'a> {
    fn by(rule: &'a Rule) -> Self {
        Self { rule: Some(rule), might_match: false }
    }

    fn doubt(might_match: bool) -> Self {
        Self { rule: None, might_match }
    }
}

impl Judge<'_> {
    /// Whether a deny rule matches each call of the MCP tool of that name, whatever its arguments.
    pub fn always_denies(&self, tool_name: &str) -> bool {
        let mut rules = self.policies.iter().flat_map(|policy| policy.on(Verdict::Deny, Shelf::Others));
        rules.any(|rule| {
            let Pattern::Tool(tool) = &rule.pattern else { return false };
            let has_no_way_out = tool.takes_any_arguments() && rule.exceptions.is_empty();
            has_no_way_out && rule.never_matches().is_none() && tool.matches_name(tool_name, &Value::Null)
        })
    }
}

impl<'a> Case<'a> {
    /// `covering` is the grant or allow rule that covers the effect.
    pub(super) fn refusing(&self, verdict: Verdict, effect: &Effect<'_>, covering: Option<&Rule>) -> Refusal<'a> {
        if let Some(rule) = self.naming(verdict, effect).or_else(|| self.naming_its_tool(verdict, effect)) {
            return Refusal::by(rule);
        }
        if let Some(rule) = self.spelling_execution(verdict, effect) {
            return Refusal::by(rule);
        }
        match &effect.kind {
            Kind::Run(run) => self.refusing_run(verdict, effect, run, covering),
            Kind::Path(access, target, _) => {
                let mut refusal = self.refusing_access(verdict, *access, target);
                refusal.might_match |= self.may_change_refused(verdict, effect);
                refusal
            }
            Kind::UntoldPath(path) => Refusal::doubt(self.may_refuse(verdict, path)),
            Kind::NotUnderstood { hides_program, .. } => Refusal::doubt(*hides_program && self.has_commands(verdict)),
            Kind::Tool(tool) => Refusal::doubt(self.may_refuse_cut_name(verdict, tool)),
            _ => Refusal::default(),
        }
    }

    fn may_refuse_cut_name(&self, verdict: Verdict, tool: &Tool<'_>) -> bool {
        self.on(verdict, Shelf::Others).any(|rule| match &rule.pattern {
            Pattern::Tool(pattern) => pattern.may_match_cut_name(tool.name, tool.arguments),
            _ => false,
        })
    }

    /// The rule that has one of the other names of the tool that makes the call.
    fn naming_its_tool(&self, verdict: Verdict, effect: &Effect<'_>) -> Option<&'a Rule> {
        let arguments = match &effect.kind {
            Kind::Tool(tool) => tool.arguments,
            _ => &Value::Null,
        };
        self.conduct.tool_names.iter().find_map(|name| {
            let mut rules = self.on(verdict, Shelf::Others).filter(|rule| !self.is_excepted(rule, effect));
            rules.find(|rule| matches!(&rule.pattern, Pattern::Tool(tool) if tool.matches_name(name, arguments)))
        })
    }

    fn refusing_run(&self, verdict: Verdict, effect: &Effect<'_>, run: &Run, covering: Option<&Rule>) -> Refusal<'a> {
        let allowed = covering.and_then(Rule::command_pattern);
        let mut might_match = false;
        for rule in self.for_run(verdict, run) {
            let may_be_lifted = covering.is_some_and(|own| !own.is_grant() && (own.is_admins || !rule.is_admins));
            let fit = match &rule.pattern {
                Pattern::Queries(_) if run.is_query => Fit::Yes,
                // Whoever allows `queue kill` and denies `kill` knows them for two things.
                Pattern::Command(refused)
                    if run.is_guess && may_be_lifted && allowed.is_some_and(|own| own.has_as_subcommand(refused)) =>
                {
                    Fit::No
                }
                Pattern::Command(refused) => refused.fit(run, self.frame(rule)),
                _ => Fit::No,
            };
            match fit {
                Fit::No => {}
                _ if self.is_excepted(rule, effect) => {}
                Fit::Yes => return Refusal::by(rule),
                Fit::Maybe => might_match = true,
                // A rule that covers a riskier form has spelled it.
                Fit::Near => might_match |= allowed.is_none(),
            }
        }
        Refusal::doubt(might_match)
    }

    /// The first rule that spells the whole command, spans several of its parts, or matches its text.
    pub(super) fn refusing_whole_command(&self, verdict: Verdict) -> Option<Completed<'a>> {
        let command = self.call.command()?;
        let leaves_sandbox = self.call.can_be_granted_unsandboxed();
        let mut exact = self.spelling_call(verdict);
        let is_in_force = |found: &Completed<'_>| {
            self.effects.get(found.at).is_none_or(|effect| !self.is_excepted(found.rule, effect))
        };
        let exact = exact.find(|rule| leaves_sandbox || !rule.is_unsandboxed());
        let exact = exact.map(|rule| Completed { rule, at: 0, fit: Fit::Yes });
        let spanning =
            self.on(verdict, Shelf::Wholes).filter_map(|rule| self.completed(rule, rule.command_pattern()?, command));
        exact.into_iter().chain(spanning).filter(is_in_force).max_by_key(|found| (found.fit, found.rule.is_admins))
    }

    fn completed(&self, rule: &'a Rule, pattern: &CommandPattern, command: &str) -> Option<Completed<'a>> {
        if pattern.is_literal() {
            let in_part = || self.effects.iter().position(|effect| pattern.matches_text(&effect.source));
            if let Some(at) = pattern.matches_text(command).then_some(0).or_else(in_part) {
                return Some(Completed { rule, at, fit: Fit::Yes });
            }
        }
        [Fit::Yes, Fit::Maybe].into_iter().find_map(|fit| {
            let at = pattern.end_in(self.effects, fit, self.frame(rule))?;
            Some(Completed { rule, at, fit })
        })
    }

    fn refusing_access(&self, verdict: Verdict, access: Access, target: &Target) -> Refusal<'a> {
        if let Some(rule) = self.refusing_path(verdict, access, target) {
            return Refusal::by(rule);
        }
        let may_lead_anywhere = depends_on_process(&target.real) && self.on(verdict, Shelf::Paths).next().is_some();
        let may_be_changed = access == Access::Mention && self.refusing_path(verdict, Access::Write, target).is_some();
        Refusal::doubt(may_lead_anywhere || may_be_changed)
    }

    pub(super) fn refusing_path(&self, verdict: Verdict, access: Access, target: &Target) -> Option<&'a Rule> {
        let place = self.judge.place;
        let is_excepted = |rule: &Rule| {
            let effect = || Effect::bare(Kind::Path(access, target.clone(), None));
            !rule.exceptions.is_empty() && self.is_excepted(rule, &effect())
        };
        self.on(verdict, Shelf::Paths).find(|rule| {
            let Pattern::Path { edit, pattern } = &rule.pattern else { return false };
            // What may not be read may not be changed either.
            if *edit && access != Access::Write {
                return false;
            }
            let matches =
                target.any(|path| pattern.matches(path, place)) || pattern.matches_through_links(&target.real, place);
            matches && !is_excepted(rule)
        })
    }

    fn may_refuse(&self, verdict: Verdict, path: &UntoldPath) -> bool {
        let place = self.judge.place;
        let refuses_whole_tool = self.on(verdict, Shelf::Others).any(|rule| {
            let as_told = Kind::Path(path.access, Target::plain(place.root()), None);
            path.access != Access::Mention && rule.names(&as_told, place.glossary)
        });
        refuses_whole_tool
            || self.on(verdict, Shelf::Paths).any(|rule| match &rule.pattern {
                Pattern::Path { edit, .. } if *edit && !path.access.changes() => false,
                Pattern::Path { pattern, .. } => pattern.may_match(path, place),
                _ => false,
            })
    }
}
