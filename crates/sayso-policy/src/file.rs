//! Reads a policy file.

use std::fmt;

use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::Spanned;

use crate::decision::Verdict;
use crate::glossary::Glossary;
use crate::rules::{Policy, Rule};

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
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Fallback {
    Ask,
    Deny,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = r#"write a rule as "Bash(ls *)" or { rule = "…", reason = "…" }"#)]
enum Entry {
    Bare(String),
    Explained { rule: String, reason: Option<String> },
}

/// The SHA-256 of a text, in hex.
pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl Policy {
    /// Reads the text of a policy file. What is wrong with it is kept in [`Policy::problems`], and while there is
    /// any, nothing is allowed unasked.
    pub fn parse(file_name: &str, text: &str, glossary: &Glossary) -> Self {
        let line_starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let origin = |offset: usize| format!("{file_name}:{}", line_starts.partition_point(|at| *at < offset) + 1);
        let file: File = match toml::from_str(text) {
            Ok(file) => file,
            Err(error) => {
                let origin = origin(error.span().map_or(0, |span| span.start));
                return Self::broken(origin, format!("{}{}", error.message(), likely_fix(error.message())));
            }
        };
        let mut policy = Self::default();
        policy.denies_by_default = file.default == Some(Fallback::Deny);
        policy.trusted_servers = file.trust_read_only;
        for (verdict, entries) in [(Verdict::Deny, file.deny), (Verdict::Ask, file.ask), (Verdict::Allow, file.allow)] {
            for entry in entries {
                let origin = origin(entry.span().start);
                let (text, reason) = match entry.into_inner() {
                    Entry::Bare(rule) => (rule, None),
                    Entry::Explained { rule, reason } => (rule, reason),
                };
                match Rule::parse(&text, verdict, glossary) {
                    Ok(rule) => policy.add(rule.with_origin(origin).with_reason(reason)),
                    Err(error) => policy.problems.push(Problem { origin, message: error.to_string() }),
                }
            }
        }
        policy
    }

    /// The policy of a file that could not be read.
    pub fn broken(origin: String, message: String) -> Self {
        let mut policy = Self::default();
        policy.problems.push(Problem { origin, message });
        policy
    }
}

fn likely_fix(message: &str) -> &'static str {
    let fixes = [
        ("escape", ". Put a rule that holds a backslash in single quotes"),
        ("duplicate", ". Merge the two lists into one"),
        ("expected a sequence", ". Put the rules in a list: allow = [\"Bash(ls *)\"]"),
        ("unknown variant", ". To allow everything, use yolo mode"),
        ("unknown field", ""),
        ("write a rule", ""),
    ];
    let general = ". Check for a missing comma, quote or bracket on this line or the one before";
    fixes.iter().find(|(sign, _)| message.contains(sign)).map_or(general, |(_, fix)| fix)
}
