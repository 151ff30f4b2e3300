//! Rules, and sets of them.

mod command;
mod fit;
mod notation;
mod path;
mod rule;
mod tool;
mod wildcard;

use std::collections::HashMap;

pub(crate) use command::SEPARATOR;
pub(crate) use fit::Fit;
pub(crate) use notation::Pattern;
pub(crate) use path::PathPattern;
pub use rule::{Rule, RuleError};
pub use tool::{McpName, SUBAGENT_TYPE};
pub(crate) use wildcard::matches as wildcard_matches;

use crate::decision::Verdict;
use crate::file::Problem;

/// The rules of one file, or a set of grants.
#[derive(Debug, Default)]
pub struct Policy {
    rules: Vec<Rule>,
    allow: Index,
    ask: Index,
    deny: Index,
    pub(crate) denies_by_default: bool,
    /// The MCP servers that are believed when they say that a tool only reads.
    pub(crate) trusted_servers: Vec<String>,
    pub(crate) problems: Vec<Problem>,
}

/// Equal policies decide alike.
impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        let is_alike = |(one, other): (&Rule, &Rule)| {
            one.text == other.text && one.verdict == other.verdict && one.fingerprint == other.fingerprint
        };
        self.rules.len() == other.rules.len()
            && self.rules.iter().zip(&other.rules).all(is_alike)
            && self.allow == other.allow
            && self.denies_by_default == other.denies_by_default
            && self.trusted_servers == other.trusted_servers
            && self.problems == other.problems
    }
}

/// Where in `rules` those of one verdict are, by the kind of effect that they can match. Each field is a [`Shelf`].
#[derive(Debug, Default, PartialEq)]
struct Index {
    by_program: HashMap<String, Vec<usize>>,
    by_digest: HashMap<String, Vec<usize>>,
    any_program: Vec<usize>,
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
            Pattern::Command(command) => match command.program() {
                Some(program) => self.by_program.entry(program.to_owned()).or_default().push(at),
                None => self.any_program.push(at),
            },
            Pattern::Path { .. } => self.paths.push(at),
            Pattern::Exact | Pattern::Unsandboxed => {}
            Pattern::Host(_) | Pattern::Action(_) | Pattern::Tool(_) => self.others.push(at),
        }
    }

    fn on(&self, shelf: Shelf<'_>) -> &[usize] {
        match shelf {
            Shelf::Program(program) => self.by_program.get(program).map_or(&[], Vec::as_slice),
            Shelf::Digest(digest) => self.by_digest.get(digest).map_or(&[], Vec::as_slice),
            Shelf::AnyProgram => &self.any_program,
            Shelf::Paths => &self.paths,
            Shelf::Others => &self.others,
        }
    }

    fn has_commands(&self) -> bool {
        !self.by_program.is_empty() || !self.any_program.is_empty()
    }
}

impl Policy {
    pub fn add(&mut self, rule: Rule) {
        let index = match rule.verdict {
            Verdict::Allow => &mut self.allow,
            Verdict::Ask => &mut self.ask,
            Verdict::Deny => &mut self.deny,
        };
        index.add(&rule, self.rules.len());
        self.rules.push(rule);
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Drops all that allows: what is left of a project's file before the person trusts it.
    #[must_use]
    pub fn without_allows(mut self) -> Self {
        self.allow = Index::default();
        self.trusted_servers.clear();
        self
    }

    /// Keeps only what refuses, and forgets what was wrong with the file.
    #[must_use]
    pub fn only_refusals(mut self) -> Self {
        self.problems.clear();
        self.without_allows()
    }

    /// Rules that can never decide anything, given all the `policies` in force.
    pub fn warnings(&self, policies: &[&Self]) -> Vec<Problem> {
        let mut warnings = Vec::new();
        for rule in &self.rules {
            if let Some(why) = why_never_matches(rule, policies) {
                let message = format!("{} can never match: {why}", rule.text);
                warnings.push(Problem { origin: rule.origin.clone(), message });
            }
        }
        warnings
    }

    pub(crate) fn on(&self, verdict: Verdict, shelf: Shelf<'_>) -> impl Iterator<Item = &Rule> + use<'_> {
        let index = match verdict {
            Verdict::Allow => &self.allow,
            Verdict::Ask => &self.ask,
            Verdict::Deny => &self.deny,
        };
        index.on(shelf).iter().map(|at| &self.rules[*at])
    }

    /// Whether it has a deny or ask rule for some command.
    pub(crate) fn guards_commands(&self) -> bool {
        self.ask.has_commands() || self.deny.has_commands()
    }

    /// Whether it has a deny or ask rule for some path.
    pub(crate) fn guards_paths(&self) -> bool {
        !self.ask.paths.is_empty() || !self.deny.paths.is_empty()
    }
}

fn why_never_matches(rule: &Rule, policies: &[&Policy]) -> Option<String> {
    if let Some(why) = rule.never_matches() {
        return Some(why.to_owned());
    }
    let mut all = policies.iter().flat_map(|policy| &policy.rules);
    let stricter = all.find(|other| other.verdict > rule.verdict && other.includes(rule))?;
    Some(format!("the {} rule {} always comes first", stricter.verdict, stricter.reference()))
}
