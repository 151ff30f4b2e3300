//! Keeps text from agents from steering a terminal or reordering a line.

use std::borrow::Cow;

use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory};
use icu_properties::{CodePointMapData, CodePointSetData};

/// These choose between a symbol's plain and coloured form, and follow most emoji.
const EMOJI_SELECTORS: [char; 2] = ['\u{fe0e}', '\u{fe0f}'];
/// Enough for any character with the spaces around it, so that a long text is not read to its end.
const BYTES_READ_PER_CHARACTER: usize = 8;

/// Whether a character acts on the screen, or hides, instead of showing.
pub fn is_hidden(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control() && c != '\n' && c != '\t';
    }
    if EMOJI_SELECTORS.contains(&c) {
        return false;
    }
    let acts = matches!(
        CodePointMapData::<GeneralCategory>::new().get(c),
        GeneralCategory::Control
            | GeneralCategory::Format
            | GeneralCategory::LineSeparator
            | GeneralCategory::ParagraphSeparator
    );
    acts || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
}

/// Spells out control characters, bidi marks and invisible ones, as in `<U+202E>`. Newlines and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            '\u{1b}' => shown.push_str("<ESC>"),
            '\r' => shown.push_str("<CR>"),
            c if is_hidden(c) => shown.push_str(&format!("<U+{:04X}>", u32::from(c))),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// Text as one visible line of at most `limit` characters. It ends in `…` if it was cut.
pub fn one_line(text: &str, limit: usize) -> String {
    let start = &text[..text.floor_char_boundary(limit.saturating_mul(BYTES_READ_PER_CHARACTER))];
    let line = visible(start).split_whitespace().collect::<Vec<_>>().join(" ");
    let is_whole = start.len() == text.len() && line.chars().count() <= limit;
    if is_whole {
        return line;
    }
    let kept: String = line.chars().take(limit.saturating_sub(1)).collect();
    kept + "…"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_shown_cannot_steer_the_screen() {
        assert_eq!(visible("ls\r\u{1b}[2K\u{202e}x\u{200b}\n"), "ls<CR><ESC>[2K<U+202E>x<U+200B>\n");
        assert_eq!(visible("\u{9b}\u{2028}\u{3164}\u{e0041}"), "<U+009B><U+2028><U+3164><U+E0041>");
    }

    #[test]
    fn letters_and_emoji_stay_as_they_are() {
        assert_eq!(visible("é 日本 ⚠\u{fe0f}\t"), "é 日本 ⚠\u{fe0f}\t");
    }

    #[test]
    fn a_line_that_is_cut_says_so() {
        assert_eq!(one_line("a  b\nc", 5), "a b c");
        assert_eq!(one_line("a  b\ncd", 5), "a b …");
    }
}
