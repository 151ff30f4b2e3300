//! Kimi Code's own permission rules.

use serde_json::Value;

use super::picomatch::with_only_stars;

/// An error says why the entry is no rule.
pub fn pattern_of(entry: &Value) -> Result<String, &'static str> {
    if entry["scope"] == "session-runtime" {
        return Err("Kimi Code ignores a configured rule of this scope");
    }
    let tool = entry["tool"].as_str();
    let argument = entry["match"].as_str().or(entry["pattern"].as_str());
    match (tool, argument) {
        (Some(tool), Some(argument)) => Ok(format!("{tool}({argument})")),
        (Some(whole), None) | (None, Some(whole)) => Ok(whole.trim().to_owned()),
        (None, None) => Err("it has no `pattern`"),
    }
}

/// Whether a deny or ask rule anywhere in these settings may match a command.
pub(super) fn may_stop(settings: &Value, command: &str) -> bool {
    match settings {
        Value::Array(entries) => entries.iter().any(|entry| may_stop(entry, command)),
        Value::Object(_) if settings["decision"] == "allow" => false,
        Value::Object(fields) => match pattern_of(settings) {
            Ok(pattern) => may_match(&pattern, command),
            Err(_) => fields.iter().any(|(key, field)| key != "allow" && may_stop(field, command)),
        },
        _ => false,
    }
}

/// A rule for the whole tool, or for all but some commands, holds for a rewritten command too.
fn may_match(pattern: &str, command: &str) -> bool {
    let Some((tool, rest)) = pattern.split_once('(') else { return false };
    let Some(glob) = rest.strip_suffix(')').filter(|glob| !glob.starts_with('!')) else { return false };
    fits(tool.trim(), "Bash") && fits(glob.trim_start_matches("./"), command.trim_start_matches("./"))
}

/// It holds for no less than picomatch's own answer.
fn fits(glob: &str, text: &str) -> bool {
    let starred = with_only_stars(glob).glob;
    let Some((start, rest)) = starred.split_once('*') else { return starred == text };
    let Some(mut left) = text.strip_prefix(start) else { return false };
    for piece in rest.split(['*', '/']) {
        let Some((_, after)) = left.split_once(piece) else { return false };
        left = after;
    }
    true
}
