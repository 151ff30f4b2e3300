//! Lifts `$(cat <<'END' … END)` out of a command. Agents write commit messages so, and the parser cannot read it.

const OPENING: &str = "$(cat";
const PLACEHOLDER: &str = "__sayso_text_";
const MAX_TEXTS: usize = 64;

#[derive(Default)]
pub(super) struct Lifted {
    /// The command with a variable in the place of each.
    pub command: String,
    pub texts: Vec<Substitution>,
}

pub(super) struct Substitution {
    /// From its `$(` to its `)`.
    pub written: String,
    /// What it yields.
    pub text: String,
}

impl Lifted {
    /// `None` if there is nothing to lift, or one of them is not plain.
    pub fn from(command: &str) -> Option<Self> {
        if !command.contains("<<") || command.contains(PLACEHOLDER) {
            return None;
        }
        let mut lifted = Self::default();
        let mut rest = command;
        let mut next_start = Some(find_cat_of_heredoc(command)?);
        while let Some(start) = next_start {
            if lifted.texts.len() == MAX_TEXTS {
                return None;
            }
            let (before, candidate) = rest.split_at(start);
            let substitution = Substitution::at_start_of(candidate)?;
            lifted.command += before;
            lifted.command += &placeholder(lifted.texts.len());
            rest = &candidate[substitution.written.len()..];
            lifted.texts.push(substitution);
            next_start = find_cat_of_heredoc(rest);
        }
        lifted.command += rest;
        Some(lifted)
    }

    /// Which of the texts this variable stands for, if any.
    pub fn index_of(&self, variable: &str) -> Option<usize> {
        let index = variable.strip_prefix(PLACEHOLDER)?.parse().ok()?;
        (index < self.texts.len()).then_some(index)
    }

    pub fn text(&self, index: usize) -> &str {
        &self.texts[index].text
    }

    /// For each character of the lifted command, and for its end: the byte of the written command that it stands at.
    pub fn written_offsets(&self, command: &str) -> Vec<usize> {
        let mut offsets = Vec::with_capacity(command.len() + 1);
        let mut rest = command;
        let mut start = 0;
        for (index, Substitution { written, .. }) in self.texts.iter().enumerate() {
            let placeholder = placeholder(index);
            let Some((before, after)) = rest.split_once(&placeholder) else { break };
            offsets.extend(before.char_indices().map(|(at, _)| start + at));
            start += before.len();
            offsets.extend(std::iter::repeat_n(start, placeholder.len()));
            start += written.len();
            rest = after;
        }
        offsets.extend(rest.char_indices().map(|(at, _)| start + at));
        offsets.push(start + rest.len());
        offsets
    }

    /// A piece of the lifted command, as it was written.
    pub fn restore(&self, piece: &str) -> String {
        let mut restored = piece.to_owned();
        for (index, Substitution { written, .. }) in self.texts.iter().enumerate() {
            restored = restored.replace(&placeholder(index), written);
        }
        restored
    }
}

fn placeholder(index: usize) -> String {
    format!("${{{PLACEHOLDER}{index}}}")
}

/// Where the next `$(cat <<` starts. Other uses of `cat` stay as they are.
fn find_cat_of_heredoc(text: &str) -> Option<usize> {
    let mut starts = text.match_indices(OPENING).map(|(at, _)| at);
    starts.find(|at| starts_with_heredoc(&text[at + OPENING.len()..]))
}

fn starts_with_heredoc(text: &str) -> bool {
    let redirect = text.trim_start_matches(' ');
    redirect.starts_with("<<") && !redirect.starts_with("<<<")
}

impl Substitution {
    fn at_start_of(from: &str) -> Option<Self> {
        let (head, body) = from.strip_prefix(OPENING)?.split_once('\n')?;
        let tag = head.trim_matches(' ').strip_prefix("<<")?.trim_start_matches(' ');
        let inside_quotes = ['\'', '"'].into_iter().find_map(|quote| tag.strip_prefix(quote)?.strip_suffix(quote));
        let end = inside_quotes.unwrap_or(tag);
        if end.is_empty() || !end.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return None;
        }
        // Inside a substitution bash also ends the text at a line that merely starts with the word.
        let end_at = if body.starts_with(end) { 0 } else { body.find(&format!("\n{end}"))? + 1 };
        let text = &body[..end_at];
        let is_expanded = inside_quotes.is_none() && text.contains(['$', '`', '\\']);
        if is_expanded {
            return None;
        }
        let after_end = body[end_at + end.len()..].strip_prefix('\n')?;
        let after_bracket = after_end.trim_start_matches([' ', '\t', '\n']).strip_prefix(')')?;
        let written = &from[..from.len() - after_bracket.len()];
        Some(Self { written: written.to_owned(), text: text.trim_end_matches('\n').to_owned() })
    }
}
