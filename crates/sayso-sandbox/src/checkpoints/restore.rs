//! Puts earlier versions back on the disk. No link is followed, so nothing can lead it out of the workspace.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RawMode, chmodat, fchmod, fstat, mkdirat, openat, renameat, statat,
    symlinkat, unlinkat,
};
use rustix::io::Errno;

use super::scan::open_folder;
use super::version::{Stamp, is_kind, now_in_nanos};
use super::{At, Change, Error, Kind, Version, Workspace};

/// A file is written under this name and then renamed, so a kill never leaves half of one.
pub(super) const DRAFT: &str = ".sayso-undo";

pub(super) struct Restorer<'a> {
    workspace: &'a Workspace,
    /// When the latest look ended, in nanoseconds since 1970.
    looked: i64,
}

fn mode_of(version: &Version) -> Mode {
    Mode::from_raw_mode(RawMode::from(version.mode))
}

impl<'a> Restorer<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, looked: now_in_nanos() }
    }

    /// `changes` are sorted by path, so a folder comes before what is in it.
    pub fn restore(&self, changes: &[Change]) -> Result<(), Error> {
        let was_folder = |change: &&Change| is_kind(change.old, Kind::Folder);
        for change in changes.iter().rev() {
            self.check_untouched(&change.path)?;
            self.clear(change)?;
        }
        for change in changes {
            if let Some(old) = &change.old {
                self.check_untouched(&change.path)?;
                self.put(&change.path, old)?;
            }
        }
        for change in changes.iter().rev().filter(was_folder) {
            let mode = change.old.as_ref().map_or(Mode::RWXU, mode_of);
            self.in_folder_of(&change.path, |folder, name| fchmod(open_folder(folder, name)?, mode))?;
        }
        Ok(())
    }

    /// No checkpoint holds what somebody has written since the latest look.
    fn check_untouched(&self, path: &Path) -> Result<(), Error> {
        let found = rustix::fs::lstat(self.workspace.root.join(path)).ok();
        let Some(found) = found.filter(|found| !FileType::from_raw_mode(found.st_mode).is_dir()) else { return Ok(()) };
        let now = Stamp::of(&found);
        let known = self.workspace.top().and_then(|top| top.nearest(path));
        let is_untouched = match known {
            None => false,
            // It is reached through a link, which is about to make way for a folder.
            Some((reached, _)) if reached != path => true,
            // Removing another name of the same file moves only `changed`.
            Some((_, node)) => {
                node.stamp.map_or(now.modified <= self.looked, |then| Stamp { changed: now.changed, ..then } == now)
            }
        };
        if is_untouched { Ok(()) } else { Err(Error::ChangedMeanwhile(path.to_owned())) }
    }

    /// Removes what is there, unless the earlier version can simply take its place.
    fn clear(&self, change: &Change) -> Result<(), Error> {
        let must_be_folder = change.old.map(|old| old.kind == Kind::Folder);
        let cleared = self.try_in_folder_of(&change.path, |folder, name| {
            let is_folder = FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode).is_dir();
            if must_be_folder == Some(is_folder) {
                return Ok(());
            }
            if is_folder {
                // A killed undo may have left it.
                let _ = open_folder(folder, name).and_then(|inner| unlinkat(inner, DRAFT, AtFlags::empty()));
            }
            unlinkat(folder, name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })
        });
        match cleared {
            // Its folder is not back yet.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ACCESS) if change.new.is_none() => Ok(()),
            Err(Errno::NOENT) => Ok(()),
            // It holds files that are not the step's, and stays for them.
            Err(Errno::NOTEMPTY | Errno::EXIST) if change.old.is_none() => Ok(()),
            other => other.at(&change.path),
        }
    }

    fn put(&self, path: &Path, version: &Version) -> Result<(), Error> {
        let contents = self.workspace.contents(version, path)?;
        self.in_folder_of(path, |folder, name| {
            if version.kind == Kind::Folder {
                return make_folder(folder, name);
            }
            let _ = unlinkat(folder, DRAFT, AtFlags::empty());
            let written = match version.kind {
                Kind::Link => symlinkat(OsStr::from_bytes(&contents), folder, DRAFT),
                _ => write_draft(folder, &contents, mode_of(version)),
            };
            written.and_then(|()| renameat(folder, DRAFT, folder, name)).inspect_err(|_| {
                let _ = unlinkat(folder, DRAFT, AtFlags::empty());
            })
        })
    }

    fn in_folder_of(&self, path: &Path, work: impl FnOnce(&OwnedFd, &OsStr) -> Result<(), Errno>) -> Result<(), Error> {
        self.try_in_folder_of(path, work).at(path)
    }

    /// A folder that is read-only is opened up for as long as the work takes.
    fn try_in_folder_of(
        &self,
        path: &Path,
        work: impl FnOnce(&OwnedFd, &OsStr) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        let mut names = path.iter();
        let name = names.next_back().ok_or(Errno::INVAL)?;
        let folder = names.try_fold(open_folder(CWD, &self.workspace.root)?, open_folder)?;
        let mode = Mode::from_raw_mode(fstat(&folder)?.st_mode);
        if mode.contains(Mode::RWXU) {
            return work(&folder, name);
        }
        fchmod(&folder, mode | Mode::RWXU)?;
        work(&folder, name).and(fchmod(&folder, mode))
    }
}

fn make_folder(parent: &OwnedFd, name: &OsStr) -> Result<(), Errno> {
    match mkdirat(parent, name, Mode::RWXU) {
        // The step may have closed it.
        Err(Errno::EXIST) if matches!(open_folder(parent, name), Err(Errno::ACCESS)) => {
            chmodat(parent, name, Mode::RWXU, AtFlags::empty())
        }
        Err(Errno::EXIST) => Ok(()),
        made => made,
    }
}

fn write_draft(folder: &OwnedFd, contents: &[u8], mode: Mode) -> Result<(), Errno> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut draft = File::from(openat(folder, DRAFT, flags, Mode::RUSR)?);
    draft.write_all(contents).map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))?;
    fchmod(&draft, mode)
}
