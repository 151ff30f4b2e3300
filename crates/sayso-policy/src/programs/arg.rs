//! A word of a command, as far as its value can be told.

use std::path::PathBuf;
use std::sync::Arc;

use super::plain::{Plain, Shape};
use crate::walk::Walk;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Arg {
    /// The value if it is known, else the word as written.
    pub text: String,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Known,
    /// Some whole number.
    Number,
    /// What `wc -l` prints: a number that may have blanks around it, or nothing.
    Count,
    /// One or more paths that a search turned up.
    Found(Arc<Feed>),
    /// Not known, but surely no flag.
    Plain(Plain),
    Unknown {
        /// It may become any number of words.
        splits: bool,
        /// It may start with `-`.
        may_be_flag: bool,
    },
}

/// The paths that `find` and its like print.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Feed {
    /// Absolute.
    pub roots: Vec<PathBuf>,
    /// Where the search ran. The paths mean something else in another folder.
    pub cwd: PathBuf,
    pub walk: Walk,
    /// As after `-print0`. Otherwise there is one path a line.
    pub null_separated: bool,
}

impl Arg {
    pub fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: Value::Known }
    }

    /// Exactly one word, which may be anything.
    pub fn unknown_word(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: Value::Unknown { splits: false, may_be_flag: true } }
    }

    /// Any number of words, which may be anything.
    pub fn unknown_words(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: Value::Unknown { splits: true, may_be_flag: true } }
    }

    pub fn number(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: Value::Number }
    }

    /// What a variable holds when its value cannot be told.
    pub fn unknown_variable(name: &str) -> Self {
        Self::unknown_word(format!("${name}"))
    }

    /// The paths of a search, each passed on whole.
    pub fn found(feed: &Feed) -> Self {
        Self::from_feed(feed.clone())
    }

    /// The paths of a search, split into words on their way.
    pub fn found_and_split(feed: &Feed) -> Self {
        let mut feed = feed.clone();
        feed.walk.splits_names = true;
        Self::from_feed(feed)
    }

    fn from_feed(feed: Feed) -> Self {
        Self { text: "{}".to_owned(), value: Value::Found(Arc::new(feed)) }
    }

    /// Text taken from this word, which is as well known as the word is.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), value: self.value.clone() }
    }

    pub fn is_known(&self) -> bool {
        self.value == Value::Known
    }

    pub fn literal(&self) -> Option<&str> {
        self.is_known().then_some(&self.text)
    }

    /// Whether arithmetic finds nothing to evaluate in it.
    pub fn is_number(&self) -> bool {
        match self.value {
            Value::Number | Value::Count => true,
            Value::Known => self.text.strip_prefix('-').unwrap_or(&self.text).bytes().all(|byte| byte.is_ascii_digit()),
            Value::Plain(ref plain) => plain.shape == Shape::Number && plain.known.is_empty(),
            Value::Found(_) | Value::Unknown { .. } => false,
        }
    }

    pub fn is_found(&self) -> bool {
        matches!(self.value, Value::Found(_))
    }

    pub fn is_unknown_words(&self) -> bool {
        matches!(self.value, Value::Unknown { splits: true, .. })
    }

    /// Whether it may stand for more or fewer words than one.
    pub fn may_split(&self) -> bool {
        self.is_found() || self.is_unknown_words() || self.plain().is_some_and(|plain| plain.splits)
    }

    /// Whether it is unknown, and may be a flag or split into one.
    pub fn may_hide_flag(&self) -> bool {
        matches!(self.value, Value::Unknown { splits, may_be_flag } if splits || may_be_flag)
    }
}
