//! Finds secrets by their place in a call, and in a tool's arguments.

use serde_json::{Map, Value};

use super::finder::Finder;
use super::names::{Secrecy, secrecy};
use super::values::is_unlike_a_word;
use crate::call::Call;
use crate::shell::MAX_COMMAND_BYTES;

/// Far more than is ever kept of a call, and all of any command that is understood.
const MAX_SEARCHED_BYTES: usize = MAX_COMMAND_BYTES;

/// Under `credentials`, these fields still hold no secret.
const PLAIN_FIELDS: &[&str] = &["user", "username", "email", "type", "name", "host", "method"];

impl Finder {
    pub fn call(&mut self, call: &Call) {
        match call {
            Call::Shell { command: text } | Call::Fetch { url: text } | Call::Action { action: text } => {
                self.string(text, Secrecy::Plain);
            }
            Call::Mcp { arguments, .. }
            | Call::Tool { arguments, .. }
            | Call::Inert { arguments, .. }
            | Call::Opaque { arguments, .. } => self.value(arguments, Secrecy::Plain),
            Call::Several { calls } => {
                for call in calls {
                    self.call(call);
                }
            }
            Call::Unsandboxed { call } => self.call(call),
            // A path has no place for a secret. One that has a secret's shape is found when it is masked.
            Call::Read { .. } | Call::List { .. } | Call::Search { .. } | Call::Edit { .. } | Call::Delete { .. } => {}
        }
    }

    fn value(&mut self, value: &Value, place: Secrecy) {
        self.searched += 1;
        if self.searched > MAX_SEARCHED_BYTES {
            return;
        }
        match value {
            Value::String(text) => self.string(text, place),
            Value::Number(number) if place == Secrecy::Certain => self.add(&number.to_string()),
            Value::Array(items) => self.items(items, place),
            Value::Object(fields) => self.fields(fields, place),
            Value::Number(_) | Value::Bool(_) | Value::Null => {}
        }
    }

    fn string(&mut self, text: &str, place: Secrecy) {
        let text = &text[..text.floor_char_boundary(MAX_SEARCHED_BYTES.saturating_sub(self.searched))];
        self.searched += text.len();
        if place == Secrecy::Certain || (place == Secrecy::Possible && is_unlike_a_word(text)) {
            self.add(text.strip_prefix("Bearer ").unwrap_or(text));
            // No shell reads this value, so what looks like a command in it is part of the secret.
            if text.contains('`') || text.contains("$(") {
                self.keep(text);
            }
        }
        self.script(text);
    }

    /// As in `["mysql", "-p…"]` and `["Authorization", "…"]`.
    fn items(&mut self, items: &[Value], place: Secrecy) {
        let mut words = Vec::new();
        for item in items {
            self.value(item, place);
            if self.searched > MAX_SEARCHED_BYTES {
                break;
            }
            words.extend(item.as_str().map(str::to_owned));
        }
        if let [name, value] = words.as_slice()
            && secrecy(name) == Secrecy::Certain
            && is_unlike_a_word(value)
        {
            self.add(value);
        }
        self.words(words);
    }

    /// As in `{"password": "…"}`, `{"name": "PASSWORD", "value": "…"}` and `{"command": "mysql", "args": ["-p…"]}`.
    fn fields(&mut self, fields: &Map<String, Value>, place: Secrecy) {
        let labels = ["name", "Name", "key", "Key", "label", "element", "selector"];
        let label = labels.iter().filter_map(|label| fields.get(*label)?.as_str()).map(secrecy_of_label).max();
        for (name, field) in fields {
            self.searched += name.len();
            let place = match name.as_str() {
                "value" | "Value" | "text" => place.max(label.unwrap_or(Secrecy::Plain)),
                "key" | "Key" if label == Some(Secrecy::Certain) => Secrecy::Plain,
                name if PLAIN_FIELDS.contains(&name) => Secrecy::Plain,
                name => place.max(secrecy(name)),
            };
            self.value(field, place);
        }
        if let Some(Value::String(program)) = fields.get("command")
            && let Some(Value::Array(arguments)) = fields.get("args")
            && self.searched <= MAX_SEARCHED_BYTES
        {
            let arguments = arguments.iter().filter_map(Value::as_str);
            self.words([program.as_str()].into_iter().chain(arguments).map(str::to_owned).collect());
        }
    }
}

/// A label may be a phrase, such as "Password field".
fn secrecy_of_label(label: &str) -> Secrecy {
    label.split(' ').map(secrecy).max().unwrap_or(Secrecy::Plain)
}
