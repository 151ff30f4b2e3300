//! Tells a key that was meant for what is on show from one that was not.

use std::time::{Duration, Instant};

use crossterm::event::KeyCode;

/// Keys that come this soon after something appears were meant for something else.
pub const SETTLING_TIME: Duration = Duration::from_millis(500);
/// Longer than a keyboard waits before it repeats a key that is held, which under X11 is 660 ms.
const REPEAT_TIME: Duration = Duration::from_millis(800);

#[derive(Default)]
pub struct Guard {
    since: Option<Instant>,
    last: Option<Press>,
}

struct Press {
    /// `None` if it may have been any key.
    code: Option<KeyCode>,
    at: Instant,
}

impl Press {
    fn may_be(&self, code: KeyCode) -> bool {
        self.code.is_none_or(|known| known == code)
    }
}

impl Guard {
    /// For a prompt that has just taken the terminal. The key that answered the one before may still be held.
    pub fn of_prompt(now: Instant) -> Self {
        Self { since: Some(now), last: Some(Press { code: None, at: now }) }
    }

    /// Something else is on show, or the person is typing something that is not an answer.
    pub fn restart(&mut self, now: Instant) {
        self.since = Some(now);
    }

    /// Whether this key may decide something. It must be told of every key.
    pub fn admits(&mut self, code: KeyCode, now: Instant) -> bool {
        let before = self.last.replace(Press { code: Some(code), at: now });
        let is_repeat = before.is_some_and(|before| before.may_be(code) && now - before.at < REPEAT_TIME);
        let is_early = self.since.is_some_and(|then| now - then < SETTLING_TIME);
        if is_early {
            // Somebody who is still typing has not seen what is on show.
            self.restart(now);
        }
        !is_early && !is_repeat
    }
}
