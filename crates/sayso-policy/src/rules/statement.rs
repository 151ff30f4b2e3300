//! A refusal that speaks of a database's own language, such as `psql *DROP*`, in which case and spacing mean nothing.

use super::wildcard::matches;
use super::words::Words;
use crate::run::Run;

const KEYWORDS: &[&str] =
    &["ALTER", "CREATE", "DELETE", "DROP", "FLUSHALL", "FLUSHDB", "GRANT", "INSERT", "REVOKE", "TRUNCATE", "UPDATE"];

#[derive(Debug, Clone)]
pub(super) struct Statement {
    pattern: String,
}

impl Statement {
    /// `None` if the rule holds no keyword.
    pub fn of(words: &Words) -> Option<Self> {
        if words.is_exact() || !words.fixed.iter().any(|word| starts_with_keyword(word)) {
            return None;
        }
        let ending = if words.takes_more { " *" } else { "" };
        Some(Self { pattern: folded(&words.fixed.join(" ")) + ending })
    }

    /// Whether it fits the run's words, followed by the text that the run is fed.
    pub fn fits(&self, run: &Run) -> bool {
        if !run.may_be_client() {
            return false;
        }
        let command = run.words.iter().skip_while(|word| word.contains('=')).map(String::as_str);
        let words: Vec<&str> = command.chain(run.input.as_deref()).collect();
        let text = folded(&words.join(" "));
        matches(&self.pattern, &text) || matches(&self.pattern, &format!("{text} "))
    }
}

/// In lower case and with no `*` before it, such a word is a subcommand.
fn starts_with_keyword(word: &str) -> bool {
    let first = word.trim_start_matches('*').split(['*', ' ']).next().unwrap_or_default();
    KEYWORDS.iter().any(|keyword| *keyword == first || (word.starts_with('*') && keyword.eq_ignore_ascii_case(first)))
}

fn folded(text: &str) -> String {
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}
