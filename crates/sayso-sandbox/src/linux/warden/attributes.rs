//! Changes modes and times for the command. Landlock does not cover these, so none is ever left to the kernel.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, chmod, fstat, open, utimensat};
use rustix::io::Errno;

use super::caller::{Caller, InView, Named, path_of};
use super::guard::{Bound, Change};
use super::serving::{Answer, Reply, Warden};
use crate::linux::sys::own_descriptor;

const NOW: Timespec = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };

/// How a call spells each of its two times.
#[derive(Clone, Copy)]
pub(super) enum Precision {
    #[cfg(target_arch = "x86_64")]
    Seconds,
    #[cfg(target_arch = "x86_64")]
    Microseconds,
    Nanoseconds,
}

impl Warden<'_> {
    pub(super) fn set_mode(&self, file: OwnedFd, mode: u32) -> Answer<'_> {
        let mode = Mode::from_raw_mode(mode);
        // So `chmod -R u+w .` does not fail at the files that it would leave as they are.
        let is_unchanged = Mode::from_raw_mode(fstat(&file)?.st_mode) == mode;
        if !is_unchanged {
            let file = self.changeable(file)?;
            let path = path_of(&file)?;
            // Git outside would prune what it cannot see to be in use.
            let needed = if path.is_dir() { Mode::RUSR | Mode::XUSR } else { Mode::RUSR };
            if !mode.contains(needed) && self.guard.is_in_repository(&path) {
                return Err(self.refuse(&path, Bound::Repository));
            }
            self.written.add(&path);
            chmod(own_descriptor(&file), mode)?;
        }
        Ok(Reply::Done)
    }

    pub(super) fn set_times(&self, file: OwnedFd, times: &Timestamps) -> Answer<'_> {
        let file = self.changeable(file)?;
        utimensat(CWD, own_descriptor(&file), times, AtFlags::empty())?;
        Ok(Reply::Done)
    }

    fn changeable(&self, file: OwnedFd) -> Result<OwnedFd, Errno> {
        let is_nameless = fstat(&file)?.st_nlink == 0 || !path_of(&file)?.is_absolute();
        if is_nameless {
            return Ok(file);
        }
        let InView { file, path } = InView::of(&file)?;
        // The terminals there are the sandbox's own.
        if !path.starts_with("/dev/pts")
            && let Err(bound) = self.guard.check(&path, Change::Attributes)
        {
            return Err(self.refuse(&path, bound));
        }
        if self.guard.hard_links.is_protected(&fstat(&file)?) {
            return Err(self.refuse(&path, Bound::Protected));
        }
        Ok(file)
    }
}

impl Caller {
    /// The file that the caller has under this number.
    pub fn file(self, descriptor: i32) -> Result<OwnedFd, Errno> {
        let path = format!("/proc/{}/fd/{descriptor}", self.thread);
        open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).map_err(|_| Errno::BADF)
    }

    pub fn times(self, address: u64, precision: Precision) -> Result<Timestamps, Errno> {
        if address == 0 {
            return Ok(Timestamps { last_access: NOW, last_modification: NOW });
        }
        let number = |at: usize| {
            let bytes = self.read(address.wrapping_add((at * size_of::<i64>()) as u64), size_of::<i64>())?;
            bytes.try_into().map(i64::from_ne_bytes).map_err(|_| Errno::FAULT)
        };
        let time = |at: usize| -> Result<Timespec, Errno> {
            Ok(match precision {
                #[cfg(target_arch = "x86_64")]
                Precision::Seconds => Timespec { tv_sec: number(at)?, tv_nsec: 0 },
                #[cfg(target_arch = "x86_64")]
                Precision::Microseconds => {
                    Timespec { tv_sec: number(2 * at)?, tv_nsec: number(2 * at + 1)?.saturating_mul(1000) }
                }
                Precision::Nanoseconds => Timespec { tv_sec: number(2 * at)?, tv_nsec: number(2 * at + 1)? },
            })
        };
        Ok(Timestamps { last_access: time(0)?, last_modification: time(1)? })
    }
}

impl Named {
    /// The file itself. With no path, that is the one of the descriptor.
    pub fn file(self, flags: AtFlags) -> Result<OwnedFd, Errno> {
        if self.address == 0 {
            return self.caller.file(self.folder);
        }
        let text = self.text()?;
        if text == Path::new("") {
            return if flags.contains(AtFlags::EMPTY_PATH) { self.caller.file(self.folder) } else { Err(Errno::NOENT) };
        }
        let mut only_path = OFlags::PATH | OFlags::CLOEXEC;
        only_path.set(OFlags::NOFOLLOW, flags.contains(AtFlags::SYMLINK_NOFOLLOW));
        open(self.caller.spell(self.folder, &text), only_path, Mode::empty())
    }
}
