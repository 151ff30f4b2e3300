//! Changes a file, and only if it still is what the person was shown.

use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use futures_util::FutureExt;
use sayso_gate::{Ask, Call, diff_blocks};
use sayso_policy::resolve;
use sayso_wire::ToolReturn;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Prepared, failed};
use crate::dispatch::Step;

const MAX_FILE_BYTES: u64 = 24 << 20;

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

impl WriteFile {
    pub fn prepare(self, step: &Step) -> Prepared<'_> {
        let appends = self.mode == WriteMode::Append;
        prepare(step, "WriteFile", &self.path, appends, |old| {
            let old = old.unwrap_or_default();
            let keeps_mark = old.starts_with('\u{feff}') && !self.content.starts_with('\u{feff}');
            let start = if appends { old } else { &old[..usize::from(keeps_mark) * '\u{feff}'.len_utf8()] };
            Ok(start.to_owned() + &with_line_ends_of(old, &self.content))
        })
    }
}

impl StrReplaceFile {
    pub fn prepare(self, step: &Step) -> Prepared<'_> {
        let edits = match &self.edit {
            Replacements::One(one) => std::slice::from_ref(one),
            Replacements::Many(many) => many,
        };
        prepare(step, "StrReplaceFile", &self.path, true, |old| {
            edits.iter().try_fold(old.ok_or("The file does not exist")?.to_owned(), |text, edit| {
                let find = [with_line_ends_of(&text, &edit.old), edit.old.clone()]
                    .into_iter()
                    .find(|old| !old.is_empty() && text.contains(old));
                let (find, new) =
                    (find.ok_or("The text to replace is not in the file")?, with_line_ends_of(&text, &edit.new));
                let count = if edit.replace_all { text.matches(&find).count() } else { 1 };
                if (text.len() + count.saturating_mul(new.len().saturating_sub(find.len()))) as u64 > MAX_FILE_BYTES {
                    return Err("The result would be larger than the limit of 24 MiB");
                }
                Ok(text.replacen(&find, &new, count))
            })
        })
    }
}

fn with_line_ends_of(file: &str, text: &str) -> String {
    let is_crlf = file.matches("\r\n").count() * 2 > file.matches('\n').count();
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}

fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

/// `None` if there is no such file.
fn current(path: &Path) -> io::Result<Option<String>> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() <= MAX_FILE_BYTES => std::fs::read_to_string(path).map(Some),
        Ok(_) => Err(io::Error::other("It is not a plain file of at most 24 MiB")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// An edit that `builds_on_old` is worked out again if another edit of the same step got there first.
fn prepare<'a>(
    step: &'a Step,
    tool: &str,
    path: &str,
    builds_on_old: bool,
    change: impl FnOnce(Option<&str>) -> Result<String, &'static str>,
) -> Prepared<'a> {
    let path = step.path(path);
    let real = resolve(&path);
    let planned = current(&real).and_then(|old| Ok((change(old.as_deref()).map_err(io::Error::other)?, old)));
    let (new, old) = match planned {
        Ok(planned) => planned,
        // Even the error tells the model something of the file, so it takes leave to read it.
        Err(error) => return Prepared::new(Ask::about(tool, Call::Read { path }), async move { failed(&error) }),
    };
    let session = step.agent.approval.session();
    let is_inside = session.added_folders.iter().chain([&session.cwd]).any(|folder| real.starts_with(folder));
    let action = if is_inside { "edit file" } else { "edit file outside of working directory" };
    let shown = real.to_string_lossy();
    let display = diff_blocks(&shown, old.as_deref().unwrap_or_default(), &new);
    let description = format!("{} file `{shown}`", if tool == "WriteFile" { "Write" } else { "Edit" });
    let ask = Ask { call: Some(Call::edit(&path)), ..Ask::new(tool, action, description).showing(display.clone()) };
    let run = async move {
        let now = current(&real);
        if resolve(&path) != real || now.as_ref().ok() != Some(&old) {
            let is_our_own =
                now.ok().flatten().is_some_and(|text| step.written.lock().get(&real) == Some(&hash(&text)));
            let stale = failed(&"The file changed while this edit waited, so nothing was written. Read it again");
            return (!is_our_own || !builds_on_old).then_some(stale);
        }
        if let Err(error) = if old.is_some() { replace(&real, &new) } else { create(&real, &new) } {
            return Some(failed(&error));
        }
        step.written.lock().insert(real, hash(&new));
        Some(ToolReturn { display, ..ToolReturn::ok("", format!("The file now has {} bytes.", new.len())) })
    };
    Prepared { ask, run: run.boxed() }
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(path).or_else(|_| {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        File::create_new(path)
    })?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path)))
}

/// Writes beside the file and renames, so that a full disk cannot leave half of it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    // Renaming would get past a file that may not be written.
    let before = OpenOptions::new().write(true).open(path)?.metadata()?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    // Only root can give a file away, and only root needs to.
    let _ = fchown(&draft, Some(before.uid()), Some(before.gid()));
    draft.as_file().set_permissions(before.permissions())?;
    Ok(draft.persist(path).map(drop)?)
}
