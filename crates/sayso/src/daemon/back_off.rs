//! How long to wait before trying a server again.

use std::time::Duration;

/// Pauses that double.
#[derive(Clone, Copy)]
pub(super) struct BackOff {
    pub first: Duration,
    pub longest: Duration,
}

impl BackOff {
    /// The pause after so many earlier ones. It is cut by up to half, so that a team's daemons do not come back
    /// together.
    pub fn pause(self, earlier: u32) -> Duration {
        let whole = self.longest.min(self.first.saturating_mul(2_u32.saturating_pow(earlier)));
        let share = f64::from(getrandom::u32().unwrap_or(u32::MAX)) / f64::from(u32::MAX);
        whole.mul_f64(0.5 + share / 2.0)
    }
}
