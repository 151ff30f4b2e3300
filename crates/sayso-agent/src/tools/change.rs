//! Changes a file, and only if it still is what the person was shown.

use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use sayso_gate::{Ask, BoundFile, Call, DisplayBlock, diff_blocks};
use sayso_policy::resolve;
use sayso_wire::ToolReturn;

use super::{Attempt, Builtin, Prepared, Work, failed};
use crate::dispatch::Step;

pub(super) const MAX_FILE_BYTES: u64 = 24 << 20;

/// A tool that gives a file a new text.
pub(super) trait Edit {
    const TOOL: Builtin;
    /// Starts the description that the person reads.
    const VERB: &str;

    fn path(&self) -> &str;

    /// Such an edit is worked out again if another edit of the same step got there first.
    fn builds_on_old(&self) -> bool;

    /// `old` is `None` if there is no such file.
    fn new_text(&self, old: Option<&str>) -> Result<String, &'static str>;
}

/// An edit, worked out against the file as it was then.
struct Planned {
    path: PathBuf,
    /// Where `path` led.
    real: PathBuf,
    /// `None` if there was no such file.
    old: Option<String>,
    new: String,
    builds_on_old: bool,
}

pub(super) fn prepare<'a, E: Edit>(edit: &E, step: &'a Step) -> Prepared<'a> {
    let path = step.path(edit.path());
    let bound = BoundFile::of(&path);
    let planned = match Planned::new(edit, &path) {
        Ok(planned) => planned,
        // Even the error tells the model something of the file, so it takes leave to read it.
        Err(error) => {
            return Prepared::new(Ask::about(E::TOOL.name(), Call::Read { path }), async move { failed(&error) });
        }
    };
    let shown = planned.real.to_string_lossy();
    let display = diff_blocks(&shown, planned.old.as_deref().unwrap_or_default(), &planned.new);
    let description = format!("{} file `{shown}`", E::VERB);
    let mut ask = Ask::new(E::TOOL.name(), action(step, &planned.real), description).showing(display.clone());
    ask.call = Some(Call::edit(&path));
    ask.bound_to.push(bound);
    let builds_on = planned.builds_on_old.then(|| planned.real.clone());
    Prepared { ask, builds_on, run: Work::Own(async move { planned.carry_out(step, display) }.boxed()) }
}

fn action(step: &Step, real: &Path) -> &'static str {
    let session = step.agent.approval.session();
    let is_inside = session.added_folders.iter().chain([&session.cwd]).any(|folder| real.starts_with(folder));
    if is_inside { "edit file" } else { "edit file outside of working directory" }
}

impl Planned {
    fn new(edit: &impl Edit, path: &Path) -> io::Result<Self> {
        let real = resolve(path);
        let old = current(&real)?;
        let new = edit.new_text(old.as_deref()).map_err(io::Error::other)?;
        Ok(Self { path: path.to_owned(), real, old, new, builds_on_old: edit.builds_on_old() })
    }

    fn carry_out(self, step: &Step, display: Vec<DisplayBlock>) -> Attempt {
        let leads_elsewhere = resolve(&self.path) != self.real;
        let is_as_shown = current(&self.real).is_ok_and(|text| text == self.old);
        if leads_elsewhere || !is_as_shown {
            if self.builds_on_old && was_last_written_by(step, &self.real) {
                return Attempt::PrepareAgain;
            }
            let stale = "The file changed while this edit waited, so nothing was written. Read it again";
            return Attempt::Done(failed(&stale));
        }
        if let Err(error) = self.write() {
            return Attempt::Done(failed(&error));
        }
        step.written.lock().insert(self.real, hash(&self.new));
        let message = format!("The file now has {} bytes.", self.new.len());
        Attempt::Done(ToolReturn { display, ..ToolReturn::ok("", message) })
    }

    fn write(&self) -> io::Result<()> {
        match self.old {
            Some(_) => replace(&self.real, &self.new),
            None => create(&self.real, &self.new),
        }
    }
}

/// Whether the file's text is what another edit of this step made it.
pub(crate) fn was_last_written_by(step: &Step, real: &Path) -> bool {
    let Ok(Some(text)) = current(real) else { return false };
    step.written.lock().get(real) == Some(&hash(&text))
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

fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut file = create_with_folders(path)?;
    let written = file.write_all(text.as_bytes());
    if written.is_err() {
        let _ = std::fs::remove_file(path);
    }
    written
}

fn create_with_folders(path: &Path) -> io::Result<File> {
    if let Ok(file) = File::create_new(path) {
        return Ok(file);
    }
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    File::create_new(path)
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
    draft.persist(path)?;
    Ok(())
}
