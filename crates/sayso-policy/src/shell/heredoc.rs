//! Lifts `$(cat <<'END' … END)` out of a command. Agents write commit messages so, and the parser cannot read it.

const PLACEHOLDER: &str = "__sayso_text_";

#[derive(Default)]
pub(super) struct Lifted {
    /// The command with a variable in the place of each.
    pub command: String,
    /// Each one as written, and the text that it yields.
    pub texts: Vec<(String, String)>,
}

impl Lifted {
    pub fn from(command: &str) -> Option<Self> {
        if !command.contains("<<") || command.contains(PLACEHOLDER) {
            return None;
        }
        let (mut lifted, mut rest) = (Self::default(), command);
        while let Some(start) = rest.find("$(cat") {
            let (before, candidate) = rest.split_at(start);
            let (text, after) = split(candidate).filter(|_| lifted.texts.len() < 64)?;
            lifted.command += &format!("{before}${{{PLACEHOLDER}{}}}", lifted.texts.len());
            lifted.texts.push((candidate[..candidate.len() - after.len()].to_owned(), text.to_owned()));
            rest = after;
            // Other uses of `cat` stay as they are.
            let skip =
                rest.match_indices("$(cat").find(|(at, _)| rest[at + 5..].trim_start_matches(' ').starts_with("<<"));
            let (plain, next) = rest.split_at(skip.map_or(rest.len(), |(at, _)| at));
            lifted.command += plain;
            rest = next;
        }
        (!lifted.texts.is_empty()).then_some(lifted)
    }

    pub fn index_of(variable: &str) -> Option<usize> {
        variable.strip_prefix(PLACEHOLDER)?.parse().ok()
    }

    /// A piece of the lifted command, as it was written.
    pub fn restore(&self, piece: &str) -> String {
        let restore = |piece: String, (n, (written, _)): (usize, &(String, String))| {
            piece.replace(&format!("${{{PLACEHOLDER}{n}}}"), written)
        };
        self.texts.iter().enumerate().fold(piece.to_owned(), restore)
    }
}

/// The text of the substitution at the start of `from`, and what follows it.
fn split(from: &str) -> Option<(&str, &str)> {
    let (head, body) = from.strip_prefix("$(cat")?.split_once('\n')?;
    let written = head.trim_matches(' ').strip_prefix("<<")?.trim_start_matches(' ');
    let unquoted = ['\'', '"'].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    let end = unquoted.unwrap_or(written);
    if end.is_empty() || !end.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    // Inside a substitution bash also ends the text at a line that merely starts with the word.
    let at = if body.starts_with(end) { 0 } else { body.find(&format!("\n{end}"))? + 1 };
    let after = body[at + end.len()..].strip_prefix('\n')?.trim_start_matches([' ', '\t', '\n']).strip_prefix(')')?;
    let text = &body[..at];
    (unquoted.is_some() || !text.contains(['$', '`', '\\'])).then(|| (text.trim_end_matches('\n'), after))
}
