//! Which records a reader wants.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::outcome::Ending;
use crate::record::{Record, RecordKind};

/// A record must meet every condition that is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filter {
    #[schemars(with = "Option<String>")]
    pub since: Option<jiff::Timestamp>,
    #[schemars(with = "Option<String>")]
    pub until: Option<jiff::Timestamp>,
    /// Only records with a higher `seq`.
    pub after: i64,
    pub project: Option<PathBuf>,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub tool: Option<String>,
    pub result: Option<Ending>,
    /// Looked for in the description, the feedback and a command that was amended, ignoring case.
    pub text: Option<String>,
    /// Grants, revocations and mode changes too.
    pub all_kinds: bool,
    /// A result that will do in place of `result`.
    #[serde(skip)]
    pub or_result: Option<Ending>,
}

/// A field that can be filtered by. Its name is part of the index.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Field {
    Project,
    Agent,
    Session,
    Tool,
    Result,
}

impl Field {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn of_record(self, record: &Record) -> Option<&[u8]> {
        match self {
            Self::Project => Some(record.project.as_os_str().as_bytes()),
            Self::Agent => Some(record.agent.as_bytes()),
            Self::Session => Some(record.session.as_bytes()),
            Self::Tool => Some(record.tool_name.as_bytes()),
            Self::Result => record.result.map(|result| result.name().as_bytes()),
        }
    }

    pub fn of_filter(self, filter: &Filter) -> Option<&[u8]> {
        match self {
            Self::Project => filter.project.as_ref().map(|project| project.as_os_str().as_bytes()),
            Self::Agent => filter.agent.as_deref().map(str::as_bytes),
            Self::Session => filter.session.as_deref().map(str::as_bytes),
            Self::Tool => filter.tool.as_deref().map(str::as_bytes),
            Self::Result => filter.result.map(|result| result.name().as_bytes()),
        }
    }
}

pub(super) fn searched_texts(record: &Record) -> impl Iterator<Item = &String> {
    [&record.description, &record.feedback].into_iter().chain(&record.amended_from)
}

/// The same texts in a record's JSON. They are read in a fraction of the time that the whole record takes.
#[derive(Deserialize)]
struct SearchedTexts<'json> {
    #[serde(borrow)]
    description: Cow<'json, str>,
    #[serde(borrow)]
    feedback: Cow<'json, str>,
    amended_from: Option<String>,
}

fn has_text(texts: impl IntoIterator<Item = impl AsRef<str>>, wanted: &str) -> bool {
    let wanted = wanted.to_lowercase();
    texts.into_iter().any(|text| text.as_ref().to_lowercase().contains(&wanted))
}

/// True only if the record's texts can be read, and none of them has `wanted`.
pub(super) fn surely_lacks_text(json: &str, wanted: &str) -> bool {
    let Ok(texts) = serde_json::from_str::<SearchedTexts<'_>>(json) else { return false };
    !has_text([&*texts.description, &*texts.feedback].into_iter().chain(texts.amended_from.as_deref()), wanted)
}

impl Filter {
    pub fn matches(&self, record: &Record) -> bool {
        let has_other_result = self.or_result.is_some() && record.result == self.or_result;
        let has_field = |field: &Field| match field {
            Field::Result if has_other_result => true,
            _ => field.of_filter(self).is_none_or(|wanted| field.of_record(record) == Some(wanted)),
        };
        (self.all_kinds || record.kind == RecordKind::Decision)
            && record.seq > self.after
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
            && Field::VARIANTS.iter().all(has_field)
            && self.text.as_ref().is_none_or(|wanted| has_text(searched_texts(record), wanted))
    }
}
