//! The shape of a request that is laid out for display. Whoever runs the server does the laying out.
//!
//! All text in a view is safe to show: control characters and bidi marks are spelled out.

use sayso_gate::{Diff, Grant, Record, Request, Undone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Lays a request out, for clients that ask for views. It must give the same lines each time.
pub type Layout = fn(&Request, Extent) -> View;

/// Lays out what the gate has stored.
#[derive(Clone, Copy)]
pub struct StoredLayout {
    pub diff: fn(&Diff) -> Vec<Line>,
    pub undone: fn(&Undone) -> Vec<Line>,
    pub record: fn(&Record) -> RecordView,
    pub grant: fn(&Grant) -> GrantView,
}

/// A record in words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordView {
    /// Its command, or its description.
    pub what: String,
    /// Its project and worktree. Paths in `what` start from there.
    pub place: String,
    /// How it ended, or what kind of change it is.
    pub result: String,
    /// The person, the mode or every rule that decided.
    pub decider: String,
}

/// A grant in words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrantView {
    pub rule: String,
    /// Whom it is for.
    pub reach: String,
}

/// An item of a list, with its `view` for a client that asked for views.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Viewed{Item}")]
pub(crate) struct Viewed<Item, Words> {
    #[serde(flatten)]
    item: Item,
    #[serde(skip_serializing_if = "Option::is_none")]
    view: Option<Words>,
}

impl<Item, Words> Viewed<Item, Words> {
    pub fn all(items: Vec<Item>, lay_out: Option<fn(&Item) -> Words>) -> Vec<Self> {
        items.into_iter().map(|item| Self { view: lay_out.map(|lay_out| lay_out(&item)), item }).collect()
    }
}

/// A result, with its lines for a client that asked for views.
#[derive(Serialize)]
pub(crate) struct LaidOut<T> {
    #[serde(flatten)]
    result: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<Line>>,
}

impl<T> LaidOut<T> {
    pub fn new(result: T, lay_out: Option<fn(&T) -> Vec<Line>>) -> Self {
        Self { lines: lay_out.map(|lay_out| lay_out(&result)), result }
    }
}

/// How much of a request a view is to show.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    /// As much as one message can bear. If that is not all, the last line must say so.
    Whole,
    /// A part that is quick to send and to draw, which starts after this many lines of such parts.
    Part { from: usize },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct View {
    /// One line for a list.
    pub summary: String,
    /// Where a far request waits, such as "on box". Show it, in a list too, where no other text can imitate it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// Who of the team is asked, in a sentence or two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    #[serde(default)]
    pub answers: Answers,
    /// The agent and its subagent.
    pub asker: String,
    /// What it wants to do, such as "run a command".
    pub wish: String,
    /// The worktree and its branch, for a list too.
    pub place: String,
    /// The session's, for a list too.
    pub title: Option<String>,
    /// The user's latest.
    pub prompt: Option<String>,
    /// The agent's own reason. Show it as the agent's word, which nothing has checked.
    pub claim: Option<String>,
    /// When its asker gives up, in milliseconds since 1970.
    pub deadline: Option<i64>,
    /// Why it asks, in plain words, the worst first.
    pub reasons: Vec<String>,
    /// The parts of a command that need approval, the worst first.
    pub marks: Vec<Mark>,
    /// What the command stands for, to show after its lines.
    pub behind: Vec<Line>,
    /// Each suggested rule, in words.
    pub grants: Vec<String>,
    /// The command exactly as it is, to start an amendment from. Absent if there can be none, or it is not safe to show.
    pub amendable: Option<String>,
    /// No grant can cover it.
    pub once_only: bool,
    pub lines: Vec<Line>,
    /// There if this is not the end of the request. `sayso/view` gives the part that starts here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<usize>,
}

/// Which answers the person can give, from the most to the fewest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answers {
    #[default]
    Any,
    /// It is another member's: an approval or a rejection, which stores no rule and amends nothing.
    YesOrNo,
    /// It is the person's own, and others must approve it.
    OnlyNo,
}

/// A place to jump to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    /// The start of the marked text.
    pub text: String,
    /// Which of the view's lines it starts in, counted from 0 over all parts.
    pub line: usize,
    /// How many marked spans come before it in that line.
    pub nth: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub kind: LineKind,
    /// In a diff: the line's number before the edit if it is removed, else after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    pub spans: Vec<Span>,
    /// It is more of the line before, which was too long for one piece. Only in parts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Text,
    Command,
    /// A file's name, or the gap between two hunks.
    Heading,
    /// A line of a diff that stays.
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

/// What a piece of a command is, for colouring it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    #[default]
    Plain,
    Program,
    Flag,
    Quoted,
    /// A variable, an assignment or a substitution.
    Expansion,
    Operator,
    /// Signs that stand for whitespace which has changed.
    Whitespace,
}
