//! Tells a key that was meant for what is on show from one that was not.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};

use super::input::is_plain;

/// Keys that come this soon after something appears were meant for something else.
pub const SETTLING_TIME: Duration = Duration::from_millis(500);
/// Longer than a keyboard waits before it repeats a key that is held, which under X11 is 660 ms.
const REPEAT_TIME: Duration = Duration::from_millis(800);
/// Letters that come closer together than this are a word.
pub const WORD_GAP: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Guard {
    since: Option<Instant>,
    last: Option<Press>,
    /// When a key was last taken for a command, though it may turn out to be the first letter of a word.
    command_at: Option<Instant>,
    /// That key, if it decides something once nothing has followed it.
    held: Option<KeyCode>,
}

struct Press {
    /// `None` if it may have been any key.
    code: Option<KeyCode>,
    at: Instant,
}

impl Press {
    fn is_letter(&self) -> bool {
        self.code.is_some_and(|code| code.as_char().is_some())
    }

    fn may_be(&self, code: KeyCode) -> bool {
        self.code.is_none_or(|known| known == code)
    }
}

impl Guard {
    /// For a prompt that has just taken the terminal. The key that answered the one before may still be held.
    pub fn of_prompt(now: Instant) -> Self {
        Self { since: Some(now), last: Some(Press { code: None, at: now }), ..Self::default() }
    }

    /// Something else is on show, or the person is typing something that is not an answer.
    pub fn restart(&mut self, now: Instant) {
        self.since = Some(now);
        self.held = None;
    }

    /// The last key has opened a box. If it is part of a word, the Enter that ends the words must not count.
    pub fn watch_for_word(&mut self, was_admitted: bool, now: Instant) {
        self.command_at = Some(now);
        if !was_admitted {
            self.restart(now);
        }
    }

    /// Keeps a deciding key back until it is known to stand alone. Any key or restart drops it.
    pub fn hold(&mut self, code: KeyCode, now: Instant) {
        self.command_at = Some(now);
        self.held = Some(code);
    }

    /// On a slow connection, the rest of a word comes in one piece.
    pub fn take_paste(&mut self, now: Instant) {
        if self.command_at.take().is_some_and(|then| now - then < WORD_GAP) {
            self.restart(now);
        }
    }

    /// When the key that is kept back will count.
    pub fn due_at(&self) -> Option<Instant> {
        self.held?;
        Some(self.command_at? + WORD_GAP)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<KeyCode> {
        let is_due = self.due_at()? <= now;
        self.held.take_if(|_| is_due)
    }

    /// Whether this key may decide something. It must be told of every key.
    pub fn admits(&mut self, key: KeyEvent, now: Instant) -> bool {
        let code = key.code;
        let before = self.last.replace(Press { code: Some(code), at: now });
        let is_repeat = before.as_ref().is_some_and(|before| before.may_be(code) && now - before.at < REPEAT_TIME);
        let is_letter = code.as_char().is_some() && is_plain(key);
        let is_in_word = is_letter && before.is_some_and(|before| before.is_letter() && now - before.at < WORD_GAP);
        let follows_command = self.command_at.take().is_some_and(|then| now - then < WORD_GAP);
        let drops_held = self.held.is_some();
        let is_early = self.since.is_some_and(|then| now - then < SETTLING_TIME);
        if is_early || drops_held || (follows_command && is_letter) {
            // Somebody who is still typing has not seen what is on show.
            self.restart(now);
            return false;
        }
        !is_repeat && !is_in_word
    }
}

/// Never ends if there is no such time.
pub async fn wait_until(due_at: Option<Instant>) {
    match due_at {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
