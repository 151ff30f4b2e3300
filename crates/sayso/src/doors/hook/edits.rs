//! The diffs of other agents' edits.

use std::path::Path;

use sayso_gate::{DisplayBlock, diff_blocks};
use serde_json::Value;

use super::tools::text;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// The file's text, which is empty if there is no such file. `None` if it cannot be shown.
pub(super) fn current(path: &Path) -> Option<String> {
    match path.metadata() {
        Ok(found) => (found.is_file() && found.len() <= MAX_FILE_BYTES).then(|| std::fs::read_to_string(path).ok())?,
        Err(_) => Some(String::new()),
    }
}

pub(super) fn written(path: &Path, arguments: &Value) -> Option<Vec<DisplayBlock>> {
    let (content, name) = (text(arguments, &["content"])?, path.to_string_lossy());
    Some(match current(path) {
        Some(old) if arguments["mode"] == "append" => diff_blocks(&name, &old, &format!("{old}{content}")),
        Some(old) => diff_blocks(&name, &old, content),
        None => {
            let note = DisplayBlock::brief(
                "The file is there already, and is too large or not text, so only what is written is shown.",
            );
            diff_blocks(&name, "", content).into_iter().chain([note]).collect()
        }
    })
}

pub(super) fn replaced(path: &Path, arguments: &Value) -> Vec<DisplayBlock> {
    let listed = arguments.get("edits").or(arguments.get("edit")).unwrap_or(arguments);
    let edits = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
    let pair =
        |edit| text(edit, &["old_string", "oldString", "old"]).zip(text(edit, &["new_string", "newString", "new"]));
    let apply = |file: String, edit| {
        let (old, new) = pair(edit).filter(|(old, _)| file.contains(old) && (!old.is_empty() || file.is_empty()))?;
        let replaces_all = ["replace_all", "replaceAll", "allow_multiple"].iter().any(|flag| edit[*flag] == true)
            || edit["expected_replacements"].as_u64() > Some(1);
        let count = if replaces_all { file.matches(old).count() } else { 1 };
        (count.saturating_mul(new.len()) as u64 <= 4 * MAX_FILE_BYTES).then(|| file.replacen(old, new, count))
    };
    let name = path.to_string_lossy();
    if let Some((old, new)) = current(path).and_then(|old| Some((old.clone(), edits.iter().try_fold(old, apply)?))) {
        return diff_blocks(&name, &old, &new);
    }
    // Agents match loosely, so an edit that does not fit may still be made. Then what it says is shown.
    let as_given = |edit| {
        pair(edit)
            .map_or_else(|| vec![DisplayBlock::Other(Value::clone(edit))], |(old, new)| diff_blocks(&name, old, new))
    };
    edits.iter().flat_map(as_given).collect()
}
