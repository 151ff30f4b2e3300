//! A word of a command, as far as its value can be told.

use std::sync::Arc;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Arg {
    /// The value if it is known, else the word as written.
    pub text: String,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Known,
    /// One or more paths that a search turned up.
    Found(Arc<Feed>),
    Unknown {
        splits: bool,
        may_be_flag: bool,
    },
}

/// The paths that `find` and its like print.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Feed {
    /// Absolute.
    pub roots: Vec<std::path::PathBuf>,
    /// Where the search ran. The paths mean something else in another folder.
    pub cwd: std::path::PathBuf,
    pub walk: crate::walk::Walk,
    pub null_separated: bool,
}

impl Arg {
    pub fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: Value::Known }
    }

    pub fn unknown(text: impl Into<String>, splits: bool) -> Self {
        Self { text: text.into(), value: Value::Unknown { splits, may_be_flag: true } }
    }

    pub fn found(feed: &Feed, splits_names: bool) -> Self {
        let mut feed = feed.clone();
        feed.walk.splits_names |= splits_names;
        Self { text: "{}".to_owned(), value: Value::Found(Arc::new(feed)) }
    }

    pub fn is_known(&self) -> bool {
        self.value == Value::Known
    }

    pub fn literal(&self) -> Option<&str> {
        self.is_known().then_some(&self.text)
    }

    pub fn may_split(&self) -> bool {
        matches!(self.value, Value::Found(_) | Value::Unknown { splits: true, .. })
    }
}
