//! Reads the text of a rule.

use super::command::CommandPattern;
use super::condition::{Condition, names_unseen_argument};
use super::host::HostPattern;
use super::path::PathPattern;
use super::tool::ToolPattern;
use crate::decision::Verdict;
use crate::file::digest;
use crate::glossary::Glossary;
use crate::programs::{lookup, program_name};

pub(super) const DIGEST_PREFIX: &str = "sha256:";
const MAX_RULE_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub(crate) enum Pattern {
    Command(CommandPattern),
    /// The subcommands of this program that only look.
    Queries(String),
    /// One whole command, known only by its digest.
    Exact,
    /// One whole call, outside a sandbox.
    Unsandboxed,
    Path {
        /// It is an `Edit` rule, and not a `Read` one.
        edit: bool,
        pattern: PathPattern,
    },
    Host(HostPattern),
    /// The name of an environment variable, with `*` for any characters.
    Variable(String),
    Action(String),
    Tool(ToolPattern),
}

pub(super) struct Parsed {
    pub pattern: Pattern,
    /// For a rule without a wildcard, the digest of the whole command that it spells.
    pub digest: Option<String>,
}

/// An error is the likely fix.
pub(super) fn parse(text: &str, verdict: Verdict, glossary: &Glossary) -> Result<Parsed, String> {
    if text.len() > MAX_RULE_BYTES {
        return Err("keep it under 4,096 bytes".to_owned());
    }
    let (tool, inside) = split(text)?;
    let tool = glossary.usual_name(tool);
    let narrowing = inside.filter(|inside| *inside != "*");
    let pattern = match (tool, narrowing) {
        ("Action", action) => Pattern::Action(action.unwrap_or("*").to_owned()),
        ("Unsandboxed", command) => return unsandboxed(command.unwrap_or("*")),
        ("Env", name) if inside.is_some() => Pattern::Variable(variable(name.unwrap_or("*"))?),
        ("ReadOnly", program) => Pattern::Queries(queried_program(program)?),
        (name, Some(inside)) if names_unseen_argument(name, inside) => {
            Pattern::Tool(ToolPattern::new(name, Some(Condition::Unseen)))
        }
        ("Bash", Some(command)) => return Ok(shell(command, verdict)),
        ("Read" | "Edit", path) if inside.is_some() => {
            let pattern = PathPattern::parse(path.unwrap_or("*"), verdict, glossary)?;
            Pattern::Path { edit: tool == "Edit", pattern }
        }
        ("WebFetch", Some(domain)) => Pattern::Host(HostPattern::parse(domain)?),
        (name, None) => Pattern::Tool(ToolPattern::new(name, None)),
        (name, Some(inside)) => Pattern::Tool(ToolPattern::new(name, Some(Condition::parse(name, inside, verdict)?))),
    };
    Ok(Parsed { pattern, digest: None })
}

/// The tool's name, and what is in the brackets after it.
fn split(text: &str) -> Result<(&str, Option<&str>), &'static str> {
    let (tool, inside) = match text.split_once('(') {
        Some((tool, rest)) => (tool.trim(), Some(rest.strip_suffix(')').ok_or("end it with `)`")?.trim())),
        None => (text, None),
    };
    if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || "_-.*:/".contains(c)) {
        return Err("start it with a tool's name, as in Bash(git status *)");
    }
    if inside == Some("") {
        return Err("fill the brackets, or drop them to name the whole tool");
    }
    Ok((tool, inside))
}

/// The rule without its `!`, if it is an exception.
pub(super) fn without_mark(text: &str) -> Option<String> {
    let (tool, inside) = text.split_once('(')?;
    Some(format!("{tool}({}", inside.trim_start().strip_prefix('!')?))
}

fn queried_program(program: Option<&str>) -> Result<String, &'static str> {
    let name = program.map(program_name).filter(|name| lookup(name).is_some_and(|entry| entry.has_subcommands()));
    name.ok_or("name a program whose subcommands Sayso knows, as in ReadOnly(gh)")
}

fn unsandboxed(command: &str) -> Result<Parsed, String> {
    if command.contains('*') {
        return Err("spell the whole command, without `*`".to_owned());
    }
    let digest = command.strip_prefix(DIGEST_PREFIX).map_or_else(|| digest(command), str::to_owned);
    Ok(Parsed { pattern: Pattern::Unsandboxed, digest: Some(digest) })
}

fn shell(command: &str, verdict: Verdict) -> Parsed {
    if let Some(digest) = command.strip_prefix(DIGEST_PREFIX) {
        return Parsed { pattern: Pattern::Exact, digest: Some(digest.to_owned()) };
    }
    let digest = if command.contains('*') { None } else { Some(digest(command)) };
    Parsed { pattern: Pattern::Command(CommandPattern::parse(command, verdict)), digest }
}

fn variable(name: &str) -> Result<String, &'static str> {
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_*".contains(c)) {
        return Err("name one variable, without `$`, as in Env(NPM_TOKEN)");
    }
    Ok(name.to_owned())
}
