//! The tools that edit a file, and the text that each would give it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Builtin;
use super::change::{Edit, MAX_FILE_BYTES};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Writes a whole file, or appends to one. Missing folders are made.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteFile {
    path: String,
    content: String,
    #[serde(default)]
    mode: WriteMode,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum WriteMode {
    #[default]
    Overwrite,
    Append,
}

/// Replaces text in a file.
#[derive(Deserialize, JsonSchema)]
pub(super) struct StrReplaceFile {
    path: String,
    /// The replacements, applied in order.
    #[schemars(with = "Vec<Replacement>")]
    edit: Replacements,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "give one or a list of {old, new, replace_all}")]
enum Replacements {
    One(Replacement),
    Many(Vec<Replacement>),
}

#[derive(Deserialize, JsonSchema)]
struct Replacement {
    old: String,
    new: String,
    /// Otherwise only the first is replaced.
    #[serde(default)]
    replace_all: bool,
}

impl Edit for WriteFile {
    const TOOL: Builtin = Builtin::WriteFile;
    const VERB: &str = "Write";

    fn path(&self) -> &str {
        &self.path
    }

    fn builds_on_old(&self) -> bool {
        self.mode == WriteMode::Append
    }

    fn new_text(&self, old: Option<&str>) -> Result<String, &'static str> {
        let old = old.unwrap_or_default();
        let would_lose_mark = old.starts_with(BYTE_ORDER_MARK) && !self.content.starts_with(BYTE_ORDER_MARK);
        let kept = match self.mode {
            WriteMode::Append => old,
            WriteMode::Overwrite if would_lose_mark => BYTE_ORDER_MARK,
            WriteMode::Overwrite => "",
        };
        Ok(kept.to_owned() + &with_line_ends_of(old, &self.content))
    }
}

impl Edit for StrReplaceFile {
    const TOOL: Builtin = Builtin::StrReplaceFile;
    const VERB: &str = "Edit";

    fn path(&self) -> &str {
        &self.path
    }

    fn builds_on_old(&self) -> bool {
        true
    }

    fn new_text(&self, old: Option<&str>) -> Result<String, &'static str> {
        let replacements = match &self.edit {
            Replacements::One(one) => std::slice::from_ref(one),
            Replacements::Many(many) => many,
        };
        let mut text = old.ok_or("The file does not exist")?.to_owned();
        for replacement in replacements {
            text = replacement.apply(&text)?;
        }
        Ok(text)
    }
}

impl Replacement {
    fn apply(&self, text: &str) -> Result<String, &'static str> {
        let spellings = [with_line_ends_of(text, &self.old), self.old.clone()];
        let found = spellings.into_iter().find(|old| !old.is_empty() && text.contains(old));
        let old = found.ok_or("The text to replace is not in the file")?;
        let new = with_line_ends_of(text, &self.new);
        let count = if self.replace_all { text.matches(&old).count() } else { 1 };
        let growth = count.saturating_mul(new.len().saturating_sub(old.len()));
        if (text.len() + growth) as u64 > MAX_FILE_BYTES {
            return Err("The result would be larger than the limit of 24 MiB");
        }
        Ok(text.replacen(&old, &new, count))
    }
}

fn with_line_ends_of(file: &str, text: &str) -> String {
    let is_crlf = file.matches("\r\n").count() * 2 > file.matches('\n').count();
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}
