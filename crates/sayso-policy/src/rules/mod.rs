//! Rules, and sets of them.

mod command;
mod notation;
mod path;
mod rule;
mod tool;
mod wildcard;

use std::collections::HashMap;

pub(crate) use command::{Fit, SEPARATOR};
pub(crate) use notation::Pattern;
pub use rule::{Rule, RuleError};
pub use tool::{McpName, SUBAGENT_TYPE};
pub(crate) use wildcard::matches as wildcard_matches;

use crate::decision::Verdict;
use crate::file::Problem;

/// The rules of one file, or a set of grants.
#[derive(Debug, Default)]
pub struct Policy {
    rules: Vec<Rule>,
    /// For each verdict, the rules by the kind of effect that they can match.
    index: [Index; 3],
    pub(crate) denies_by_default: bool,
    pub(crate) trusted_servers: Vec<String>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Debug, Default)]
struct Index {
    by_program: HashMap<String, Vec<usize>>,
    by_digest: HashMap<String, Vec<usize>>,
    any_program: Vec<usize>,
    paths: Vec<usize>,
    /// Bare tool names and globs over them, which can match any effect.
    others: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) enum Shelf<'key> {
    Program(&'key str),
    Digest(&'key str),
    AnyProgram,
    Paths,
    Others,
}

impl Policy {
    pub fn add(&mut self, rule: Rule) {
        let (index, at) = (&mut self.index[rule.verdict as usize], self.rules.len());
        if let Some(digest) = &rule.digest {
            index.by_digest.entry(digest.clone()).or_default().push(at);
        }
        match &rule.pattern {
            Pattern::Command(command) => match command.program() {
                Some(program) => index.by_program.entry(program.to_owned()).or_default().push(at),
                None => index.any_program.push(at),
            },
            Pattern::Path { .. } => index.paths.push(at),
            Pattern::Exact | Pattern::Unsandboxed => {}
            Pattern::Host(_) | Pattern::Action(_) | Pattern::Tool(_) => index.others.push(at),
        }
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
        self.index[Verdict::Allow as usize] = Index::default();
        self.trusted_servers.clear();
        self
    }

    /// Rules that can never decide anything, given all the `policies` in force.
    pub fn warnings(&self, policies: &[&Self]) -> Vec<Problem> {
        let warn = |rule: &Rule| {
            let mut all = policies.iter().flat_map(|policy| &policy.rules);
            let hider = all.find(|other| other.verdict > rule.verdict && other.includes(rule));
            let hidden =
                hider.map(|other| format!("the {} rule {} always comes first", other.verdict, other.reference()));
            let why = rule.never_matches().map(str::to_owned).or(hidden)?;
            Some(Problem { origin: rule.origin.clone(), message: format!("{} can never match: {why}", rule.text) })
        };
        self.rules.iter().filter_map(warn).collect()
    }

    pub(crate) fn on(&self, verdict: Verdict, shelf: Shelf<'_>) -> impl Iterator<Item = &Rule> + use<'_> {
        let index = &self.index[verdict as usize];
        let found = match shelf {
            Shelf::Program(program) => index.by_program.get(program),
            Shelf::Digest(digest) => index.by_digest.get(digest),
            Shelf::AnyProgram => Some(&index.any_program),
            Shelf::Paths => Some(&index.paths),
            Shelf::Others => Some(&index.others),
        };
        found.into_iter().flatten().map(|at| &self.rules[*at])
    }

    pub(crate) fn guards_commands(&self) -> bool {
        self.index[1..].iter().any(|index| !index.by_program.is_empty() || !index.any_program.is_empty())
    }

    pub(crate) fn guards_paths(&self) -> bool {
        self.index[1..].iter().any(|index| !index.paths.is_empty())
    }
}
