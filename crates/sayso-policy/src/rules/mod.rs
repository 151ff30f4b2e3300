//! Rules, and sets of them.

mod command;
mod condition;
mod fit;
mod frame;
mod groups;
mod host;
mod including;
mod notation;
mod path;
mod reach;
mod rule;
mod sample;
mod sequence;
mod shape;
mod statement;
mod tokens;
mod tool;
mod wildcard;
mod words;

use std::collections::HashMap;

pub(crate) use command::{CommandPattern, filing_name};
pub use condition::caseless_key;
pub(crate) use fit::Fit;
pub(crate) use frame::Frame;
pub(crate) use groups::Unread;
use groups::{Others, Standing};
pub(crate) use host::is_loopback;
pub(crate) use notation::Pattern;
pub(crate) use path::PathPattern;
pub use rule::{Digested, Rule, RuleError};
pub use tool::{McpName, SUBAGENT_TYPE};
pub(crate) use wildcard::{matches as wildcard_matches, matches_in_any_case};

use crate::decision::Verdict;
use crate::file::Problem;
use crate::place::Place;
use crate::rule_files::RuleFile;

/// The rules of one file with all that it includes, or a set of grants.
#[derive(Debug, Default)]
pub struct Policy {
    rules: Vec<Rule>,
    allow: Index,
    ask: Index,
    deny: Index,
    pub(crate) denies_by_default: bool,
    pub(crate) sandbox: Option<SandboxWish>,
    /// The MCP servers that are believed when they say that a tool only reads.
    pub(crate) trusted_servers: Vec<String>,
    pub(crate) others: Others,
    pub(crate) problems: Vec<Problem>,
    is_admins: bool,
    /// The files that it comes from, if the gate would not guard them anyway.
    pub(crate) files: Vec<RuleFile>,
}

/// What a file's `default` says of the sandbox.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SandboxWish {
    Wanted,
    /// It says `default = "ask"` outright.
    Declined,
}

/// Equal policies decide alike.
impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        let is_alike = |(one, other): (&Rule, &Rule)| {
            one.text == other.text
                && one.verdict == other.verdict
                && one.fingerprint == other.fingerprint
                && one.demand == other.demand
        };
        self.rules.len() == other.rules.len()
            && self.rules.iter().zip(&other.rules).all(is_alike)
            && self.allow == other.allow
            && self.others == other.others
            && self.denies_by_default == other.denies_by_default
            && self.sandbox == other.sandbox
            && self.trusted_servers == other.trusted_servers
            && self.problems == other.problems
            && self.files == other.files
            && self.is_admins == other.is_admins
    }
}

/// Where in `rules` those of one verdict are, by the kind of effect that they can match. Each field is a [`Shelf`].
#[derive(Debug, Default, PartialEq)]
struct Index {
    by_program: HashMap<String, Vec<usize>>,
    by_digest: HashMap<String, Vec<usize>>,
    any_program: Vec<usize>,
    wholes: Vec<usize>,
    paths: Vec<usize>,
    others: Vec<usize>,
}

/// The rules that are worth trying on an effect.
#[derive(Clone, Copy)]
pub(crate) enum Shelf<'key> {
    /// `Bash` rules for this program.
    Program(&'key str),
    /// Rules that spell the whole call that has this digest.
    Digest(&'key str),
    /// `Bash` rules that name no one program.
    AnyProgram,
    /// `Bash` rules that span several commands, or that only a command's text can match.
    Wholes,
    /// `Read` and `Edit` rules.
    Paths,
    /// Bare tool names and globs over them, which can match any effect.
    Others,
}

impl Index {
    fn add(&mut self, rule: &Rule, at: usize) {
        if let Some(digest) = &rule.digest {
            self.by_digest.entry(digest.clone()).or_default().push(at);
        }
        match &rule.pattern {
            Pattern::Command(command) => self.add_command(command, at),
            Pattern::Queries(program) => self.by_program.entry(filing_name(program)).or_default().push(at),
            Pattern::Path { .. } => self.paths.push(at),
            Pattern::Exact | Pattern::Unsandboxed => {}
            Pattern::Host(_) | Pattern::Variable(_) | Pattern::Action(_) | Pattern::Tool(_) => self.others.push(at),
        }
    }

    fn add_command(&mut self, command: &CommandPattern, at: usize) {
        if command.is_sequence() || command.is_literal() {
            self.wholes.push(at);
        }
        let programs = command.programs();
        if programs.is_empty() && !command.is_sequence() {
            self.any_program.push(at);
        }
        for program in programs {
            self.by_program.entry(program).or_default().push(at);
        }
    }

    fn on(&self, shelf: Shelf<'_>) -> &[usize] {
        match shelf {
            Shelf::Program(program) => self.by_program.get(program).map_or(&[], Vec::as_slice),
            Shelf::Digest(digest) => self.by_digest.get(digest).map_or(&[], Vec::as_slice),
            Shelf::AnyProgram => &self.any_program,
            Shelf::Wholes => &self.wholes,
            Shelf::Paths => &self.paths,
            Shelf::Others => &self.others,
        }
    }

    fn has_commands(&self) -> bool {
        !self.by_program.is_empty() || !self.any_program.is_empty() || !self.wholes.is_empty()
    }
}

impl Policy {
    /// An exception holds for the rules of its list and its tool that were added before it.
    pub fn add(&mut self, rule: Rule) {
        if let Some(exception) = &rule.as_exception {
            for earlier in self.rules.iter_mut().filter(|earlier| rule.is_exception_to(earlier)) {
                earlier.exceptions.push(Rule::clone(exception));
            }
            self.rules.push(rule);
            return;
        }
        if let Some(demand) = rule.demand.as_ref().filter(|demand| !self.others.demands.contains(demand)) {
            self.others.demands.push(demand.clone());
        }
        let index = match rule.verdict {
            Verdict::Allow => &mut self.allow,
            Verdict::Ask => &mut self.ask,
            Verdict::Deny => &mut self.deny,
        };
        index.add(&rule, self.rules.len());
        self.rules.push(rule);
    }

    /// Whether these policies have commands confined. A `default = "deny"` among them refuses what no rule covers, but
    /// takes nothing out of the sandbox: a project's file can say that before it is trusted.
    ///
    /// The sandbox lets commands run unasked, so the administrator's wish for it gives way to a `default = "ask"`.
    pub fn is_sandbox_on(policies: &[&Self]) -> bool {
        let is_declined = || policies.iter().any(|policy| policy.sandbox == Some(SandboxWish::Declined));
        let mut wanting = policies.iter().filter(|policy| policy.sandbox == Some(SandboxWish::Wanted));
        wanting.any(|policy| !policy.is_admins || !is_declined())
    }

    /// With a problem, every call asks that is not denied.
    pub fn add_problem(&mut self, origin: String, message: String) {
        self.problems.push(Problem { origin, message });
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Makes it the administrator's, which no other file can loosen.
    #[must_use]
    pub fn into_admins(mut self) -> Self {
        self.is_admins = true;
        for rule in &mut self.rules {
            rule.is_admins = true;
        }
        self
    }

    pub fn is_admins(&self) -> bool {
        self.is_admins
    }

    pub fn has_admins_denials(&self) -> bool {
        self.rules.iter().any(Rule::is_admins_denial)
    }

    /// Drops all that allows: what is left of a project's file before the person trusts it.
    #[must_use]
    pub fn without_allows(mut self) -> Self {
        self.allow = Index::default();
        self.trusted_servers.clear();
        self.others.standing = Standing::Untrusted;
        self.sandbox = None;
        self
    }

    /// Keeps only what refuses, and forgets what was wrong with the file.
    #[must_use]
    pub fn only_refusals(mut self) -> Self {
        self.problems.clear();
        let mut former = self.without_allows();
        former.others.standing = Standing::Former;
        former.others.unread = Unread::Nothing;
        former
    }

    /// Rules that can never decide anything, given all the `policies` in force.
    pub fn warnings(&self, policies: &[&Self], place: &Place) -> Vec<Problem> {
        let mut warnings = Vec::new();
        for (at, rule) in self.rules.iter().enumerate() {
            if let Some(message) = warning(rule, &self.rules[..at], policies, place) {
                warnings.push(Problem { origin: rule.origin.clone(), message });
            }
        }
        warnings
    }

    fn index(&self, verdict: Verdict) -> &Index {
        match verdict {
            Verdict::Allow => &self.allow,
            Verdict::Ask => &self.ask,
            Verdict::Deny => &self.deny,
        }
    }

    pub(crate) fn on(&self, verdict: Verdict, shelf: Shelf<'_>) -> impl Iterator<Item = &Rule> + use<'_> {
        self.index(verdict).on(shelf).iter().map(|at| &self.rules[*at])
    }

    /// Whether it has a rule with this verdict for some command.
    pub(crate) fn has_commands(&self, verdict: Verdict) -> bool {
        self.index(verdict).has_commands()
    }

    pub(crate) fn has_digests(&self, verdict: Verdict) -> bool {
        !self.index(verdict).by_digest.is_empty()
    }

    /// Whether it has a deny or ask rule for some path.
    pub(crate) fn guards_paths(&self) -> bool {
        !self.ask.paths.is_empty() || !self.deny.paths.is_empty()
    }
}

/// `earlier` are the rules before it in its file.
fn warning(rule: &Rule, earlier: &[Rule], policies: &[&Policy], place: &Place) -> Option<String> {
    let text = &rule.text;
    if rule.as_exception.is_some() {
        let has_use = earlier.iter().any(|other| rule.is_exception_to(other));
        return (!has_use).then(|| format!("{text} can never match: put it after the rule that it is an exception to"));
    }
    if let Some(why) = why_never_matches(rule, policies) {
        return Some(format!("{text} can never match: {why}"));
    }
    let command = sample::unmatched(rule, place)?;
    Some(format!("{text} does not match even `{command}`. Run `sayso check` on that to see why"))
}

fn why_never_matches(rule: &Rule, policies: &[&Policy]) -> Option<String> {
    if let Some(why) = rule.never_matches() {
        return Some(why.to_owned());
    }
    let mut all = policies.iter().flat_map(|policy| &policy.rules);
    let stricter =
        all.find(|other| other.verdict > rule.verdict && other.exceptions.is_empty() && other.includes(rule))?;
    Some(format!("the {} rule {} always comes first", stricter.verdict, stricter.reference()))
}
