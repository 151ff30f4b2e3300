//! How long an answer, a mode or an absence holds, as `--for` gives it.

use anyhow::{Context, Result, ensure};
use jiff::{Span, ZonedDateTime};
use sayso_gate::{Answer, Scope};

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

/// Reads a span as milliseconds.
pub fn span_ms(text: &str) -> Result<u64> {
    from_now(text.parse().ok().context("give a span such as 30m, 2h or 7d")?)
}

/// How long a day or a month is depends on when it starts.
fn from_now(span: Span) -> Result<u64> {
    let now = ZonedDateTime::now();
    let end = now.checked_add(span).ok().context("that span is too long")?;
    let length = end.timestamp().as_millisecond() - now.timestamp().as_millisecond();
    ensure!(length > 0, "that span must end after now");
    Ok(length.unsigned_abs())
}
