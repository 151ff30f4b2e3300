//! What a rule asks of a tool's arguments.

use serde_json::Value;

use super::tool::{MONITOR, SUBAGENT_TYPE};
use super::wildcard::matches;
use crate::decision::Verdict;

/// The arguments that a rule in Claude's notation can name, for the tools whose brackets here hold something else.
const COMMAND_ARGUMENTS: &[&str] =
    &["command", "timeout", "description", "run_in_background", "dangerouslyDisableSandbox"];
#[rustfmt::skip]
const FILE_ARGUMENTS: &[&str] = &[
    "file_path", "offset", "limit", "pages", "allow_large", "content", "old_string", "new_string", "replace_all",
    "notebook_path", "cell_id", "cell_type", "new_source", "edit_mode", "pattern", "path", "glob", "type",
    "output_mode", "context", "head_limit", "multiline", "-A", "-B", "-C", "-i", "-n", "-o",
];
/// These are programs too, and `Bash(timeout:*)` is the old way to write `Bash(timeout *)`.
const PROGRAM_PREFIXES: [&str; 2] = ["timeout:*", "command:*"];

#[derive(Debug, Clone)]
pub(super) enum Condition {
    /// `argument:value`.
    Argument(Argument),
    /// A type of subagent. A plugin's is `plugin:name`, which may as well be an argument and its value.
    Subagent { name: String, or_else: Option<Argument> },
    /// A skill's name, and perhaps its arguments.
    Skill { name: String, or_else: Option<Argument> },
    /// An argument of a call that rules see only as a command or a path.
    Unseen,
}

#[derive(Debug, Clone)]
pub(super) struct Argument {
    name: String,
    value: String,
    /// That of its rule.
    verdict: Verdict,
}

/// Whether `inside` is an argument and its value, where a command or a path belongs.
pub(super) fn names_unseen_argument(tool: &str, inside: &str) -> bool {
    let Some((name, _)) = inside.split_once(':') else { return false };
    let name = name.trim();
    match tool {
        "Bash" => COMMAND_ARGUMENTS.contains(&name) && !PROGRAM_PREFIXES.contains(&inside),
        "Read" | "Edit" => FILE_ARGUMENTS.contains(&name),
        _ => false,
    }
}

impl Condition {
    /// An error is the likely fix.
    pub fn parse(tool: &str, inside: &str, verdict: Verdict) -> Result<Self, &'static str> {
        let argument = Argument::parse(inside, verdict);
        match tool {
            "Agent" => Ok(Self::Subagent { name: inside.to_owned(), or_else: argument }),
            "Skill" => Ok(Self::Skill { name: skill_pattern(inside).to_owned(), or_else: argument }),
            MONITOR if argument.is_some() => Ok(Self::Unseen),
            MONITOR => Err("its commands are judged by Bash rules, so write Bash(…)"),
            _ => argument.map(Self::Argument).ok_or(
                "the tools with a pattern are Bash, Read, Edit, WebFetch, Agent and Skill; for another, write \
                 Tool(argument:value)",
            ),
        }
    }

    pub fn holds(&self, arguments: &Value) -> bool {
        let holds = |other: &Option<Argument>| other.as_ref().is_some_and(|argument| argument.holds(arguments));
        match self {
            Self::Argument(argument) => argument.holds(arguments),
            Self::Subagent { name, or_else } => is_subagent(name, arguments) || holds(or_else),
            Self::Skill { name, or_else } => is_skill(name, arguments) || holds(or_else),
            Self::Unseen => false,
        }
    }
}

impl Argument {
    fn parse(text: &str, verdict: Verdict) -> Option<Self> {
        let (name, value) = text.split_once(':')?;
        Some(Self { name: name.trim().to_owned(), value: value.trim().to_owned(), verdict })
    }

    /// A tool may read the name in any case. So all such arguments must fit to allow, and one is enough to refuse.
    fn holds(&self, arguments: &Value) -> bool {
        let Some(arguments) = arguments.as_object() else { return false };
        let name = caseless_key(&self.name);
        let mut values = arguments.iter().filter(|(key, _)| caseless_key(key) == name).map(|(_, value)| value);
        if self.verdict == Verdict::Allow {
            arguments.contains_key(&self.name) && values.all(|value| self.fits(value))
        } else {
            values.any(|value| self.fits(value))
        }
    }

    fn fits(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => matches(&self.value, text),
            Value::Number(_) | Value::Bool(_) => matches(&self.value, &value.to_string()),
            Value::Null | Value::Array(_) | Value::Object(_) => false,
        }
    }
}

/// It is the same for all the keys that a JSON parser which ignores case, such as Go's, takes for one.
pub fn caseless_key(key: &str) -> String {
    // The way up makes an S of the long s, and the way down a k of the Kelvin sign.
    key.to_uppercase().to_lowercase()
}

fn is_subagent(pattern: &str, arguments: &Value) -> bool {
    arguments[SUBAGENT_TYPE].as_str().is_some_and(|name| matches(pattern, name))
}

/// `skill:deploy` is `deploy` too, and so is `/deploy`, as a person types it.
fn skill_pattern(inside: &str) -> &str {
    inside.strip_prefix("skill:").unwrap_or(inside).trim().trim_start_matches('/')
}

fn is_skill(pattern: &str, arguments: &Value) -> bool {
    let Some(name) = arguments["skill"].as_str() else { return false };
    let name = name.trim().trim_start_matches('/');
    let without_plugin = name.rsplit_once(':').map_or(name, |(_, own)| own);
    let given = arguments["args"].as_str().unwrap_or_default().trim();
    // A name alone covers any arguments already.
    let head = pattern.strip_suffix(" *").or(pattern.strip_suffix(":*")).unwrap_or(pattern);
    [name, without_plugin].into_iter().any(|name| {
        let line = format!("{name} {given}");
        matches(head, name) || matches(head, &line) || matches(pattern, &line)
    })
}
