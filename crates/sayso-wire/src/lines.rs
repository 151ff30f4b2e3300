//! Reads lines of bounded length.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// A longer line is refused, and the rest of it is dropped as it comes.
pub const MAX_LINE_BYTES: usize = 64 << 20;
/// The limit on what a gate says. A request holds its call several times over, and its view spells characters out.
const MAX_GATE_LINE_BYTES: usize = 1 << 30;
const BUFFER_BYTES: usize = 32 << 10;

pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    line: Vec<u8>,
    /// Within the rest of a line that was too long.
    is_skipping: bool,
    /// Why the stream ended, if it failed.
    pub failure: Option<std::io::Error>,
}

#[derive(Debug, PartialEq)]
pub enum Line {
    /// Without its line end. Never blank.
    Whole(Vec<u8>),
    TooLong,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        let reader = BufReader::with_capacity(BUFFER_BYTES, reader);
        Self { reader, limit: MAX_LINE_BYTES, line: Vec::new(), is_skipping: false, failure: None }
    }

    /// Reads what a gate says, which can be longer than anything that it takes in.
    pub fn from_gate(reader: R) -> Self {
        Self { limit: MAX_GATE_LINE_BYTES, ..Self::new(reader) }
    }

    /// `None` at the end of the stream, or if it fails. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let chunk = match self.reader.fill_buf().await {
                Ok(chunk) => chunk,
                Err(error) => {
                    self.failure = Some(error);
                    return None;
                }
            };
            let at_end = chunk.is_empty();
            let newline = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..newline.unwrap_or(chunk.len())];
            let overflows = !self.is_skipping && self.line.len() + piece.len() > self.limit;
            if overflows {
                self.is_skipping = true;
            }
            if !self.is_skipping {
                self.line.extend_from_slice(piece);
            }
            let used = piece.len() + usize::from(newline.is_some());
            self.reader.consume(used);
            if newline.is_some() {
                self.is_skipping = false;
            }
            if overflows {
                self.line = Vec::new();
                return Some(Line::TooLong);
            }
            if newline.is_some() || at_end {
                let line = std::mem::take(&mut self.line);
                if !line.trim_ascii().is_empty() {
                    return Some(Line::Whole(line));
                }
            }
            if at_end {
                return None;
            }
        }
    }
}
