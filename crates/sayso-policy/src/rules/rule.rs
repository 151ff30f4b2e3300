//! One rule: its notation, and what it names.

use serde_json::Value;

use super::command::CommandPattern;
use super::path::PathPattern;
use super::wildcard::matches;
use crate::decision::{RuleRef, Verdict};
use crate::effect::{Access, Kind, Tool};
use crate::file::digest;
use crate::mask::mask_secrets;

const DIGEST_PREFIX: &str = "sha256:";
const MAX_RULE_BYTES: usize = 4096;

/// Why a text is not a rule, with a likely fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{rule}` is not a rule: {fix}")]
pub struct RuleError {
    rule: String,
    fix: String,
}

/// A rule such as `Bash(cargo test *)`, with the verdict that it gives.
#[derive(Debug, Clone)]
pub struct Rule {
    pub(crate) text: String,
    pub(crate) verdict: Verdict,
    pub(crate) origin: String,
    pub(crate) reason: Option<String>,
    pub(crate) is_grant: bool,
    pub(crate) pattern: Pattern,
    /// For a rule without a wildcard, the digest of the whole command that it spells.
    pub(crate) digest: Option<String>,
    fingerprint: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Pattern {
    Command(CommandPattern),
    /// One whole command, known only by its digest.
    Exact,
    Unsandboxed,
    Path {
        edit: bool,
        pattern: PathPattern,
    },
    Host(String),
    Action(String),
    Tool {
        name: String,
        condition: Option<(String, String)>,
    },
}

/// One rule covers every agent's name for the same tool.
fn canonical(tool: &str) -> &str {
    match tool {
        "Shell" | "bash" | "run_shell_command" => "Bash",
        "ReadFile" | "read_file" | "read" | "Grep" | "Glob" => "Read",
        "Write" | "MultiEdit" | "NotebookEdit" | "WriteFile" | "StrReplaceFile" | "write_file" | "edit" | "write" => {
            "Edit"
        }
        "FetchURL" | "web_fetch" | "webfetch" => "WebFetch",
        "Task" | "task" | "spawn_agent" | "invoke_agent" => "Agent",
        "SearchWeb" | "google_web_search" | "websearch" => "WebSearch",
        other => other,
    }
}

impl Rule {
    pub fn parse(text: &str, verdict: Verdict) -> Result<Self, RuleError> {
        let text = text.trim();
        let fail = |fix: &str| RuleError { rule: text.chars().take(120).collect(), fix: fix.to_owned() };
        if text.len() > MAX_RULE_BYTES {
            return Err(fail("keep it under 4,096 bytes"));
        }
        let (tool, inside) = match text.split_once('(') {
            Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or_else(|| fail("end it with `)`"))?.trim()),
            None => (text, "*"),
        };
        if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || "_-.*:/".contains(c)) {
            return Err(fail("start it with a tool's name, as in Bash(git status *)"));
        }
        let mut exact = None;
        let pattern = match (canonical(tool), inside) {
            (_, "") => return Err(fail("fill the brackets, or drop them to name the whole tool")),
            ("Action", action) => Pattern::Action(action.to_owned()),
            ("Unsandboxed", _) if inside.contains('*') => return Err(fail("spell the whole command, without `*`")),
            (tool @ ("Bash" | "Unsandboxed"), _) if inside != "*" => {
                let hashed = inside.strip_prefix(DIGEST_PREFIX);
                exact = hashed.map(str::to_owned).or_else(|| (!inside.contains('*')).then(|| digest(inside)));
                match (tool, hashed) {
                    ("Unsandboxed", _) => Pattern::Unsandboxed,
                    (_, Some(_)) => Pattern::Exact,
                    _ => Pattern::Command(CommandPattern::parse(inside, verdict)),
                }
            }
            (tool @ ("Read" | "Edit"), _) if inside != "*" || text.ends_with(')') => Pattern::Path {
                edit: tool == "Edit",
                pattern: PathPattern::parse(inside, verdict).map_err(|error| fail(&error))?,
            },
            ("WebFetch", _) if inside != "*" => {
                let host = inside.strip_prefix("domain:").filter(|host| !host.contains('/'));
                let host = host.ok_or_else(|| fail("name a host, as in WebFetch(domain:docs.rs)"))?;
                Pattern::Host(host.trim().trim_end_matches('.').to_lowercase())
            }
            (name, _) => {
                let condition = match inside.split_once(':') {
                    _ if inside == "*" => None,
                    Some((key, value)) => Some((key.trim().to_owned(), value.trim().to_owned())),
                    None if name == "Agent" => Some(("subagent_type".to_owned(), inside.to_owned())),
                    None => {
                        return Err(fail(
                            "the tools with a pattern are Bash, Read, Edit and WebFetch; for another, write Tool(argument:value)",
                        ));
                    }
                };
                let names_server =
                    name.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__") && !rest.contains('*'));
                Pattern::Tool { name: if names_server { format!("{name}__*") } else { name.to_owned() }, condition }
            }
        };
        let (text, origin) = (text.to_owned(), String::new());
        Ok(Self { text, verdict, origin, reason: None, is_grant: false, pattern, digest: exact, fingerprint: None })
    }

    /// An allow rule that a person granted. With a `fingerprint`, it holds only while the MCP tool stays the same.
    pub fn grant(text: &str, origin: String, fingerprint: Option<String>) -> Result<Self, RuleError> {
        let rule = Self::parse(text, Verdict::Allow)?;
        match rule.never_matches() {
            Some(why) => Err(RuleError { rule: rule.text, fix: why.to_owned() }),
            None => Ok(Self { is_grant: true, origin, fingerprint, ..rule }),
        }
    }

    /// The rule for one whole command: readable if it is a few plain words, else its digest.
    pub(crate) fn exact_text(tool: &str, command: &str) -> String {
        let readable = command.len() <= 200
            && !command.is_empty()
            && !command.starts_with(DIGEST_PREFIX)
            && !command.contains(|c: char| "*'\"=?".contains(c) || c.is_control())
            && command.split([' ', '/']).all(|word| word.len() < 32)
            && mask_secrets(command) == command;
        if readable { format!("{tool}({command})") } else { format!("{tool}({DIGEST_PREFIX}{})", digest(command)) }
    }

    /// The rule in a form that holds no secret, if there is one.
    pub fn storable_text(&self) -> Option<String> {
        if mask_secrets(&self.text) == self.text {
            return Some(self.text.clone());
        }
        let tool = self.text.split('(').next()?;
        Some(format!("{tool}({DIGEST_PREFIX}{})", self.digest.as_ref()?))
    }

    pub(crate) fn with_origin(self, origin: String) -> Self {
        Self { origin, ..self }
    }

    pub(crate) fn with_reason(self, reason: Option<String>) -> Self {
        Self { reason, ..self }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn reference(&self) -> RuleRef {
        RuleRef { rule: self.text.clone(), origin: self.origin.clone() }
    }

    /// Why this rule is of no use on its own, if so.
    pub fn never_matches(&self) -> Option<&'static str> {
        let allows = self.verdict == Verdict::Allow;
        match &self.pattern {
            Pattern::Command(command) if allows && self.digest.is_none() && command.has_operator => {
                Some("each command of a chain or pipe is judged alone, so write one rule for each")
            }
            Pattern::Path { pattern, .. } if pattern.holds_variable() => {
                Some("variables are not expanded; use ~/ for home")
            }
            Pattern::Tool { name, .. } if allows && name.contains('*') && !names_one_server(name) => {
                Some("in an allow rule, `*` in a tool's name must follow mcp__SERVER__")
            }
            _ => None,
        }
    }

    /// Whether this allow rule's wildcard stops short of some forms of its command.
    pub fn leaves_out_riskier_forms(&self) -> bool {
        self.verdict == Verdict::Allow
            && matches!(&self.pattern, Pattern::Command(command) if command.has_riskier_forms())
    }

    /// Whether this names a single tool, and not a server or every command, read, edit or fetch.
    pub fn is_for_one_tool(&self) -> bool {
        matches!(&self.pattern, Pattern::Tool { name, condition: None }
            if !name.contains('*') && !["Bash", "Read", "Edit", "WebFetch"].contains(&name.as_str()))
    }

    /// Whether every call that `other` matches is plainly matched by this rule too.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let is_wide = matches!(self.pattern, Pattern::Command(_)) || !self.text.contains('(');
        self.text == other.text
            || other.text.split('(').next() == Some(&self.text)
            || is_wide && matches(&self.text, &other.text)
    }

    /// Matches the rules that speak of a whole tool, a host or an action.
    pub(crate) fn names(&self, effect: &Kind<'_>) -> bool {
        match (&self.pattern, effect) {
            (Pattern::Host(pattern), Kind::Fetch { host }) => host_matches(pattern, host),
            (Pattern::Action(pattern), Kind::Action(action)) => matches(pattern, action),
            (Pattern::Tool { name, condition }, _) if self.never_matches().is_none() => match effect {
                Kind::Tool(tool) => {
                    matches(name, canonical(tool.name))
                        && condition.as_ref().is_none_or(|(key, wanted)| argument_matches(tool, key, wanted))
                        && (self.fingerprint.is_none() || self.fingerprint.as_deref() == tool.fingerprint)
                }
                Kind::Run(_) | Kind::Variable(_) | Kind::NotUnderstood { .. } => matches(name, "Bash"),
                Kind::Path(Access::Write, ..) => matches(name, "Edit"),
                Kind::Path(Access::Read | Access::List, ..) => matches(name, "Read"),
                Kind::Path(Access::WorkIn, ..) => name == "Bash",
                Kind::Fetch { .. } => matches(name, "WebFetch"),
                Kind::Action(_) | Kind::LiftSandbox => name == "*",
            },
            _ => false,
        }
    }
}

fn names_one_server(name: &str) -> bool {
    name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).is_some_and(|(server, _)| !server.contains('*'))
}

fn argument_matches(tool: &Tool<'_>, key: &str, wanted: &str) -> bool {
    match tool.arguments.get(key) {
        Some(Value::String(text)) => matches(wanted, text),
        Some(scalar @ (Value::Number(_) | Value::Bool(_))) => matches(wanted, &scalar.to_string()),
        _ => false,
    }
}

fn host_matches(pattern: &str, host: &str) -> bool {
    let (mut wanted, mut labels) = (pattern.rsplit('.').peekable(), host.rsplit('.'));
    while let Some(part) = wanted.next() {
        let Some(label) = labels.next().filter(|label| matches(part, label)) else { return false };
        // A leading `*` stands for subdomains at any depth.
        if part == "*" && wanted.peek().is_none() {
            return !label.is_empty();
        }
    }
    labels.next().is_none()
}
