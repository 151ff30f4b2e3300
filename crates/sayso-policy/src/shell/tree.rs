//! Our own small tree of a bash command.

use std::rc::Rc;

pub(super) enum Node {
    Simple(Simple),
    Sequence(Vec<Node>),
    /// Each later command runs if the one before succeeded (`true`) or failed (`false`).
    Chain(Box<Node>, Vec<(bool, Node)>),
    Not(Box<Node>),
    Pipe(Vec<Node>),
    Subshell(Box<Node>),
    /// Conditions with their bodies. An `else` has an empty condition.
    If(Vec<(Node, Node)>),
    /// Any of these may run, in order.
    Cases(Vec<Node>),
    While(Box<Node>, Box<Node>),
    For(String, Vec<Word>, Box<Node>),
    Function(String, Rc<Node>),
    Redirected(Box<Node>, Vec<Redirect>, Rc<str>),
    /// Words that are only expanded, as in `[[ … ]]`.
    Words(Vec<Word>),
    Opaque(&'static str),
}

#[derive(Default)]
pub(super) struct Simple {
    pub source: Rc<str>,
    pub assignments: Vec<(String, Word)>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

pub(super) enum Redirect {
    Read(Word),
    Write(Word),
    /// A heredoc or here-string.
    Text(Word),
}

pub(super) struct Word {
    pub raw: String,
    pub pieces: Vec<Piece>,
}

pub(super) enum Piece {
    Text {
        text: String,
        quoted: bool,
    },
    Variable {
        name: String,
        quoted: bool,
    },
    Substitution {
        node: Node,
        quoted: bool,
    },
    /// Some value that is worked out from these.
    Derived {
        from: Vec<Piece>,
        quoted: bool,
    },
    Number,
    /// `<(…)` or `>(…)`.
    Process(Node),
    Opaque(&'static str),
}
