//! What a far side may cost this machine. Past any of these, its link is dropped.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::time::Instant;

use super::conversation::End;

const MIB: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 32 * MIB;
/// A gate takes calls 100 deep, and a message adds its own. Readers here stop at 128.
const MAX_DEPTH: usize = 112;
const MAX_VALUES: usize = 250_000;
/// About what one JSON value takes in memory, besides its text.
const VALUE_BYTES: usize = 80;
const MAX_WAITING: usize = 10_000;
const MAX_WAITING_BYTES: usize = 256 * MIB;
const LINES: Rate = Rate { at_once: 40_000, each_second: 2_000 };
const BYTES: Rate = Rate { at_once: 256 * MIB, each_second: 16 * MIB };

fn past(limit: String) -> End {
    End::Dropped(format!("the far side went past the limit of {limit}"))
}

/// `weight` is that of all the requests that would wait.
pub fn check_waiting(count: usize, weight: usize) -> Result<(), End> {
    if count > MAX_WAITING {
        return Err(past(format!("{MAX_WAITING} waiting requests")));
    }
    if weight > MAX_WAITING_BYTES {
        return Err(past(format!("{} MiB of waiting requests", MAX_WAITING_BYTES / MIB)));
    }
    Ok(())
}

/// Whether the other machine would take this line.
pub fn fits(line: &[u8]) -> bool {
    line.len() < MAX_LINE_BYTES && weigh(line).is_ok()
}

/// Roughly the memory that a line of JSON takes once it is parsed, found without parsing it.
pub fn weigh(line: &[u8]) -> Result<usize, End> {
    let mut values = 0;
    let mut depth = 0_usize;
    let mut is_in_string = false;
    let mut bytes = line.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => {
                bytes.next();
            }
            _ if is_in_string => {}
            b'[' | b'{' => {
                depth += 1;
                values += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(past(format!("{MAX_DEPTH} levels of nesting")));
        }
    }
    if values > MAX_VALUES {
        return Err(past(format!("{MAX_VALUES} values in a message")));
    }
    Ok(line.len() + values * VALUE_BYTES)
}

#[derive(Clone, Copy)]
struct Rate {
    at_once: usize,
    each_second: usize,
}

/// What is left of a [`Rate`].
struct Allowance {
    rate: Rate,
    left: f64,
    counted_at: Instant,
}

impl Allowance {
    fn of(rate: Rate) -> Self {
        Self { rate, left: rate.at_once as f64, counted_at: Instant::now() }
    }

    /// Gives whether there was so much left.
    fn spend(&mut self, amount: usize) -> bool {
        let now = Instant::now();
        let earned = (now - self.counted_at).as_secs_f64() * self.rate.each_second as f64;
        self.counted_at = now;
        self.left = (self.left + earned).min(self.rate.at_once as f64) - amount as f64;
        self.left >= 0.0
    }
}

/// Reads a far side's lines. Blank ones count too.
pub struct Metered<R> {
    reader: BufReader<R>,
    lines: Allowance,
    bytes: Allowance,
}

impl<R: AsyncRead + Unpin> Metered<R> {
    pub fn new(reader: R) -> Self {
        Self { reader: BufReader::new(reader), lines: Allowance::of(LINES), bytes: Allowance::of(BYTES) }
    }

    pub async fn next(&mut self) -> Result<Vec<u8>, End> {
        let mut line = Vec::new();
        let mut limited = (&mut self.reader).take(MAX_LINE_BYTES as u64 + 1);
        limited.read_until(b'\n', &mut line).await.map_err(|_| End::Closed)?;
        if line.len() > MAX_LINE_BYTES {
            return Err(past(format!("{} MiB in a message", MAX_LINE_BYTES / MIB)));
        }
        if !line.ends_with(b"\n") {
            return Err(End::Closed);
        }
        if !self.lines.spend(1) {
            return Err(past(format!("{} messages a second", LINES.each_second)));
        }
        if !self.bytes.spend(line.len()) {
            return Err(past(format!("{} MiB a second", BYTES.each_second / MIB)));
        }
        Ok(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_a_string_are_only_text() {
        let line = format!(r#""\"{}""#, "[,".repeat(MAX_VALUES + 1));
        assert_eq!(weigh(line.as_bytes()).ok(), Some(line.len()));
    }

    #[test]
    fn waiting_requests_are_limited_by_their_weight() {
        assert!(check_waiting(1, MAX_WAITING_BYTES).is_ok());
        assert!(check_waiting(1, MAX_WAITING_BYTES + 1).is_err());
    }
}
