//! Finds the rule that refuses or covers an effect.

use std::path::Path;

use serde_json::Value;

use super::Case;
use crate::decision::Verdict;
use crate::effect::{Access, Effect, Kind, Run};
use crate::place::{Target, depends_on_process};
use crate::rules::{Fit, Pattern, Rule, SEPARATOR, Shelf};

/// What the deny rules, or the ask rules, say of an effect.
#[derive(Default)]
pub(super) struct Refusal<'a> {
    pub rule: Option<&'a Rule>,
    /// Whether one matches depends on something that cannot be told.
    pub might_match: bool,
}

impl<'a> Refusal<'a> {
    fn by(rule: Option<&'a Rule>) -> Self {
        Self { rule, might_match: false }
    }
}

impl<'a> Case<'a> {
    pub(super) fn on<'key>(
        &self,
        verdict: Verdict,
        shelf: Shelf<'key>,
    ) -> impl Iterator<Item = &'a Rule> + use<'a, 'key> {
        let needs_session_grant = verdict == Verdict::Allow && self.agent_insists();
        let rules = self.judge.policies.iter().flat_map(move |policy| policy.on(verdict, shelf));
        rules.filter(move |rule| !needs_session_grant || rule.is_session_grant())
    }

    /// The rule that names the effect's whole tool, its host or its action.
    fn naming(&self, verdict: Verdict, kind: &Kind<'_>) -> Option<&'a Rule> {
        self.on(verdict, Shelf::Others).find(|rule| rule.names(kind, self.judge.place.glossary))
    }

    /// The rule that has one of the other names of the tool that makes the call.
    fn naming_its_tool(&self, verdict: Verdict, kind: &Kind<'_>) -> Option<&'a Rule> {
        let arguments = match kind {
            Kind::Tool(tool) => tool.arguments,
            _ => &Value::Null,
        };
        self.conduct.tool_names.iter().find_map(|name| {
            let mut rules = self.on(verdict, Shelf::Others);
            rules.find(|rule| matches!(&rule.pattern, Pattern::Tool(tool) if tool.matches_name(name, arguments)))
        })
    }

    /// The rule that spells this whole call.
    fn exact(&self, verdict: Verdict) -> Option<&'a Rule> {
        let leaves_sandbox = self.call.can_be_granted_unsandboxed();
        let mut rules = self.on(verdict, Shelf::Digest(self.digest()));
        rules.find(|rule| leaves_sandbox || !matches!(rule.pattern, Pattern::Unsandboxed))
    }

    /// The `Unsandboxed` rule that spells this whole call, which covers all its effects.
    fn lifting_sandbox(&self) -> Option<&'a Rule> {
        if !self.call.can_be_granted_unsandboxed() {
            return None;
        }
        let mut rules = self.on(Verdict::Allow, Shelf::Digest(self.digest()));
        rules.find(|rule| matches!(rule.pattern, Pattern::Unsandboxed))
    }

    pub(super) fn refusing(&self, verdict: Verdict, effect: &Effect<'_>) -> Refusal<'a> {
        if let Some(rule) = self.naming(verdict, &effect.kind).or_else(|| self.naming_its_tool(verdict, &effect.kind)) {
            return Refusal::by(Some(rule));
        }
        match &effect.kind {
            Kind::Run(run) => self.refusing_run(verdict, run),
            Kind::Path(access, target, _) => Refusal {
                rule: self.refusing_path(verdict, *access, target),
                might_match: depends_on_process(&target.real) && self.on(verdict, Shelf::Paths).next().is_some(),
            },
            Kind::NotUnderstood { hides_program, .. } => Refusal {
                rule: self.refusing_whole_command(verdict),
                might_match: *hides_program && self.judge.policies.iter().any(|policy| policy.guards_commands()),
            },
            _ => Refusal::default(),
        }
    }

    fn refusing_run(&self, verdict: Verdict, run: &Run) -> Refusal<'a> {
        let first_written = run.written.as_ref().and_then(|words| words.first());
        let shelves = [
            Some(Shelf::Program(&run.invocation.program)),
            first_written.map(|word| Shelf::Program(word)),
            Some(Shelf::AnyProgram),
        ];
        let mut might_match = false;
        for rule in shelves.into_iter().flatten().flat_map(|shelf| self.on(verdict, shelf)) {
            let Pattern::Command(pattern) = &rule.pattern else { continue };
            match pattern.fit(run) {
                Fit::Yes => return Refusal::by(Some(rule)),
                Fit::Maybe => might_match = true,
                Fit::No => {}
            }
        }
        Refusal { rule: self.refusing_whole_command(verdict), might_match }
    }

    /// A rule that spans several commands, or spells them all.
    fn refusing_whole_command(&self, verdict: Verdict) -> Option<&'a Rule> {
        let command = self.call.command()?;
        let spans_commands = |rule: &&Rule| matches!(&rule.pattern, Pattern::Command(p) if p.matches_whole(command));
        self.on(verdict, Shelf::AnyProgram).find(spans_commands).or_else(|| self.exact(verdict))
    }

    pub(super) fn refusing_path(&self, verdict: Verdict, access: Access, target: &Target) -> Option<&'a Rule> {
        let place = self.judge.place;
        self.on(verdict, Shelf::Paths).find(|rule| {
            let Pattern::Path { edit, pattern } = &rule.pattern else { return false };
            // What may not be read may not be changed either.
            if *edit && access != Access::Write {
                return false;
            }
            target.any(|path| pattern.matches(path, place)) || pattern.matches_through_links(&target.real, place)
        })
    }

    /// The grant or allow rule that covers an effect.
    pub(super) fn allowing(&self, effect: &Effect<'_>) -> Option<&'a Rule> {
        let of_its_run = effect.operand_of.and_then(|run| *self.covering.get(run)?);
        let by_name = || self.naming(Verdict::Allow, &effect.kind);
        let exact = || self.exact(Verdict::Allow);
        let found = match &effect.kind {
            Kind::Run(run) => of_its_run.or_else(|| self.allowing_run(run)).or_else(by_name).or_else(exact),
            Kind::Path(access, target, _) => self.allowing_path(effect, *access, target, of_its_run),
            Kind::Variable(_) | Kind::Fetch { .. } => of_its_run.or_else(by_name).or_else(exact),
            Kind::NotUnderstood { .. } if self.call.command().is_some() => by_name().or_else(exact),
            Kind::Tool(_) | Kind::Action(_) => by_name(),
            Kind::NotUnderstood { .. } | Kind::LiftSandbox => None,
        };
        found.or_else(|| self.lifting_sandbox())
    }

    fn allowing_run(&self, run: &Run) -> Option<&'a Rule> {
        // `Bash(timeout *)` is not whatever `timeout` runs, nor `Bash(CI=1 *)` any program.
        let program = run.invocation.written_program.as_str();
        let starts_with_variable = run.words.first().is_some_and(|first| first.contains('='));
        let must_spell = starts_with_variable.then_some(program);
        self.allowing_words(run, &run.words, must_spell)
            .or_else(|| self.allowing_words(run, run.written.as_ref()?, Some(program)))
    }

    fn allowing_words(&self, run: &Run, words: &[String], must_spell: Option<&str>) -> Option<&'a Rule> {
        let for_its_program = self.on(Verdict::Allow, Shelf::Program(words.first()?));
        let mut rules = for_its_program.chain(self.on(Verdict::Allow, Shelf::AnyProgram)).peekable();
        // Most commands have no rule at all, and then the words need not be joined.
        rules.peek()?;
        let joined = words.join(SEPARATOR);
        rules.find(|rule| {
            let Pattern::Command(pattern) = &rule.pattern else { return false };
            pattern.matches_words(&joined)
                && !pattern.has_operator
                && must_spell.is_none_or(|program| pattern.spells(program))
                && run.risks.iter().all(|risk| pattern.covers_risk(risk))
        })
    }

    fn allowing_path(
        &self,
        effect: &Effect<'_>,
        access: Access,
        target: &Target,
        of_its_run: Option<&'a Rule>,
    ) -> Option<&'a Rule> {
        let place = self.judge.place;
        let is_sensitive = place.is_sensitive(access, target);
        let protected_name = self.protected_name(access, target);
        let needs_naming = is_sensitive || protected_name.is_some();
        let is_free = |path: &Path| if access.changes() { place.contains(path) } else { place.is_free_to_read(path) };
        if of_its_run.is_some() && !needs_naming && target.all_reached(access, is_free) {
            return of_its_run;
        }
        let by_path = self.on(Verdict::Allow, Shelf::Paths).find(|rule| {
            let Pattern::Path { edit, pattern } = &rule.pattern else { return false };
            let is_strong_enough = *edit || !access.changes();
            let names_protected = protected_name.as_ref().is_none_or(|name| rule.text.to_lowercase().contains(name));
            let is_specific_enough = (pattern.names_sensitive || !is_sensitive) && names_protected;
            is_strong_enough && is_specific_enough && target.all_reached(access, |path| pattern.matches(path, place))
        });
        if by_path.is_some() {
            return by_path;
        }
        if !needs_naming && let Some(rule) = self.naming(Verdict::Allow, &effect.kind) {
            return Some(rule);
        }
        // A command that is spelled out whole names its own operands, unless a link leads elsewhere.
        let is_spelled = effect.operand_of.is_some() && target.written == target.real;
        if access == Access::WorkIn || is_spelled { self.exact(Verdict::Allow) } else { None }
    }
}
