//! The times at which things lapse. They are in milliseconds since 1970, so that they outlast a restart or a sleep.

use jiff::Timestamp;

use crate::gate::GateError;

/// Ten years.
const LONGEST_MS: u64 = 3653 * 24 * 60 * 60 * 1000;

pub(crate) fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub(crate) fn has_come(time: Option<i64>) -> bool {
    time.is_some_and(|time| time <= now())
}

/// When something ends that starts now. `None` if it has no end.
pub(crate) fn end_of(lasts_ms: Option<u64>) -> Result<Option<i64>, GateError> {
    match lasts_ms {
        None => Ok(None),
        Some(span @ 1..=LONGEST_MS) => Ok(Some(now().saturating_add_unsigned(span))),
        Some(_) => Err(GateError::Invalid("a span must be longer than nothing, and at most ten years".to_owned())),
    }
}

/// The end of a record's description.
pub(crate) fn until(time: Option<i64>) -> String {
    match time.map(Timestamp::from_millisecond) {
        Some(Ok(time)) => format!(" until {time:.0}"),
        Some(Err(_)) | None => String::new(),
    }
}
