//! Reads a policy file.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};
use toml::Spanned;

use crate::approvers::{Demand, check_group_name, lines_on_approvers, parse_approver, without_seeds};
use crate::decision::Verdict;
use crate::glossary::Glossary;
use crate::rules::{Policy, Rule, SandboxWish, Unread};

/// Below `[approvers]`, TOML takes one of these for a group.
const TOP_KEYS: &[&str] = &["default", "allow", "ask", "deny", "trust_read_only", "include"];

/// Something wrong in a policy file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// `file:line`.
    pub origin: String,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.message)
    }
}

/// One entry of a file's `include`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Include {
    /// As it is written.
    pub path: String,
    /// `file:line`.
    pub origin: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    default: Option<Fallback>,
    #[serde(default)]
    allow: Vec<Spanned<Entry>>,
    #[serde(default)]
    ask: Vec<Spanned<Entry>>,
    #[serde(default)]
    deny: Vec<Spanned<Entry>>,
    #[serde(default)]
    trust_read_only: Vec<String>,
    #[serde(default)]
    include: Vec<Spanned<String>>,
    #[serde(default)]
    approvers: BTreeMap<String, Spanned<Vec<Spanned<String>>>>,
}

impl File {
    fn parse(text: &str, lines: &Lines<'_>) -> Result<Self, Problem> {
        if let Some(key) = top_key_among_groups(text) {
            let message = format!("`{}` stands among the groups. Move it above the line [approvers]", key.get_ref());
            return Err(Problem { origin: lines.origin(key.span().start), message });
        }
        toml::from_str(text).map_err(|error| Problem {
            origin: lines.origin(error.span().map_or(0, |span| span.start)),
            message: with_likely_fix(&without_seeds(error.message())),
        })
    }
}

fn top_key_among_groups(text: &str) -> Option<Spanned<String>> {
    #[derive(Deserialize)]
    struct Groups {
        approvers: BTreeMap<Spanned<String>, IgnoredAny>,
    }
    if !text.contains("approvers") {
        return None;
    }
    let Groups { approvers } = toml::from_str(text).ok()?;
    approvers.into_keys().find(|key| TOP_KEYS.contains(&key.get_ref().as_str()))
}

/// What becomes of a call that nothing covers.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Fallback {
    Ask,
    Deny,
    Sandbox,
}

#[derive(Deserialize)]
#[serde(untagged)]
#[serde(
    expecting = r#"write a rule as "Bash(ls *)" or { rule = "…", reason = "…" }, with `by` and `approvals` if any"#
)]
enum Entry {
    Bare(String),
    Explained {
        rule: String,
        reason: Option<String>,
        by: Option<String>,
        approvals: Option<i64>,
        #[serde(flatten)]
        unknown: BTreeMap<String, IgnoredAny>,
    },
}

impl Entry {
    fn into_rule(self, verdict: Verdict, glossary: &Glossary) -> Result<Rule, String> {
        let parse = |text: &str| Rule::parse(text, verdict, glossary).map_err(|error| error.to_string());
        match self {
            Self::Bare(rule) => parse(&rule),
            Self::Explained { rule, reason, by, approvals, unknown } => {
                if let Some(field) = unknown.keys().next() {
                    return Err(format!(
                        "unknown field `{field}`: write a rule with `rule`, `reason`, `by` and `approvals`"
                    ));
                }
                let rule = parse(&rule)?;
                let demand = Demand::parse(by, approvals, verdict)?;
                if demand.is_some() && rule.is_exception() {
                    return Err("an exception takes no `by`".to_owned());
                }
                Ok(rule.with_reason(reason).with_demand(demand))
            }
        }
    }

    fn names_others(&self) -> bool {
        let Self::Explained { by, approvals, unknown, .. } = self else { return false };
        by.is_some() || approvals.is_some() || unknown.contains_key("approvers")
    }
}

/// Tells on which line of a file a byte stands.
struct Lines<'name> {
    file_name: &'name str,
    /// The offset of each newline.
    ends: Vec<usize>,
}

impl<'name> Lines<'name> {
    fn of(file_name: &'name str, text: &str) -> Self {
        let ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { file_name, ends }
    }

    /// `file:line`.
    fn origin(&self, offset: usize) -> String {
        let lines_before = self.ends.partition_point(|end| *end < offset);
        format!("{}:{}", self.file_name, lines_before + 1)
    }
}

/// The SHA-256 of a text, in hex.
pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// What the text of a policy file includes. One that cannot be parsed includes nothing.
pub fn includes_in(file_name: &str, text: &str) -> Vec<Include> {
    if !may_include(text) {
        return Vec::new();
    }
    let Ok(file) = toml::from_str::<File>(text) else { return Vec::new() };
    let lines = Lines::of(file_name, text);
    let entries = file.include.into_iter();
    entries.map(|entry| Include { origin: lines.origin(entry.span().start), path: entry.into_inner() }).collect()
}

/// A key can be spelled with escapes.
fn may_include(text: &str) -> bool {
    ["include", "\\u", "\\U", "\\x"].iter().any(|sign| text.contains(sign))
}

impl Policy {
    /// Reads the text of a policy file. What is wrong with it is kept in [`Policy::problems`], and while there is
    /// any, nothing is allowed unasked. An `include` is such a problem, since this reads no other file.
    pub fn parse(file_name: &str, text: &str, glossary: &Glossary) -> Self {
        let mut policy = Self::parse_alone(file_name, text, glossary);
        for Include { path, origin } in includes_in(file_name, text) {
            policy.add_problem(origin, format!("cannot include {path:?} in a policy that is given as text"));
        }
        policy
    }

    /// The same for a caller that follows [`includes_in`] itself, and hands each file to [`Policy::include`].
    pub fn parse_alone(file_name: &str, text: &str, glossary: &Glossary) -> Self {
        let lines = Lines::of(file_name, text);
        let file = match File::parse(text, &lines) {
            Ok(file) => file,
            Err(Problem { origin, message }) => {
                let mut policy = Self::broken(origin, message);
                policy.others.unread = unread_in(text);
                return policy;
            }
        };
        let mut policy = Self::default();
        match file.default {
            Some(Fallback::Deny) => policy.denies_by_default = true,
            Some(Fallback::Sandbox) => policy.sandbox = Some(SandboxWish::Wanted),
            Some(Fallback::Ask) => policy.sandbox = Some(SandboxWish::Declined),
            None => {}
        }
        policy.trusted_servers = file.trust_read_only;
        policy.add_list(Verdict::Deny, file.deny, &lines, glossary);
        policy.add_list(Verdict::Ask, file.ask, &lines, glossary);
        policy.add_list(Verdict::Allow, file.allow, &lines, glossary);
        for (name, entries) in file.approvers {
            policy.add_group(name, entries, &lines);
        }
        policy
    }

    fn add_list(&mut self, verdict: Verdict, entries: Vec<Spanned<Entry>>, lines: &Lines<'_>, glossary: &Glossary) {
        for entry in entries {
            let origin = lines.origin(entry.span().start);
            let names_others = entry.get_ref().names_others();
            match entry.into_inner().into_rule(verdict, glossary) {
                Ok(rule) => self.add(rule.with_origin(origin)),
                Err(message) => {
                    self.problems.push(Problem { origin, message });
                    if names_others {
                        self.others.unread = Unread::LikelyRules;
                    }
                }
            }
        }
    }

    fn add_group(&mut self, name: String, entries: Spanned<Vec<Spanned<String>>>, lines: &Lines<'_>) {
        if let Err(message) = check_group_name(&name) {
            self.add_problem(lines.origin(entries.span().start), message);
            return;
        }
        let mut approvers = Vec::new();
        for entry in entries.into_inner() {
            match parse_approver(entry.get_ref(), &approvers) {
                Ok(approver) => approvers.push(approver),
                Err(message) => self.add_problem(lines.origin(entry.span().start), message),
            }
        }
        self.others.groups.insert(name, approvers);
    }

    /// The policy of a file that could not be read.
    pub fn broken(origin: String, message: String) -> Self {
        let mut policy = Self::default();
        policy.problems.push(Problem { origin, message });
        policy.others.unread = Unread::Everything;
        policy
    }
}

/// What a text that cannot be parsed may hide.
fn unread_in(text: &str) -> Unread {
    if lines_on_approvers(text).next().is_some() {
        return Unread::LikelyRules;
    }
    if may_include(text) { Unread::Everything } else { Unread::Nothing }
}

/// Adds advice to a complaint of the TOML parser, which has no codes to tell them apart by.
fn with_likely_fix(complaint: &str) -> String {
    let fix = if complaint.contains("escape") {
        "Put a rule that holds a backslash in single quotes"
    } else if complaint.contains("duplicate") {
        "Merge the two lists into one"
    } else if complaint.contains("expected a sequence") {
        r#"Put the rules in a list: allow = ["Bash(ls *)"]. The same goes for the paths of `include`"#
    } else if complaint.contains("unknown variant") {
        "To allow everything, use yolo mode"
    } else if complaint.contains("unknown field") || complaint.contains("write a rule") {
        // These say what to write already.
        return complaint.to_owned();
    } else {
        "Check for a missing comma, quote or bracket on this line or the one before"
    };
    format!("{complaint}. {fix}")
}
