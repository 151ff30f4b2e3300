//! What may be kept of a call: no secret, and a bounded size.

use sayso_policy::{Call, mask_secrets};
use serde_json::Value;

const MAX_TEXT_BYTES: usize = 16 * 1024;
const MASK: &str = "[secret]";

/// Masked first and cut afterwards, so that no half of a secret is left.
pub(crate) fn stored(text: &str) -> String {
    let masked = mask_secrets(&text[..text.floor_char_boundary(2 * MAX_TEXT_BYTES)]);
    if text.len() <= MAX_TEXT_BYTES {
        return masked.into_owned();
    }
    format!("{}… (cut from {} bytes)", &masked[..masked.floor_char_boundary(MAX_TEXT_BYTES)], text.len())
}

/// A request's description as it may be stored or sent on. Arguments at its end are masked as JSON.
pub fn masked_description(text: &str) -> String {
    let with_arguments = || {
        let (lead, json) = text.split_once("` with ")?;
        let mut arguments = serde_json::from_str(json).ok()?;
        mask(&mut arguments, false, &mut { MAX_TEXT_BYTES });
        Some(format!("{lead}` with {arguments}"))
    };
    stored(with_arguments().as_deref().unwrap_or(text))
}

/// `None` if it is too large to keep.
pub(crate) fn masked_call(call: &Call) -> Option<Call> {
    let (mut value, mut budget) = (serde_json::to_value(call).ok()?, MAX_TEXT_BYTES);
    mask(&mut value, false, &mut budget);
    serde_json::from_value(value).ok().filter(|_| budget > 0)
}

/// Whether a field, variable or flag of this name holds a secret.
fn names_secret(name: &str) -> bool {
    name.len() <= 64 && !name.contains([' ', '=']) && mask_secrets(&format!("{name}='xxxx'")).ends_with(']')
}

/// Drops what comes after `budget` bytes.
fn mask(value: &mut Value, is_secret: bool, budget: &mut usize) {
    *budget = budget.saturating_sub(value.as_str().map_or(1, str::len));
    match value {
        Value::String(_) | Value::Number(_) if is_secret => *value = MASK.into(),
        Value::String(text) => *text = stored(text),
        Value::Array(items) => {
            let mut follows_flag = false;
            items.retain_mut(|item| {
                let fits = *budget > 0;
                let is_flag = fits && item.as_str().is_some_and(|word| word.starts_with('-') && names_secret(word));
                fits.then(|| mask(item, is_secret || std::mem::replace(&mut follows_flag, is_flag), budget)).is_some()
            });
        }
        Value::Object(fields) => {
            let is_secret_pair =
                ["name", "key"].iter().filter_map(|label| fields.get(*label)?.as_str()).any(names_secret);
            fields.retain(|name, field| {
                *budget = budget.saturating_sub(name.len());
                let holds_secret = || is_secret || names_secret(name) || is_secret_pair && name == "value";
                (*budget > 0).then(|| mask(field, holds_secret(), budget)).is_some()
            });
        }
        _ => {}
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
            let ask = crate::Ask::about("db", Call::mcp("mcp__db__connect", arguments));
            for kept in [masked_description(&ask.description), json!(masked_call(&ask.call())).to_string()] {
                assert!(!kept.contains("99151") && kept.contains("this"), "{kept}");
            }
        }
    }
}
