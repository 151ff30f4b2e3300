//! Reads a span of time that a person has typed.

use jiff::{Span, ZonedDateTime};

/// How long something that starts now is to last. The error is for the person.
pub fn lasting_ms(text: &str) -> Result<u64, String> {
    let now = ZonedDateTime::now();
    let end = text.trim().parse::<Span>().and_then(|span| now.checked_add(span));
    let milliseconds = end.map_or(0, |end| end.timestamp().as_millisecond() - now.timestamp().as_millisecond());
    u64::try_from(milliseconds).ok().filter(|&span| span > 0).ok_or("give a span such as 30m, 2h or 7d".to_owned())
}
