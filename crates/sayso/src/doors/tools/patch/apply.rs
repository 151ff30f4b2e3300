//! Finds where a patch's chunks go, as Codex does.

use super::parse::{Chunk, Line};

/// After this many comparisons of lines the search ends, and the chunks are shown with no place.
const MAX_COMPARISONS: usize = 20_000_000;

/// Each is tried over the whole file before the next.
const LIKENESSES: [fn(&str, &str) -> bool; 4] = [
    |one, other| one == other,
    |one, other| one.trim_end() == other.trim_end(),
    |one, other| one.trim() == other.trim(),
    |one, other| one.trim().chars().map(plain).eq(other.trim().chars().map(plain)),
];

/// A file before and after, both with plain line ends.
pub(super) struct Texts {
    pub old: String,
    pub new: String,
}

struct Search<'a> {
    lines: Vec<&'a str>,
    comparisons: usize,
}

/// `None` if some chunk has no place in the text.
pub(super) fn applied(text: &str, chunks: &[Chunk<'_>]) -> Option<Texts> {
    let text = text.replace("\r\n", "\n");
    let mut search = Search { lines: text.split_terminator(['\n', '\r']).collect(), comparisons: 0 };
    let mut new: Vec<&str> = Vec::new();
    let mut appended: Vec<&str> = Vec::new();
    // Lines before `copied` are dealt with, and the search goes on from `from`.
    let mut copied = 0;
    let mut from = 0;
    for chunk in chunks {
        if let Some(anchor) = chunk.anchor {
            from = search.find(&[anchor], from)? + 1;
        }
        let (start, lines) = match search.place(chunk, from)? {
            Place::At { start, lines } => (start, lines),
            Place::End => {
                appended.extend(chunk.lines.iter().filter_map(added));
                continue;
            }
        };
        new.extend(&search.lines[copied..start]);
        copied = start;
        for line in lines {
            match line {
                // A line that was matched loosely stays as the file has it.
                Line::Kept(_) => new.push(search.lines[copied]),
                Line::Added(text) => new.push(text),
                Line::Removed(_) => {}
            }
            copied += usize::from(line.old().is_some());
        }
        from = copied;
    }
    new.extend(&search.lines[copied..]);
    new.extend(appended);
    Some(Texts { old: joined(&search.lines), new: joined(&new) })
}

fn added<'a>(line: &Line<'a>) -> Option<&'a str> {
    match line {
        Line::Added(text) => Some(text),
        Line::Kept(_) | Line::Removed(_) => None,
    }
}

fn joined(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| [*line, "\n"]).collect()
}

enum Place<'chunk, 'text> {
    /// `lines` are those of the chunk that count.
    At { start: usize, lines: &'chunk [Line<'text>] },
    /// A chunk that only adds goes to the end of the file, whatever its anchor.
    End,
}

impl Search<'_> {
    fn place<'chunk, 'text>(&mut self, chunk: &'chunk Chunk<'text>, from: usize) -> Option<Place<'chunk, 'text>> {
        if chunk.lines.iter().all(|line| line.old().is_none()) {
            return Some(Place::End);
        }
        // A blank line at a chunk's end may only be spacing.
        let without_blank = match chunk.lines.split_last() {
            Some((Line::Kept(""), rest)) => Some(rest),
            _ => None,
        };
        for lines in [Some(chunk.lines.as_slice()), without_blank].into_iter().flatten() {
            let old: Vec<&str> = lines.iter().filter_map(|line| line.old()).collect();
            let from = if chunk.is_at_end { self.lines.len().saturating_sub(old.len()).max(from) } else { from };
            if let Some(start) = self.find(&old, from) {
                return Some(Place::At { start, lines });
            }
        }
        None
    }

    fn find(&mut self, wanted: &[&str], from: usize) -> Option<usize> {
        let last_start = self.lines.len().checked_sub(wanted.len())?;
        for is_like in LIKENESSES {
            for start in from..=last_start {
                let alike =
                    self.lines[start..].iter().zip(wanted).take_while(|(line, wanted)| is_like(line, wanted)).count();
                if alike == wanted.len() {
                    return Some(start);
                }
                self.comparisons += alike + 1;
                if self.comparisons > MAX_COMPARISONS {
                    return None;
                }
            }
        }
        None
    }
}

/// The ASCII that a model may have written for a typographic dash, quote or space.
fn plain(c: char) -> char {
    match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    }
}
