//! How long a provider that has refused a request asks to be left alone.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use serde_json::Value;

const MILLISECONDS_PER_SECOND: u32 = 1000;

/// OpenAI gives milliseconds too, which are more exact.
pub(super) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    if let Some(milliseconds) = header("retry-after-ms").and_then(seconds) {
        return Some(milliseconds / MILLISECONDS_PER_SECOND);
    }
    let after = header("retry-after")?;
    seconds(after).or_else(|| until(after))
}

/// Google sends no header, but a `RetryInfo` among the error's details.
pub(super) fn in_error(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    seconds(delay.strip_suffix('s')?)
}

fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse().ok()?).ok()
}

fn until(date: &str) -> Option<Duration> {
    let then = DateTimeParser::new().parse_timestamp(date).ok()?;
    Timestamp::now().duration_until(then).try_into().ok()
}
