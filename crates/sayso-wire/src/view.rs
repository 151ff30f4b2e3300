//! Lays a request out once, for every front-end: the highlighting, the diff and the explanation.
//!
//! All text here is safe to show: control characters and bidi marks are spelled out.

use std::time::Duration;

use sayso_gate::{Block, Call, DisplayBlock, Request, visible};
pub use sayso_policy::TokenKind;
use sayso_policy::{Decision, Verdict, tokens};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

const MAX_REASONS: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct View {
    /// One line for a list.
    pub summary: String,
    /// The agent and its subagent.
    pub asker: String,
    /// What it wants to do, such as "run a command".
    pub wish: String,
    /// Why it asks, in plain words.
    pub reasons: Vec<String>,
    /// No grant can cover it.
    pub once_only: bool,
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub kind: LineKind,
    /// In a diff: the line's number before the edit if it is removed, else after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Text,
    Command,
    /// A file's name, or the gap between two hunks.
    Heading,
    Context,
    Added,
    Removed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub text: String,
    pub kind: TokenKind,
    /// This is the part that needs approval.
    pub marked: bool,
}

impl Line {
    fn plain(kind: LineKind, number: Option<usize>, text: &str) -> Self {
        Self { kind, number, spans: vec![Span { text: shown(text), kind: TokenKind::Plain, marked: false }] }
    }
}

fn shown(text: &str) -> String {
    visible(text).replace('\t', "    ").replace('\n', "<LF>")
}

/// Text as one line of at most `limit` characters. It ends in `…` if it was cut.
pub fn one_line(text: &str, limit: usize) -> String {
    let start = &text[..text.floor_char_boundary(limit * 8)];
    let line = visible(start).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limit.saturating_sub(1)) {
        Some((cut, _)) if line.chars().count() > limit || start.len() < text.len() => format!("{}…", &line[..cut]),
        _ if start.len() < text.len() => line + "…",
        _ => line,
    }
}

/// A request in one line: its command, or its description with the project's folder left out.
pub fn summary(request: &Request) -> String {
    match (request.ask.call.as_ref().and_then(Call::command), &request.ask.call) {
        (Some(command), _) => one_line(command, 200),
        (_, Some(Call::Mcp { name, .. })) => one_line(&name.trim_start_matches("mcp__").replacen("__", ": ", 1), 200),
        _ => {
            let start = &request.ask.description[..request.ask.description.floor_char_boundary(2000)];
            one_line(&within_project(start, &request.project), 200)
        }
    }
}

/// A description without its backticks, and with its paths starting from the project's folder.
pub fn within_project(description: &str, project: &std::path::Path) -> String {
    description.replace(&format!("`{}/", project.display()), "`").replace('`', "")
}

/// The agent, with its subagent if one is asking.
pub fn asker(request: &Request) -> String {
    let origin = &request.origin;
    let name = origin.task.as_ref().or(origin.agent_id.as_ref());
    let subagent =
        [origin.subagent_type.as_ref(), name].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(": ");
    let agent = &request.session.key.agent;
    one_line(&if subagent.is_empty() { agent.clone() } else { format!("{agent} › {subagent}") }, 80)
}

impl View {
    pub fn of(request: &Request) -> Self {
        let Request { ask, decision, .. } = request;
        let mut lines = Vec::new();
        match &ask.call {
            Some(Call::Mcp { name, arguments, .. } | Call::Tool { name, arguments }) => {
                lines.push(Line::plain(LineKind::Heading, None, name));
                lines.extend(text_lines(&format!("{arguments:#}")));
            }
            Some(Call::Shell { .. }) if !ask.display.is_empty() => {}
            Some(Call::Edit { paths }) if paths.len() == 1 && !ask.display.is_empty() => {}
            _ => lines.extend(text_lines(&ask.description)),
        }
        lines.extend(block_lines(&ask.display, Some(decision)));
        Self {
            summary: summary(request),
            asker: asker(request),
            wish: wish(&ask.action),
            reasons: reasons(decision, &request.project),
            once_only: decision.once_only(),
            lines,
        }
    }
}

fn wish(action: &str) -> String {
    match action {
        "run command" | "edit file" | "read file" | "use tool" => action.replace(' ', " a "),
        "edit file outside of working directory" => "edit a file outside its folder".to_owned(),
        _ => one_line(&action.replacen("mcp:", "call ", 1), 80),
    }
}

fn text_lines(text: &str) -> impl Iterator<Item = Line> {
    text.split('\n').map(|line| Line::plain(LineKind::Text, None, line))
}

fn reasons(decision: &Decision, project: &std::path::Path) -> Vec<String> {
    let mut reasons: Vec<String> = Vec::new();
    let asking = decision.parts.iter().filter(|part| part.verdict != Verdict::Allow);
    for part in asking.clone() {
        let rule = part.rule.as_ref().map(|rule| format!(" [{rule}]")).unwrap_or_default();
        let effect = part.effect.replace(&format!(" {}/", project.display()), " ");
        let reason = one_line(&format!("It {effect}: {}{rule}", part.reason), 400);
        if reasons.len() == MAX_REASONS {
            reasons.push(format!("And more: {} parts need approval in all", asking.count()));
            break;
        }
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    if !asking_part_explains(decision) {
        let mut letters = decision.reason.chars();
        reasons.insert(
            0,
            one_line(&letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>(), 400),
        );
    }
    reasons
}

fn asking_part_explains(decision: &Decision) -> bool {
    decision.parts.iter().any(|part| (part.verdict, part.basis) == (decision.verdict, decision.basis))
}

/// Display blocks as lines. With a decision, the parts of a command that need approval are marked.
pub fn block_lines(blocks: &[DisplayBlock], decision: Option<&Decision>) -> Vec<Line> {
    let (mut lines, mut last_path) = (Vec::new(), None);
    for block in blocks {
        match block {
            DisplayBlock::Known(Block::Shell { command, .. }) => lines.extend(command_lines(command, decision)),
            DisplayBlock::Known(Block::Diff { path, old_text, new_text, old_start, new_start, .. }) => {
                let heading = if last_path.replace(path) == Some(path) { "⋯" } else { path };
                lines.push(Line::plain(LineKind::Heading, None, heading));
                lines.extend(diff_lines(old_text, new_text, *old_start, *new_start));
            }
            DisplayBlock::Known(Block::Todo { items }) => lines.extend(items.iter().map(|item| {
                let mark = ["[ ]", "[>]", "[x]"][item.status as usize];
                Line::plain(LineKind::Text, None, &format!("{mark} {}", item.title))
            })),
            DisplayBlock::Known(Block::Brief { text }) => lines.extend(text_lines(text)),
            DisplayBlock::Known(Block::BackgroundTask { task_id, kind, status, description }) => {
                lines.extend(text_lines(&format!("{kind} {task_id} ({status}): {description}")));
            }
            DisplayBlock::Other(other) => lines.extend(text_lines(&format!("{other:#}"))),
        }
    }
    lines
}

fn command_lines(command: &str, decision: Option<&Decision>) -> Vec<Line> {
    let mut kinds = vec![TokenKind::Plain; command.chars().count()];
    for token in tokens(command) {
        kinds.get_mut(token.characters).unwrap_or_default().fill(token.kind);
    }
    let mut marks = vec![false; command.len()];
    let asking = decision.iter().flat_map(|decision| &decision.parts).filter(|part| part.verdict != Verdict::Allow);
    for source in asking.map(|part| &part.source).filter(|source| !source.is_empty()).take(100) {
        let inside_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        for (at, _) in command.match_indices(source) {
            if !inside_word(command[..at].chars().next_back())
                && !inside_word(command[at + source.len()..].chars().next())
            {
                marks[at..at + source.len()].fill(true);
            }
        }
    }
    let empty = || Line { kind: LineKind::Command, number: None, spans: Vec::new() };
    let (mut lines, mut line) = (Vec::new(), empty());
    for ((at, c), kind) in command.char_indices().zip(kinds) {
        match line.spans.last_mut() {
            _ if c == '\n' => lines.push(std::mem::replace(&mut line, empty())),
            Some(span) if (span.kind, span.marked) == (kind, marks[at]) => span.text.push(c),
            _ => line.spans.push(Span { text: c.into(), kind, marked: marks[at] }),
        }
    }
    lines.push(line);
    lines.iter_mut().flat_map(|line| &mut line.spans).for_each(|span| span.text = shown(&span.text));
    lines
}

fn diff_lines(old: &str, new: &str, old_start: usize, new_start: usize) -> Vec<Line> {
    let [old, new] = [old, new].map(|text| text.split('\n').filter(|_| !text.is_empty()).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&old, &new);
    let line = |change: similar::Change<&str>| {
        let after = change.new_index().map(|index| index.saturating_add(new_start));
        match change.tag() {
            ChangeTag::Equal => Line::plain(LineKind::Context, after, change.value()),
            ChangeTag::Insert => Line::plain(LineKind::Added, after, change.value()),
            ChangeTag::Delete => Line::plain(
                LineKind::Removed,
                change.old_index().map(|index| index.saturating_add(old_start)),
                change.value(),
            ),
        }
    };
    diff.iter_all_changes().map(line).collect()
}
