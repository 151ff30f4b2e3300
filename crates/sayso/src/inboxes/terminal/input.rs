//! What comes from the terminal, with pasted text told apart from keys.

use std::io;
use std::time::Duration;

use crossterm::event::{self, Event, EventStream, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use futures_util::stream::{self, BoxStream, StreamExt};

/// The most events that are looked at together.
const LONGEST_BURST: usize = 1 << 16;
/// How long to look for a burst's next event. The reader that crossterm has for macOS finds none in no time at all.
const NEXT_EVENT: Duration = if cfg!(target_os = "macos") { Duration::from_millis(2) } else { Duration::ZERO };
/// When these are held they pile up on a slow connection, and are still no paste.
const MOVING_KEYS: &str = "jkdu";

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Resize,
    /// The terminal has gone.
    Closed,
}

/// Whether a key was pressed alone, or with Shift only.
pub fn is_plain(key: KeyEvent) -> bool {
    key.modifiers.difference(KeyModifiers::SHIFT).is_empty()
}

pub fn is_control(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL
}

pub fn inputs() -> BoxStream<'static, Input> {
    EventStream::new().flat_map(|first| stream::iter(inputs_of(burst_from(first)))).boxed()
}

/// An event, and those that came together with it.
fn burst_from(first: io::Result<Event>) -> Vec<io::Result<Event>> {
    let mut burst = vec![first];
    // The stream meets an error again, and reports it.
    while burst.len() < LONGEST_BURST && event::poll(NEXT_EVENT).unwrap_or(false) {
        burst.push(event::read());
    }
    burst
}

/// A terminal that does not bracket a paste sends it as keys, which all come at once.
fn inputs_of(burst: Vec<io::Result<Event>>) -> Vec<Input> {
    let text: Option<String> = burst.iter().map(|event| character_of(event.as_ref().ok()?)).collect();
    if let Some(text) = text
        && burst.len() > 1
        && !text.chars().all(|key| MOVING_KEYS.contains(key))
    {
        return vec![Input::Paste(text)];
    }
    burst.into_iter().filter_map(input_of).collect()
}

/// The character of a text that would come as this event.
fn character_of(event: &Event) -> Option<char> {
    let key = event.as_key_press_event()?;
    match key.code {
        _ if is_control(key, 'j') => Some('\n'),
        _ if !is_plain(key) => None,
        KeyCode::Char(character) => Some(character),
        KeyCode::Enter => Some('\r'),
        KeyCode::Tab => Some('\t'),
        _ => None,
    }
}

fn input_of(event: io::Result<Event>) -> Option<Input> {
    match event {
        Ok(Event::Key(key)) if key.kind == KeyEventKind::Press => Some(Input::Key(key)),
        Ok(Event::Paste(text)) => Some(Input::Paste(text)),
        Ok(Event::Resize(..)) => Some(Input::Resize),
        Ok(_) => None,
        Err(_) => Some(Input::Closed),
    }
}
