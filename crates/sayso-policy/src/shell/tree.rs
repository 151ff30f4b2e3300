//! Our own small tree of a bash command.

use std::ops::Range;
use std::rc::Rc;

/// Where a node stands in the call's command, in bytes. One in a nested text has none.
pub(super) type Placement = Option<Range<usize>>;

pub(super) enum Node {
    Simple(Simple),
    Sequence(Vec<Node>),
    /// Commands joined by `&&` and `||`.
    Chain {
        first: Box<Node>,
        rest: Vec<Link>,
    },
    Not(Box<Node>),
    Pipe(Vec<Node>),
    Subshell(Box<Node>),
    If(Vec<Branch>),
    /// Any of these may run, in order.
    Cases(Vec<Node>),
    /// One command, as two shells read it.
    Either(Box<Node>, Box<Node>),
    /// `((…))`.
    Arithmetic {
        expression: Vec<Piece>,
        source: Rc<str>,
        range: Placement,
    },
    /// Also `until`.
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    For(ForLoop),
    Function {
        name: String,
        body: Rc<Node>,
    },
    /// A compound command with redirects. `source` is those redirects as written.
    Redirected {
        inner: Box<Node>,
        redirects: Vec<Redirect>,
        source: Rc<str>,
        range: Placement,
    },
    /// Words that are only expanded, as in `[[ … ]]`.
    Words {
        words: Vec<Word>,
        range: Placement,
    },
    /// Something that is not followed, and why.
    Opaque(&'static str),
}

/// A later command of a chain.
pub(super) enum Link {
    /// Runs if the one before succeeded.
    And(Node),
    /// Runs if the one before failed.
    Or(Node),
}

pub(super) struct Branch {
    /// Empty for an `else`.
    pub condition: Node,
    pub body: Node,
}

pub(super) struct ForLoop {
    pub variable: String,
    pub words: Vec<Word>,
    /// Of its words.
    pub range: Placement,
    pub body: Box<Node>,
}

#[derive(Default)]
pub(super) struct Simple {
    /// The command as written.
    pub source: Rc<str>,
    pub range: Placement,
    /// Those that stand before the first word.
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

pub(super) struct Assignment {
    pub name: String,
    pub value: Word,
}

pub(super) enum Redirect {
    Read(Word),
    /// It empties the file first.
    Write(Word),
    /// It keeps what the file holds, as `>>` and `<>` do.
    Append(Word),
    /// A heredoc or here-string.
    Text(Word),
}

pub(super) struct Word {
    /// As written.
    pub raw: String,
    pub pieces: Vec<Piece>,
}

pub(super) enum Piece {
    Text {
        text: String,
        quoting: Quoting,
    },
    Variable {
        name: String,
        quoting: Quoting,
    },
    /// `$(…)` or backticks.
    Substitution {
        node: Node,
        quoting: Quoting,
    },
    /// Some value that is worked out from these.
    Derived {
        from: Vec<Piece>,
        quoting: Quoting,
    },
    /// Some number, such as `$?`.
    Number,
    /// The number that this expression gives.
    Arithmetic(Vec<Piece>),
    /// Words that cannot be told, and why. Unlike `Opaque`, working them out runs nothing.
    Untold(&'static str),
    /// `<(…)` or `>(…)`.
    Process(Node),
    /// Something that is not followed, and why.
    Opaque(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    /// Its value is taken as it is.
    Quoted,
    /// Its value may be split into words and globbed.
    Bare,
}

impl Node {
    pub fn range(&self) -> Placement {
        match self {
            Self::Simple(Simple { range, .. })
            | Self::For(ForLoop { range, .. })
            | Self::Arithmetic { range, .. }
            | Self::Redirected { range, .. }
            | Self::Words { range, .. } => range.clone(),
            _ => None,
        }
    }

    /// The pieces of the words that this node itself splits and globs.
    pub fn own_pieces(&self) -> impl Iterator<Item = &Piece> {
        let (words, redirects): (&[Word], &[Redirect]) = match self {
            Self::Simple(simple) => (&simple.words, &simple.redirects),
            Self::For(for_loop) => (&for_loop.words, &[]),
            Self::Redirected { redirects, .. } => (&[], redirects),
            _ => (&[], &[]),
        };
        let targets = redirects.iter().filter_map(|redirect| match redirect {
            Redirect::Read(word) | Redirect::Write(word) | Redirect::Append(word) => Some(word),
            Redirect::Text(_) => None,
        });
        words.iter().chain(targets).flat_map(|word| &word.pieces)
    }
}

impl Word {
    pub fn opaque(raw: &str, why: &'static str) -> Self {
        Self { raw: raw.to_owned(), pieces: vec![Piece::Opaque(why)] }
    }
}

impl Piece {
    pub fn quoted(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), quoting: Quoting::Quoted }
    }

    /// Some value that takes no variable or command to work out.
    pub fn unknown(quoting: Quoting) -> Self {
        Self::Derived { from: Vec::new(), quoting }
    }

    /// Whether it is `$@`, which is many words even in quotes.
    pub fn is_all_parameters(&self) -> bool {
        matches!(self, Self::Variable { name, .. } if name == "@")
    }
}
