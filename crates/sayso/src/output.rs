//! Writing to a terminal. Whatever came from an agent is made visible first.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use sayso_common::visible;
use unicode_width::UnicodeWidthStr;

/// Prints a line, with control characters made visible. A closed pipe is an error that `main` ends quietly on.
macro_rules! say {
    ($($format:tt)*) => { $crate::output::print_line(&sayso_common::visible(&format!($($format)*)))? };
}
pub(crate) use say;

pub fn print_line(line: &str) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{line}")
}

/// One line of JSON. Characters that could steer a terminal are escaped, which leaves the value the same.
pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?;
    if json.is_ascii() && !json.contains('\u{7f}') {
        return Ok(json);
    }
    let escaped = |c: char| match sayso_common::is_hidden(c) {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => c.to_string(),
    };
    Ok(json.chars().map(escaped).collect())
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print_line(&json_line(value)?)?)
}

pub fn warn(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "sayso: {}", visible(&message.to_string()));
}

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Prints rows under their headings. On a terminal the last column is cut to fit, with `…`.
pub fn print_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> std::io::Result<()> {
    let cell = |text: String| sayso_common::one_line(&text, 2000);
    let rows: Vec<[String; N]> =
        std::iter::once(headings.map(str::to_owned)).chain(rows).map(|row| row.map(cell)).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let screen = std::io::stdout().is_terminal().then(|| crossterm::terminal::size().ok()).flatten();
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    for row in &rows {
        let Some((last, others)) = row.split_last() else { continue };
        let start: String = others
            .iter()
            .zip(widths)
            .map(|(text, width)| format!("{text}{:1$}", "", width - text.width() + 2))
            .collect();
        let room =
            screen.map_or(usize::MAX / 16, |(columns, _)| usize::from(columns).saturating_sub(start.width()).max(30));
        writeln!(out, "{}", (start + &sayso_common::one_line(last, room)).trim_end())?;
    }
    out.flush()
}

/// A span of time in its largest unit, such as `4m`.
pub fn span(milliseconds: i64) -> String {
    match milliseconds.max(0) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn age(since_ms: i64) -> String {
    span(jiff::Timestamp::now().as_millisecond() - since_ms)
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The end of an id, which is its random part.
pub fn short_id(id: &str) -> &str {
    &id[id.floor_char_boundary(id.len().saturating_sub(8))..]
}

pub fn folder_name(path: &std::path::Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
