//! What may be kept of a call: no secret, and a bounded size.

use sayso_policy::{Call, MASK, mask_secrets};
use serde_json::{Map, Value};

use crate::ask::{Ask, description_of};

const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_NAME_BYTES: usize = 64;

/// Masked first and cut afterwards, so that no half of a secret is left.
pub(crate) fn stored(text: &str) -> String {
    let masked = mask_secrets(&text[..text.floor_char_boundary(2 * MAX_TEXT_BYTES)]);
    if text.len() <= MAX_TEXT_BYTES {
        return masked.into_owned();
    }
    format!("{}… (cut from {} bytes)", &masked[..masked.floor_char_boundary(MAX_TEXT_BYTES)], text.len())
}

/// A request's description as it may be stored or sent on. One that gives a tool's arguments is written again from
/// the masked arguments, since their structure shows which are secret.
pub fn masked_description(ask: &Ask) -> String {
    let Some(mut call) = ask.call.clone() else { return stored(&ask.description) };
    let Some(arguments) = call.arguments_mut() else { return stored(&ask.description) };
    Masker::new().mask(arguments, Secrecy::Unknown);
    stored(&description_of(&call))
}

/// `None` if it is too large to keep.
pub(crate) fn masked_call(call: &Call) -> Option<Call> {
    let mut value = serde_json::to_value(call).ok()?;
    let mut masker = Masker::new();
    masker.mask(&mut value, Secrecy::Unknown);
    if masker.is_spent() {
        return None;
    }
    serde_json::from_value(value).ok()
}

/// Whether a field, variable or flag of this name holds a secret.
fn names_secret(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && !name.contains([' ', '=']) && mask_secrets(&format!("{name}='xxxx'")).ends_with(']')
}

/// What a value's place says of it.
#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    Secret,
    /// Only its own shape can tell.
    Unknown,
}

/// Masks JSON in place, and drops what comes after its budget of bytes.
struct Masker {
    budget: usize,
}

impl Masker {
    fn new() -> Self {
        Self { budget: MAX_TEXT_BYTES }
    }

    fn is_spent(&self) -> bool {
        self.budget == 0
    }

    fn spend(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub(bytes);
    }

    fn mask(&mut self, value: &mut Value, secrecy: Secrecy) {
        self.spend(value.as_str().map_or(1, str::len));
        match value {
            Value::String(_) | Value::Number(_) if secrecy == Secrecy::Secret => *value = MASK.into(),
            Value::String(text) => *text = stored(text),
            Value::Array(items) => self.mask_items(items, secrecy),
            Value::Object(fields) => self.mask_fields(fields, secrecy),
            _ => {}
        }
    }

    /// As in `["--password", "…"]`.
    fn mask_items(&mut self, items: &mut Vec<Value>, secrecy: Secrecy) {
        let mut next = secrecy;
        items.retain_mut(|item| {
            if self.is_spent() {
                return false;
            }
            let is_secret_flag = item.as_str().is_some_and(|word| word.starts_with('-') && names_secret(word));
            self.mask(item, next);
            next = if is_secret_flag { Secrecy::Secret } else { secrecy };
            true
        });
    }

    /// As in `{"password": "…"}` and `{"name": "PASSWORD", "value": "…"}`.
    fn mask_fields(&mut self, fields: &mut Map<String, Value>, secrecy: Secrecy) {
        let is_secret_pair = ["name", "key"].iter().filter_map(|label| fields.get(*label)?.as_str()).any(names_secret);
        fields.retain(|name, field| {
            self.spend(name.len());
            if self.is_spent() {
                return false;
            }
            let is_secret = names_secret(name) || (is_secret_pair && name == "value");
            self.mask(field, if is_secret { Secrecy::Secret } else { secrecy });
            true
        });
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
            json!({ "password": ["9915151515"], "keep": "this" }),
            json!({ "password": "ab\"9915151515", "keep": "this" }),
            json!({ "credentials": { "pin": 9_915_151_515_u64 }, "keep": "this" }),
        ] {
            let ask = Ask::about("db", Call::mcp("mcp__db__connect", arguments));
            let outside = masked_description(&ask.clone().unsandboxed());
            for kept in [masked_description(&ask), outside, json!(masked_call(&ask.call())).to_string()] {
                assert!(!kept.contains("99151"), "{kept}");
                assert!(kept.contains("this"), "{kept}");
            }
        }
    }
}
