//! What becomes of one entry of another agent's settings.

use sayso_policy::{Rule, Verdict};
use serde::Serialize;
use serde_json::Value;

use crate::commands::shared::policy_file::NewRule;
use crate::doors::agents::GLOSSARY;

pub(super) const FOR_EVERY_TOOL: &str = "it now holds for every tool that does this";

pub(super) struct Imported {
    pub original: String,
    /// Where it stands in its file, if that is known.
    pub line: Option<usize>,
    /// `None` if it is dropped.
    pub rule: Option<NewRule>,
    /// `None` if it means here what it meant there.
    pub change: Option<Change>,
}

pub(super) struct Change {
    pub how: How,
    pub why: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum How {
    /// It matches fewer calls here.
    Narrowed,
    /// It matches more calls here.
    Widened,
    /// No rule stands for it here.
    Dropped,
}

/// An entry in our notation, not yet checked.
pub(super) struct Translation {
    pub rule: String,
    change: Option<Change>,
}

/// An error says why the entry is dropped.
pub(super) type Translated = Result<Translation, String>;

impl Translation {
    pub fn same(rule: String) -> Self {
        Self { rule, change: None }
    }

    pub fn narrowed(rule: String, why: &str) -> Self {
        Self { rule, change: Some(Change { how: How::Narrowed, why: why.to_owned() }) }
    }

    pub fn widened(rule: String, why: &str) -> Self {
        Self { rule, change: Some(Change { how: How::Widened, why: why.to_owned() }) }
    }

    /// A `Bash` rule that reads there as it does here.
    pub fn of_command(rule: String, verdict: Verdict) -> Self {
        if Rule::parse(&rule, verdict, &GLOSSARY).is_ok_and(|parsed| parsed.leaves_out_riskier_forms()) {
            let why = "the wildcard does not cover riskier forms, such as forcing, deleting or inline code";
            return Self::narrowed(rule, why);
        }
        Self::same(rule)
    }

    /// A rule that our policy would refuse, or never match, is dropped.
    fn checked(self, verdict: Verdict) -> Translated {
        let parsed = Rule::parse(&self.rule, verdict, &GLOSSARY).map_err(|error| error.to_string())?;
        match parsed.never_matches() {
            Some(why) => Err(why.to_owned()),
            None => Ok(self),
        }
    }
}

impl Imported {
    pub fn new(original: &str, verdict: Verdict, translated: Translated) -> Self {
        match translated.and_then(|translation| translation.checked(verdict)) {
            Ok(Translation { rule, change }) => {
                Self { original: original.to_owned(), line: None, rule: Some(NewRule::new(verdict, rule)), change }
            }
            Err(why) => Self::dropped(original, why),
        }
    }

    /// The same, with the reason that the model is given.
    pub fn with_reason(mut self, reason: Option<&str>) -> Self {
        if let Some(rule) = &mut self.rule {
            rule.reason = reason.map(str::to_owned);
        }
        self
    }

    pub fn dropped(original: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            original: original.into(),
            line: None,
            rule: None,
            change: Some(Change { how: How::Dropped, why: why.into() }),
        }
    }
}

/// A setting that should be a list. One value by itself counts as a list of one.
pub(super) fn entries(setting: &Value) -> &[Value] {
    match setting {
        Value::Null => &[],
        Value::Array(entries) => entries,
        one => std::slice::from_ref(one),
    }
}
