//! What may be kept of a call: no secret, and a bounded size.

use std::path::{Path, PathBuf};

use sayso_policy::{Call, Link, MASK, MAX_COMMAND_BYTES, Secrets};
use serde_json::{Map, Value};

use crate::ask::{Ask, description_of};

const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_TITLE_BYTES: usize = 120;
/// A secret that starts in the part that is kept must be seen to its end.
const MAX_MASKED_BYTES: usize = MAX_COMMAND_BYTES + MAX_TEXT_BYTES;

/// Masked first and cut afterwards, so that no half of a secret is left.
pub(crate) fn stored(text: &str, secrets: &Secrets) -> String {
    let masked = secrets.mask(&text[..text.floor_char_boundary(MAX_MASKED_BYTES)]);
    if text.len() <= MAX_TEXT_BYTES {
        return masked.into_owned();
    }
    format!("{}… (cut from {} bytes)", &masked[..masked.floor_char_boundary(MAX_TEXT_BYTES)], text.len())
}

/// At most so many bytes of a text for a person, masked. It ends in `…` if it was cut.
pub(crate) fn excerpt(text: &str, secrets: &Secrets, limit: usize) -> String {
    let start = &text[..text.floor_char_boundary(limit + MAX_TEXT_BYTES)];
    let masked = secrets.mask(start);
    if start.len() == text.len() && masked.len() <= limit {
        return masked.into_owned();
    }
    format!("{}…", &masked[..masked.floor_char_boundary(limit)])
}

/// A session's title, on one line.
pub(crate) fn title_from(heading: &str, secrets: &Secrets) -> String {
    let start = excerpt(heading, secrets, MAX_TITLE_BYTES);
    start.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether a title is this heading with secrets hidden, which a later call may know nothing of.
pub(crate) fn is_masked_from(title: &str, heading: &str) -> bool {
    let mut words = title.trim_end_matches('…').split(MASK).flat_map(str::split_whitespace);
    title.contains(MASK) && words.all(|word| heading.contains(word) || MASK.starts_with(word))
}

/// A request's description as it may be stored or sent on.
pub fn masked_description(ask: &Ask) -> String {
    kept_description(ask, &Secrets::of(&ask.call()))
}

/// One that gives a tool's arguments is written again from the masked arguments, since it may spell them in any way.
pub(crate) fn kept_description(ask: &Ask, secrets: &Secrets) -> String {
    match &ask.call {
        Some(call) if call.has_arguments() => stored(&description_of(&Masker::new(secrets).call(call)), secrets),
        _ => stored(&ask.description, secrets),
    }
}

/// `None` if it is too large to keep.
pub(crate) fn kept_call(call: &Call, secrets: &Secrets) -> Option<Call> {
    if call.command().is_some_and(|command| command.len() >= MAX_TEXT_BYTES) {
        return None;
    }
    let mut masker = Masker::new(secrets);
    let masked = masker.call(call);
    (!masker.is_spent()).then_some(masked)
}

pub(crate) fn kept_link(link: &Link, secrets: &Secrets) -> Link {
    let mut masker = Masker::new(secrets);
    Link { written: masker.path(&link.written), real: masker.path(&link.real) }
}

/// Makes a masked copy of a call, and drops what comes after its budget of bytes.
struct Masker<'a> {
    secrets: &'a Secrets,
    budget: usize,
}

impl<'a> Masker<'a> {
    fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, budget: MAX_TEXT_BYTES }
    }

    fn is_spent(&self) -> bool {
        self.budget == 0
    }

    fn spend(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub(bytes);
    }

    fn call(&mut self, call: &Call) -> Call {
        match call {
            Call::Shell { command } => Call::Shell { command: self.text(command) },
            Call::Read { path } => Call::Read { path: self.path(path) },
            Call::List { path } => Call::List { path: self.path(path) },
            Call::Search { path, glob, hidden } => {
                Call::Search { path: self.path(path), glob: glob.as_ref().map(|glob| self.text(glob)), hidden: *hidden }
            }
            Call::Edit { paths } => Call::Edit { paths: self.each(paths, |masker, path| masker.path(path)) },
            Call::Delete { paths } => Call::Delete { paths: self.each(paths, |masker, path| masker.path(path)) },
            Call::Fetch { url } => Call::Fetch { url: self.text(url) },
            Call::Mcp { name, arguments, claims_read_only, fingerprint } => Call::Mcp {
                name: self.text(name),
                arguments: self.value(arguments),
                claims_read_only: *claims_read_only,
                fingerprint: fingerprint.as_ref().map(|digest| self.text(digest)),
            },
            Call::Tool { name, arguments } => Call::Tool { name: self.text(name), arguments: self.value(arguments) },
            Call::Inert { name, arguments } => Call::Inert { name: self.text(name), arguments: self.value(arguments) },
            Call::Action { action } => Call::Action { action: self.text(action) },
            Call::Opaque { name, why, arguments } => {
                Call::Opaque { name: self.text(name), why: self.text(why), arguments: self.value(arguments) }
            }
            Call::Several { calls } => Call::Several { calls: self.each(calls, Self::call) },
            Call::Unsandboxed { call } => Call::Unsandboxed { call: self.call(call).into() },
        }
    }

    fn text(&mut self, text: &str) -> String {
        self.spend(text.len());
        stored(text, self.secrets)
    }

    fn path(&mut self, path: &Path) -> PathBuf {
        self.text(&path.to_string_lossy()).into()
    }

    fn each<T>(&mut self, items: &[T], mask: impl Fn(&mut Self, &T) -> T) -> Vec<T> {
        let mut masked = Vec::new();
        for item in items {
            self.spend(1);
            if self.is_spent() {
                break;
            }
            masked.push(mask(self, item));
        }
        masked
    }

    fn value(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if self.text(&number.to_string()).contains(MASK) => MASK.into(),
            Value::Array(items) => self.each(items, Self::value).into(),
            Value::Object(fields) => self.fields(fields).into(),
            Value::Number(_) | Value::Bool(_) | Value::Null => value.clone(),
        }
    }

    fn fields(&mut self, fields: &Map<String, Value>) -> Map<String, Value> {
        let mut masked = Map::new();
        for (name, field) in fields {
            let name = self.text(name);
            if self.is_spent() {
                break;
            }
            masked.insert(name, self.value(field));
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_known_by_its_place_in_the_arguments() {
        for arguments in [
            json!({ "args": ["--password", "9915151515"], "keep": "this" }),
            json!({ "env": [{ "name": "DB_PASSWORD", "value": "9915151515" }], "keep": "this" }),
            json!({ "command": "mysql", "args": ["-p9915151515"], "keep": "this" }),
            json!({ "element": "Password field", "text": "9915151515", "keep": "this" }),
            json!({ "token": "9915151515", "note": "uses 9915151515", "9915151515": 1, "keep": "this" }),
            json!({ "password": ["9915151515"], "keep": "this" }),
            json!({ "password": "ab\"9915151515", "keep": "this" }),
            json!({ "credentials": { "pin": 9_915_151_515_u64 }, "keep": "this" }),
        ] {
            let ask = Ask::about("db", Call::mcp("mcp__db__connect", arguments));
            let outside = masked_description(&ask.clone().unsandboxed());
            let several = Call::Several { calls: vec![Call::shell("ls"), ask.call().into_owned()] };
            let call = json!(kept_call(&several, &Secrets::of(&several))).to_string();
            for kept in [masked_description(&ask), outside, masked_description(&Ask::about("db", several)), call] {
                assert!(!kept.contains("99151"), "{kept}");
                assert!(kept.contains("this"), "{kept}");
            }
        }
    }
}
