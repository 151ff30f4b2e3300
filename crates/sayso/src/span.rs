//! Reads a span of time that a person has typed.

use anyhow::{Context, Result, ensure};
use jiff::{Span, ZonedDateTime};

/// Reads a span as milliseconds.
pub fn span_ms(text: &str) -> Result<u64> {
    from_now(text.trim().parse().ok().context("give a span such as 30m, 2h or 7d")?)
}

/// How long a day or a month is depends on when it starts.
pub fn from_now(span: Span) -> Result<u64> {
    let now = ZonedDateTime::now();
    let end = now.checked_add(span).ok().context("that span is too long. Give one such as 30m, 2h or 7d")?;
    let length = end.timestamp().as_millisecond() - now.timestamp().as_millisecond();
    ensure!(length > 0, "that span must end after now. Give one such as 30m, 2h or 7d");
    Ok(length.unsigned_abs())
}
