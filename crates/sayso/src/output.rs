//! Writing to a terminal. Whatever came from an agent is made visible first.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, IsTerminal, Stdout, Write};

use sayso_common::{is_hidden, one_line, visible};
use unicode_width::UnicodeWidthStr;

/// The one ASCII control character that JSON leaves as it is.
const DELETE: char = '\u{7f}';

const WIDEST_CELL: usize = 2000;
const COLUMN_GAP: usize = 2;
/// A table's last column is not cut to less than this, however narrow the terminal.
const NARROWEST_LAST_COLUMN: usize = 30;

const MINUTE: i64 = 60;
const FIVE_MINUTES: i64 = 5 * MINUTE;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const TWO_DAYS: i64 = 2 * DAY;

pub const SHORT_ID_BYTES: usize = 8;
/// Room for the widest character, and for the blanks that one line leaves out.
const BYTES_PER_COLUMN: usize = 8;
/// As much as a pipe holds.
const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

/// Prints a line, with control characters made visible.
macro_rules! say {
    ($($format:tt)*) => { $crate::output::print_line(&sayso_common::visible(&format!($($format)*)))? };
}
pub(crate) use say;

pub fn print_line(line: &str) -> std::io::Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        // A reader such as `head` may leave early. The command must still do its work, and exit with its true status.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// For many lines, from a command that only lists. A closed pipe is an error that `main` ends quietly on.
///
/// Flush it at the end, so that an error is not lost.
pub fn buffered_stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, std::io::stdout())
}

/// One line of JSON. Characters that could steer a terminal are escaped, which leaves the value the same.
pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?;
    if json.is_ascii() && !json.contains(DELETE) {
        return Ok(json);
    }
    let mut line = String::with_capacity(json.len());
    for character in json.chars() {
        if is_hidden(character) {
            line += &json_escape(character);
        } else {
            line.push(character);
        }
    }
    Ok(line)
}

fn json_escape(character: char) -> String {
    let mut units = [0; 2];
    character.encode_utf16(&mut units).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print_line(&json_line(value)?)?)
}

pub fn warn(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "sayso: {}", visible(&message.to_string()));
}

pub fn wants_colour() -> bool {
    let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    !is_declined && !is_dumb
}

/// As `one_line`, with a sign for each line break. Without one, a second command would pass for arguments or a comment.
pub fn call_line(text: &str, width: usize) -> String {
    let text = text.trim_end_matches('\n');
    let start = &text[..text.floor_char_boundary(width.saturating_mul(BYTES_PER_COLUMN))];
    let cut = if start.len() < text.len() { "…" } else { "" };
    one_line(&(start.replace('\n', " ↵ ") + cut), width)
}

/// Prints rows under their headings. On a terminal the last column is cut to fit, with `…`.
pub fn print_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> std::io::Result<()> {
    let mut table = vec![headings.map(|heading| one_line(heading, WIDEST_CELL))];
    for row in rows {
        table.push(row.map(|cell| call_line(&cell, WIDEST_CELL)));
    }
    let mut widths = [0; N];
    for row in &table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    let screen_width = screen_width();
    let lines: Vec<String> = table.iter().map(|row| table_line(row, &widths, screen_width)).collect();
    print_line(&lines.join("\n"))
}

/// There is none unless standard output is a terminal.
fn screen_width() -> Option<usize> {
    if !std::io::stdout().is_terminal() {
        return None;
    }
    let (columns, _rows) = crossterm::terminal::size().ok()?;
    Some(columns.into())
}

fn table_line(row: &[String], widths: &[usize], screen_width: Option<usize>) -> String {
    let mut line = String::new();
    let Some((last, others)) = row.split_last() else { return line };
    for (cell, width) in others.iter().zip(widths) {
        line += cell;
        line += &" ".repeat(width - cell.width() + COLUMN_GAP);
    }
    let room = match screen_width {
        Some(width) => width.saturating_sub(line.width()).max(NARROWEST_LAST_COLUMN),
        None => usize::MAX,
    };
    line += &one_line(last, room);
    line.trim_end().to_owned()
}

/// A span of time in its largest unit, such as `4m`.
pub fn span(milliseconds: i64) -> String {
    let seconds = milliseconds.max(0) / 1000;
    match seconds {
        ..MINUTE => format!("{seconds}s"),
        MINUTE..HOUR => format!("{}m", seconds / MINUTE),
        HOUR..TWO_DAYS => format!("{}h", seconds / HOUR),
        TWO_DAYS.. => format!("{}d", seconds / DAY),
    }
}

pub fn time_left(until_ms: i64) -> String {
    close_span(until_ms.saturating_sub(jiff::Timestamp::now().as_millisecond()))
}

/// A span of time in up to two units, such as `1h 30m`. It is rounded up.
pub fn close_span(milliseconds: i64) -> String {
    let seconds = milliseconds.saturating_add(999).max(0) / 1000;
    let (large_unit, small_unit) = match seconds {
        ..MINUTE => return format!("{seconds}s"),
        MINUTE..FIVE_MINUTES => (MINUTE, 1),
        FIVE_MINUTES..TWO_DAYS => (HOUR, MINUTE),
        TWO_DAYS.. => (DAY, HOUR),
    };
    let rounded = (seconds + small_unit - 1) / small_unit * small_unit;
    let rest = rounded % large_unit;
    let parts = [rounded - rest, rest];
    let named: Vec<String> =
        parts.into_iter().filter(|part| *part > 0).map(|part| span(part.saturating_mul(1000))).collect();
    named.join(" ")
}

/// For a noun whose plural ends in `s`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

pub fn age(since_ms: i64) -> String {
    span(jiff::Timestamp::now().as_millisecond().saturating_sub(since_ms))
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The end of an id, which is its random part.
pub fn short_id(id: &str) -> &str {
    let start = id.floor_char_boundary(id.len().saturating_sub(SHORT_ID_BYTES));
    &id[start..]
}

pub fn folder_name(path: &std::path::Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
