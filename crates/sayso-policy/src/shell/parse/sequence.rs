//! Sequences in braces: `{1..3}`, `{01..10..3}` and `{a..e}`. The parser would drop their zeros.

use crate::shell::dialect::Dialect;

/// The word with each sequence spelled out as a list. `None` if one is not followed, or has more than `limit` items.
pub(super) fn spelled_out(raw: &str, dialect: Dialect, limit: usize) -> Option<String> {
    let mut spelled = String::new();
    let mut rest = raw;
    while let Some((before, after)) = rest.split_once('{') {
        spelled += before;
        let closed = after.split_once('}').filter(|(inner, _)| inner.contains("..") && !inner.contains(['{', ',']));
        let Some((inner, after_close)) = closed.filter(|_| !ends_in_quotes(&spelled)) else {
            spelled.push('{');
            rest = after;
            continue;
        };
        match &items(inner, dialect, limit)?[..] {
            [only] => spelled += only,
            several => spelled += &format!("{{{}}}", several.join(",")),
        }
        rest = after_close;
    }
    Some(spelled + rest)
}

/// The text has no backslash.
fn ends_in_quotes(text: &str) -> bool {
    let mut open = None;
    for quote in text.chars().filter(|c| matches!(c, '\'' | '"')) {
        if open.is_none() {
            open = Some(quote);
        } else if open == Some(quote) {
            open = None;
        }
    }
    open.is_some()
}

fn items(inner: &str, dialect: Dialect, limit: usize) -> Option<Vec<String>> {
    let (first, rest) = inner.split_once("..")?;
    let (last, written_step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step: i32 = written_step.parse().ok()?;
    // zsh turns the order round for a negative step, pads to a step's zeros, and has neither `+` nor steps of letters.
    let has_stepped_letters = first.starts_with(char::is_alphabetic) && rest.contains("..");
    let differs_in_zsh = written_step.starts_with(['-', '0']) || inner.contains('+') || has_stepped_letters;
    if differs_in_zsh && dialect.may_be_zsh() {
        return None;
    }
    let step = usize::try_from(step.unsigned_abs()).ok()?.max(1);

    if let (&[from], &[to]) = (first.as_bytes(), last.as_bytes())
        && from.is_ascii_alphabetic()
    {
        // Between `Z` and `a` lie a backslash and a backtick.
        if !to.is_ascii_alphabetic() || from.is_ascii_lowercase() != to.is_ascii_lowercase() {
            return None;
        }
        let codes = counted(from.into(), to.into(), step, limit)?;
        return codes.into_iter().map(|code| Some(char::from(u8::try_from(code).ok()?).to_string())).collect();
    }
    let width = if is_padded(first) || is_padded(last) { first.len().max(last.len()) } else { 0 };
    // zsh pads to the width of the end that has the zeros.
    let has_width = |end: &str| is_padded(end) && end.len() == width;
    let is_same_width = width == 0 || has_width(first) || (has_width(last) && !is_padded(first));
    if !is_same_width && dialect.may_be_zsh() {
        return None;
    }
    let numbers = counted(first.parse().ok()?, last.parse().ok()?, step, limit)?;
    Some(numbers.into_iter().map(|number| format!("{number:0width$}")).collect())
}

fn is_padded(number: &str) -> bool {
    let digits = number.trim_start_matches('-');
    digits.len() > 1 && digits.starts_with('0')
}

fn counted(from: i32, to: i32, step: usize, limit: usize) -> Option<Vec<i32>> {
    let numbers: Vec<i32> = if from <= to {
        (from..=to).step_by(step).take(limit + 1).collect()
    } else {
        (to..=from).rev().step_by(step).take(limit + 1).collect()
    };
    (numbers.len() <= limit).then_some(numbers)
}
