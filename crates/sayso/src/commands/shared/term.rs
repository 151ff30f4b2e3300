//! How long an answer, a mode or an absence holds, as `--for` gives it.

use anyhow::{Context, Result};
use sayso_gate::{Answer, Scope};

use crate::span::from_now;

/// How far the rules that an answer stores reach, and for how long.
#[derive(Clone, Copy, Default)]
pub struct Term {
    scope: Scope,
    lasts_ms: Option<u64>,
}

impl Term {
    /// A span stands for the project.
    pub fn parse(text: &str) -> Result<Self> {
        let scope = match text {
            "session" => Scope::Session,
            "project" => Scope::Project,
            "always" => Scope::Always,
            span => {
                let span = span.parse().ok().context("give session, project, always, or a span such as 1h")?;
                return Ok(Self { scope: Scope::Project, lasts_ms: Some(from_now(span)?) });
            }
        };
        Ok(Self { scope, lasts_ms: None })
    }

    /// `None` if the answer is for this call alone. Rules with no term are for the session.
    pub fn of_options(term: Option<Self>, rules: &[String]) -> Option<Self> {
        if rules.is_empty() { term } else { Some(term.unwrap_or_default()) }
    }

    /// Without any `rules`, the answer stores the suggested ones.
    pub fn applied_to(self, answer: Answer, rules: Vec<String>) -> Answer {
        let rules = Some(rules).filter(|rules| !rules.is_empty());
        Answer { scope: self.scope, lasts_ms: self.lasts_ms, rules, ..answer }
    }
}
