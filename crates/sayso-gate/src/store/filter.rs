//! Which records a reader wants.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// Looked for in the description and the feedback, ignoring case.
    pub text: Option<String>,
    /// Grants, revocations and mode changes too.
    pub all_kinds: bool,
}

/// The fields that can be filtered by, each with its name.
pub(super) fn fields(record: &Record) -> [(&'static str, Option<&str>); 5] {
    [
        ("project", record.project.to_str()),
        ("agent", Some(&record.agent)),
        ("session", Some(&record.session)),
        ("tool", Some(&record.tool_name)),
        ("result", record.result.map(Ending::name)),
    ]
}

impl Filter {
    pub(super) fn fields(&self) -> [(&'static str, Option<&str>); 5] {
        [
            ("project", self.project.as_ref().and_then(|project| project.to_str())),
            ("agent", self.agent.as_deref()),
            ("session", self.session.as_deref()),
            ("tool", self.tool.as_deref()),
            ("result", self.result.map(Ending::name)),
        ]
    }

    pub fn matches(&self, record: &Record) -> bool {
        let has_text = |wanted: &String| {
            let wanted = wanted.to_lowercase();
            [&record.description, &record.feedback].iter().any(|text| text.to_lowercase().contains(&wanted))
        };
        (self.all_kinds || record.kind == RecordKind::Decision)
            && record.seq > self.after
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
            && self
                .fields()
                .iter()
                .zip(fields(record))
                .all(|((_, wanted), (_, got))| wanted.is_none() || *wanted == got)
            && self.text.as_ref().is_none_or(has_text)
    }
}
