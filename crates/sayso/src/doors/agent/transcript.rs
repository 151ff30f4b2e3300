//! Reads an agent's record of a session, which has one JSON value a line. Only its two ends are read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use sayso_gate::Purpose;
use sayso_policy::disk::open_plain;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// How far from the end the latest prompt is looked for.
pub const MAX_TAIL_BYTES: u64 = 16 << 20;
/// The same for a title, which a session may not have, and from the start for the first prompt.
pub const NEAR_BYTES: u64 = 512 << 10;
const CHUNK_BYTES: u64 = 128 << 10;
/// Some agents write in batches, a tenth of a second or so apart.
const WRITING_TIME: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(20);

/// A message's content: a text, or a list of parts of which some have text.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Words {
    Text(String),
    Parts(Vec<Part>),
    Other(IgnoredAny),
}

#[derive(Deserialize)]
pub struct Part {
    text: Option<String>,
}

impl Words {
    /// `None` if it has no text, once the parts that the agent has added are left out.
    pub fn text_without(self, added_starts: &[&str]) -> Option<String> {
        let mut texts = match self {
            Self::Text(text) => vec![text],
            Self::Parts(parts) => parts.into_iter().filter_map(|part| part.text).collect(),
            Self::Other(_) => Vec::new(),
        };
        texts.retain(|text| !text.trim().is_empty() && !added_starts.iter().any(|start| text.starts_with(start)));
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    pub fn text(self) -> Option<String> {
        self.text_without(&[])
    }
}

/// The first and the latest prompt. `prompt_in` gives that of a line which has one.
pub fn prompts<Line: DeserializeOwned>(file: &Path, prompt_in: impl Fn(Line) -> Option<String>) -> Purpose {
    let first_prompt = open_plain(file).ok().and_then(|file| {
        let lines = BufReader::new(file.take(NEAR_BYTES)).split(b'\n').map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_slice(&line).ok()).find_map(&prompt_in)
    });
    Purpose { first_prompt, prompt: from_end(file, MAX_TAIL_BYTES).find_map(&prompt_in), ..Purpose::default() }
}

/// Gives an agent a moment to write what it has held back. Returns whether it has.
pub fn await_writing(is_written: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !is_written() {
        if started.elapsed() > WRITING_TIME {
            return false;
        }
        std::thread::sleep(PAUSE);
    }
    true
}

/// The lines of this shape in the last bytes of a file, the latest first. There are none unless it is a plain file.
pub fn from_end<Line: DeserializeOwned>(file: &Path, bytes: u64) -> Backwards<Line> {
    let file = open_plain(file).ok();
    let size = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |found| found.len());
    Backwards { file, unread: size, floor: size.saturating_sub(bytes), held: Vec::new(), shape: PhantomData }
}

/// The last bytes of a file, unparsed. Empty unless it is a plain file.
pub fn tail_of(file: &Path, bytes: u64) -> String {
    let mut tail = from_end::<IgnoredAny>(file, bytes);
    while tail.read_more().is_some() {}
    String::from_utf8_lossy(&tail.held).into_owned()
}

pub struct Backwards<Line> {
    file: Option<File>,
    /// The offset at which `held` starts.
    unread: u64,
    /// Nothing before this offset is read.
    floor: u64,
    held: Vec<u8>,
    shape: PhantomData<Line>,
}

impl<Line> Backwards<Line> {
    fn line(&mut self) -> Option<Vec<u8>> {
        loop {
            if let Some(end) = self.held.iter().rposition(|byte| *byte == b'\n') {
                return Some(self.held.split_off(end));
            }
            if self.read_more().is_none() {
                return Some(std::mem::take(&mut self.held)).filter(|first| !first.is_empty());
            }
        }
    }

    /// `None` if there is no more.
    fn read_more(&mut self) -> Option<()> {
        // A long line doubles what is read, so that it is copied only a few times.
        let size = CHUNK_BYTES.max(self.held.len() as u64).min(self.unread - self.floor);
        let mut earlier = vec![0; usize::try_from(size).ok().filter(|size| *size > 0)?];
        self.file.as_ref()?.read_exact_at(&mut earlier, self.unread - size).ok()?;
        self.unread -= size;
        earlier.append(&mut self.held);
        self.held = earlier;
        Some(())
    }
}

impl<Line: DeserializeOwned> Iterator for Backwards<Line> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        loop {
            if let Ok(line) = serde_json::from_slice(&self.line()?) {
                return Some(line);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_last_first_whatever_their_length() {
        let long = "x".repeat(5 * CHUNK_BYTES as usize);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\"first\"\n\"{long}\"\nnot JSON\n\n\"last\"\n\"unfinis")).unwrap();
        let all: Vec<String> = from_end(file.path(), MAX_TAIL_BYTES).collect();
        assert_eq!(all, ["last", &long, "first"]);
        let near: Vec<String> = from_end(file.path(), CHUNK_BYTES).collect();
        assert_eq!(near, ["last"]);
    }
}
