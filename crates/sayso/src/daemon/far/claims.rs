//! How much to believe of what a far gate says about its request.

use jiff::Timestamp;

/// No time of a far request is further than this from now.
const FURTHEST_MS: i64 = 30 * 24 * 3600 * 1000;

pub fn time_of_asking(claimed: i64) -> i64 {
    let now = Timestamp::now().as_millisecond();
    claimed.clamp(now - FURTHEST_MS, now)
}

pub fn deadline(claimed: Option<i64>) -> Option<i64> {
    let now = Timestamp::now().as_millisecond();
    claimed.filter(|time| time.abs_diff(now) < FURTHEST_MS.unsigned_abs())
}
