//! Refuses a request that could not be written down truly, for the log and for every inbox.

use std::path::{Path, PathBuf};

use sayso_policy::{Basis, Call, Conduct, Decision, Verdict};
use serde_json::Value;

use crate::ask::Ask;
use crate::display::DisplayBlock;
use crate::request::{Question, Request};
use crate::session::Session;

/// JSON readers stop at 128 levels, and a message adds its own around a call.
const MAX_DEPTH: usize = 100;

/// The request itself if it is fit. Otherwise one that is denied, and holds only what can be recorded.
pub(crate) fn vetted(request: Request) -> Request {
    let Some(reason) = flaw(&request) else { return request };
    let decision = Decision { verdict: Verdict::Deny, basis: Basis::Default, ..Decision::doubt(&reason) };
    Request {
        session: request.session.in_utf8(),
        ask: words_of(request.ask),
        project: in_utf8(&request.project),
        decision,
        ..request
    }
}

fn flaw(request: &Request) -> Option<String> {
    let mut folders = request.session.folders().chain([&request.project]);
    if let Some(folder) = folders.find(|folder| has_no_name(folder)) {
        return Some(format!("the path of the folder {} is not UTF-8. The user can rename it", folder.display()));
    }
    let ask = &request.ask;
    let mut contents = Contents::default();
    if let Some(call) = &ask.call {
        contents.add(call);
    }
    contents.paths.extend(ask.bound_to.iter().map(|file| &file.path));
    if let Some(path) = contents.paths.iter().find(|path| path.to_str().is_none()) {
        return Some(format!("the path {} is not UTF-8. The user can rename it", path.display()));
    }
    for block in &ask.display {
        if let DisplayBlock::Other(value) = block {
            contents.values.push(value);
        }
    }
    if contents.values.iter().any(|value| is_deeper_than(value, MAX_DEPTH)) {
        return Some(format!("its arguments are nested more than {MAX_DEPTH} deep"));
    }
    None
}

/// Agents put U+FFFD for bytes that are not UTF-8. Such a name may stand for many folders, which must share nothing.
fn has_no_name(folder: &Path) -> bool {
    folder.to_string_lossy().contains(char::REPLACEMENT_CHARACTER)
}

pub(crate) fn in_utf8(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

fn words_of(ask: Ask) -> Ask {
    Ask::new(ask.sender, ask.action, ask.description)
}

fn is_deeper_than(value: &Value, depth: usize) -> bool {
    let Some(below) = depth.checked_sub(1) else { return true };
    match value {
        Value::Array(items) => items.iter().any(|item| is_deeper_than(item, below)),
        Value::Object(fields) => fields.values().any(|field| is_deeper_than(field, below)),
        _ => false,
    }
}

/// The parts of a call that are not plain text.
#[derive(Default)]
pub(crate) struct Contents<'call> {
    pub paths: Vec<&'call PathBuf>,
    pub values: Vec<&'call Value>,
}

impl<'call> Contents<'call> {
    pub fn add(&mut self, call: &'call Call) {
        match call {
            Call::Read { path } | Call::List { path } | Call::Search { path, .. } => self.paths.push(path),
            Call::Edit { paths } | Call::Delete { paths } => self.paths.extend(paths),
            Call::Mcp { arguments, .. }
            | Call::Tool { arguments, .. }
            | Call::Inert { arguments, .. }
            | Call::Opaque { arguments, .. } => self.values.push(arguments),
            Call::Several { calls } => {
                for call in calls {
                    self.add(call);
                }
            }
            Call::Unsandboxed { call } => self.add(call),
            Call::Shell { .. } | Call::Fetch { .. } | Call::Action { .. } => {}
        }
    }
}

impl Session {
    /// With U+FFFD for what is not UTF-8 in its folders, so that it can be sent. A gate refuses such a session's calls.
    #[must_use]
    pub fn in_utf8(self) -> Self {
        Self {
            cwd: in_utf8(&self.cwd),
            start: self.start.as_deref().map(in_utf8),
            added_folders: self.added_folders.iter().map(|folder| in_utf8(folder)).collect(),
            ..self
        }
    }
}

impl Question {
    /// JSON cannot hold a question from a folder that is not UTF-8. This gives enough of it to be refused on record.
    #[must_use]
    pub fn sendable(self) -> Self {
        if !self.session.folders().any(|folder| has_no_name(folder)) {
            return self;
        }
        Self { session: self.session.in_utf8(), ask: words_of(self.ask), conduct: Conduct::default(), ..self }
    }
}
