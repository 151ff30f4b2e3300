//! Puts in place the files of git whose contents decide what git does outside. Git writes each as a draft first.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, openat, renameat, unlinkat};
use rustix::io::Errno;

use super::caller::Spot;
use super::guard::Change;
use super::settings;
use crate::linux::sys::errno_of;

const MAX_BYTES: u64 = 512 << 20;
/// Of the copy that is being written. No command can open or replace a file with this ending.
const COPY_ENDING: &str = ".sayso-checked";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vetted {
    Settings,
    NestedSettings,
    Index,
}

/// `inner` is the path from the top of git's folder.
pub(super) fn is_index(inner: &Path) -> bool {
    let name = inner.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_of_branch = inner.starts_with("refs") || inner.starts_with("logs");
    !is_of_branch && (name == "index" || name.starts_with("sharedindex."))
}

/// Whether the change would get contents into an index or a copy unseen.
pub(super) fn is_way_round(inner: &Path, change: Change) -> bool {
    let is_copy = inner.to_string_lossy().to_lowercase().ends_with(COPY_ENDING);
    let brings_contents = !matches!(change, Change::Remove | Change::Attributes | Change::MakeFolder);
    brings_contents && (is_copy || is_index(inner))
}

/// Fails with `ACCESS` if the draft is not fit. It writes a copy, since the command may still hold the draft open.
pub(super) fn replace(vetted: Vetted, draft: &Spot, file: &Spot) -> Result<(), Errno> {
    let original = open(draft)?;
    let new = read(&original)?;
    let is_fit = match vetted {
        Vetted::Settings => settings::may_replace_own(&settings_in(file)?, text_of(&new)?),
        Vetted::NestedSettings => settings::may_replace_nested(&settings_in(file)?, text_of(&new)?),
        Vetted::Index => sayso_policy::is_sound_index(&new),
    };
    if !is_fit {
        return Err(Errno::ACCESS);
    }
    let mut name = file.name.clone();
    name.push(COPY_ENDING);
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let copy = openat(&file.folder, &name, flags, Mode::RUSR | Mode::WUSR).map_err(|_| Errno::ACCESS)?;
    let written = fill(copy.into(), &new, &original).map_err(|error| errno_of(&error));
    let replaced = written.and_then(|()| renameat(&file.folder, &name, &file.folder, &file.name));
    if replaced.is_err() {
        unlinkat(&file.folder, &name, AtFlags::empty())?;
        return replaced;
    }
    unlinkat(&draft.folder, &draft.name, AtFlags::empty())
}

/// Git tells by the index's time which files to read again.
fn fill(mut copy: File, bytes: &[u8], original: &File) -> io::Result<()> {
    let found = original.metadata()?;
    copy.write_all(bytes)?;
    copy.set_permissions(found.permissions())?;
    copy.set_modified(found.modified()?)
}

fn open(spot: &Spot) -> Result<File, Errno> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(openat(&spot.folder, &spot.name, flags, Mode::empty())?.into())
}

fn read(file: &File) -> Result<Vec<u8>, Errno> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes).map_err(|_| Errno::ACCESS)?;
    Ok(bytes)
}

fn text_of(bytes: &[u8]) -> Result<&str, Errno> {
    str::from_utf8(bytes).map_err(|_| Errno::ACCESS)
}

/// A new repository has none yet.
fn settings_in(spot: &Spot) -> Result<String, Errno> {
    match open(spot) {
        Err(Errno::NOENT) => Ok(String::new()),
        file => Ok(text_of(&read(&file?)?)?.to_owned()),
    }
}
