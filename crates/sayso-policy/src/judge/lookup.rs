//! Finds the rules that are worth trying on an effect, and the exceptions to them.

use std::path::Path;

use super::Case;
use crate::decision::Verdict;
use crate::effect::{Effect, Kind};
use crate::file::digest;
use crate::rules::{Fit, Frame, Pattern, Rule, Shelf, filing_name};
use crate::run::Run;
use crate::suggest::spelled_folder;

impl<'a> Case<'a> {
    pub(super) fn on<'key>(
        &self,
        verdict: Verdict,
        shelf: Shelf<'key>,
    ) -> impl Iterator<Item = &'a Rule> + use<'a, 'key> {
        let needs_session_grant = verdict == Verdict::Allow && self.agent_insists();
        let rules = self.judge.policies.iter().flat_map(move |policy| policy.on(verdict, shelf));
        let only = self.only;
        rules
            .filter(move |rule| !needs_session_grant || rule.is_session_grant())
            .filter(move |rule| only.is_none() || rule.demand.as_ref() == only)
    }

    /// Whether there is a rule with this verdict for some command.
    pub(super) fn has_commands(&self, verdict: Verdict) -> bool {
        let mut policies = self.judge.policies.iter();
        if self.only.is_none() {
            return policies.any(|policy| policy.has_commands(verdict));
        }
        let mut seen = policies.flat_map(|policy| policy.rules()).filter(|rule| rule.demand.as_ref() == self.only);
        seen.any(|rule| matches!(rule.pattern, Pattern::Command(_) | Pattern::Queries(_)))
    }

    /// The rules that may speak of this run.
    pub(super) fn for_run(&self, verdict: Verdict, run: &Run) -> Vec<&'a Rule> {
        if !self.judge.policies.iter().any(|policy| policy.has_commands(verdict)) {
            return Vec::new();
        }
        let first_written = run.written.as_ref().and_then(|words| words.first());
        let firsts = [Some(&run.invocation.program), run.words.first(), first_written];
        let mut names: Vec<String> = firsts.into_iter().flatten().map(|word| filing_name(word)).collect();
        names.dedup();
        let shelves = names.iter().map(|name| Shelf::Program(name)).chain([Shelf::AnyProgram]);
        shelves.flat_map(|shelf| self.on(verdict, shelf)).collect()
    }

    pub(crate) fn frame<'rule>(&self, rule: &'rule Rule) -> Frame<'rule>
    where
        'a: 'rule,
    {
        let folder = match &rule.pattern {
            Pattern::Command(pattern) => pattern.folder.as_deref(),
            _ => None,
        };
        Frame { place: self.judge.place, folder, is_written: !rule.is_grant() }
    }

    /// The rule that names the effect's whole tool, its host or its action.
    pub(super) fn naming(&self, verdict: Verdict, effect: &Effect<'_>) -> Option<&'a Rule> {
        let mut rules = self.on(verdict, Shelf::Others);
        rules.find(|rule| rule.names(&effect.kind, self.judge.place.glossary) && !self.is_excepted(rule, effect))
    }

    /// The text that an exact grant is bound to: the call, and its folder unless that is the top of the workspace.
    pub(crate) fn identity(&self) -> String {
        let identity = self.call.identity();
        if self.call.command().is_some() { self.with_folder(&identity, self.cwd) } else { identity }
    }

    /// A command as an exact grant spells it.
    pub(super) fn with_folder(&self, command: &str, folder: &Path) -> String {
        match spelled_folder(folder, self.judge.place) {
            Some(folder) => format!("cd {folder} && {command}"),
            None => command.to_owned(),
        }
    }

    /// For an exact rule that names no folder. A refusal holds in any, and what a person wrote in the one that the
    /// session started in.
    pub(super) fn holds_in(&self, rule: &Rule, folder: &Path) -> bool {
        rule.verdict != Verdict::Allow || (!rule.is_grant() && folder == self.judge.place.start)
    }

    /// The rules that spell this whole call.
    pub(super) fn spelling_call(&self, verdict: Verdict) -> impl Iterator<Item = &'a Rule> {
        let has_any = self.judge.policies.iter().any(|policy| policy.has_digests(verdict));
        let digests = has_any.then(|| self.digests()).into_iter();
        digests.flat_map(move |digests| {
            let holds_here = move |rule: &&Rule| self.holds_in(rule, self.cwd);
            let from_anywhere = self.on(verdict, Shelf::Digest(&digests.plain)).filter(holds_here);
            self.on(verdict, Shelf::Digest(&digests.with_folder)).chain(from_anywhere)
        })
    }

    fn digests(&self) -> &Digests {
        self.digests
            .get_or_init(|| Digests { plain: digest(&self.call.identity()), with_folder: digest(&self.identity()) })
    }

    /// Whether a later `!` rule takes the effect out of this one. An exception to a refusal is as narrow as an allow
    /// rule, and one to an allow rule as wide as a refusal.
    pub(super) fn is_excepted(&self, rule: &Rule, effect: &Effect<'_>) -> bool {
        rule.exceptions.iter().any(|exception| {
            let spells_call = exception.digest.as_ref().is_some_and(|digest| *digest == self.digests().plain);
            spells_call || exception.names(&effect.kind, self.judge.place.glossary) || self.speaks_of(exception, effect)
        })
    }

    fn speaks_of(&self, exception: &Rule, effect: &Effect<'_>) -> bool {
        let place = self.judge.place;
        let frame = self.frame(exception);
        let is_narrow = exception.verdict == Verdict::Allow;
        match (&exception.pattern, &effect.kind) {
            (Pattern::Command(pattern), Kind::Run(run)) if is_narrow => pattern.covers(run, frame),
            (Pattern::Command(pattern), Kind::Run(run)) => {
                pattern.fit(run, frame) != Fit::No || pattern.end_in(self.effects, Fit::Near, frame).is_some()
            }
            (Pattern::Command(_), Kind::NotUnderstood { hides_program, .. }) => *hides_program && !is_narrow,
            (Pattern::Path { pattern, .. }, Kind::Path(access, target, _)) if is_narrow => {
                target.all_reached(*access, |path| pattern.matches(path, place))
            }
            (Pattern::Path { pattern, .. }, Kind::Path(_, target, walk)) => {
                let reaches_under = walk.is_some() && pattern.may_match_under(&target.real, place);
                reaches_under || target.any(|path| pattern.matches(path, place))
            }
            _ => false,
        }
    }
}

/// Of the text that an exact rule spells.
pub(super) struct Digests {
    plain: String,
    with_folder: String,
}
