//! Reads what a stopped call names. It may all change meanwhile, so only what is opened here is ever checked or used.

use std::ffi::{OsStr, OsString};
use std::io::IoSliceMut;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat, fstat, open, openat2, readlinkat, statat};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use socket2::{SockAddr, Socket};

use crate::linux::sys::{self, own_descriptor};

const PAGE: usize = 4096;
const MAX_ADDRESS_BYTES: usize = 128;
/// The kernel gives up after as many.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub thread: i32,
}

/// A path in the caller's memory.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub caller: Caller,
    /// The caller's descriptor of the folder that it starts from.
    pub folder: i32,
    pub address: u64,
}

/// A name in a folder that is held open.
pub(super) struct Spot {
    pub folder: OwnedFd,
    pub name: OsString,
    /// The whole path, with no link in it but perhaps its last name.
    pub path: PathBuf,
    /// It was written with a final `/`.
    pub must_be_folder: bool,
}

/// What the kernel calls an open file. That of a pipe or a socket is not absolute.
pub(super) fn path_of(file: impl AsFd) -> Result<PathBuf, Errno> {
    link_text(CWD, own_descriptor(file).as_os_str())
}

/// A file that is surely at this path in the view.
pub(super) struct InView {
    pub file: OwnedFd,
    pub path: PathBuf,
}

impl InView {
    /// The links of /proc can lead out of the view, so the file is found again by the path that will be checked.
    pub fn of(reached: &OwnedFd) -> Result<Self, Errno> {
        let path = path_of(reached)?;
        if !path.is_absolute() {
            return Err(Errno::ACCESS);
        }
        let only_path = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = openat2(CWD, &path, only_path, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
        let wanted = fstat(reached)?;
        let found = fstat(&file)?;
        if found.st_dev != wanted.st_dev || found.st_ino != wanted.st_ino {
            return Err(Errno::ACCESS);
        }
        Ok(Self { file, path })
    }
}

impl Caller {
    pub fn new(thread: u32) -> Self {
        Self { thread: thread as i32 }
    }

    /// As much as can be read, since a short text may end just before memory that is not mapped.
    pub fn read(self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let base = address as usize;
        let in_first_page = length.min(PAGE - base % PAGE);
        let pieces = [
            RemoteIoVec { base, len: in_first_page },
            RemoteIoVec { base: base.wrapping_add(in_first_page), len: length - in_first_page },
        ];
        let mut bytes = vec![0; length];
        let read =
            process_vm_readv(nix::unistd::Pid::from_raw(self.thread), &mut [IoSliceMut::new(&mut bytes)], &pieces);
        bytes.truncate(read.map_err(|_| Errno::FAULT)?);
        Ok(bytes)
    }

    pub fn address(self, address: u64, length: u32) -> Result<SockAddr, Errno> {
        let length = length as usize;
        if !(size_of::<libc::sa_family_t>()..=MAX_ADDRESS_BYTES).contains(&length) {
            return Err(Errno::INVAL);
        }
        let given = sys::socket_address(&self.read(address, length)?).ok_or(Errno::INVAL)?;
        let Some(padded) = given.as_pathname() else { return Ok(given) };
        // Most programs give the length of the whole structure, in which the path ends at its first zero.
        let path = padded.as_os_str().as_bytes().split(|byte| *byte == 0).next().unwrap_or_default();
        SockAddr::unix(OsStr::from_bytes(path)).map_err(|_| Errno::INVAL)
    }

    fn status(self, field: &str, radix: u32) -> Result<u32, Errno> {
        let file = open(format!("/proc/{}/status", self.thread), OFlags::CLOEXEC, Mode::empty())?;
        // The fields that are needed come early.
        let mut start = [0; 256];
        let length = rustix::io::read(file, &mut start)?;
        let text = String::from_utf8_lossy(&start[..length]);
        let value = text.lines().find_map(|line| line.strip_prefix(field));
        value.and_then(|value| u32::from_str_radix(value.trim(), radix).ok()).ok_or(Errno::SRCH)
    }

    /// Has what this thread makes next get the permissions that the caller's would.
    pub fn adopt_umask(self) -> Result<(), Errno> {
        rustix::process::umask(Mode::from_raw_mode(self.status("Umask:", 8)?));
        Ok(())
    }

    /// The very socket that the caller has under this number.
    pub fn socket(self, descriptor: i32) -> Result<Socket, Errno> {
        let process = Pid::from_raw(self.status("Tgid:", 10)? as i32).ok_or(Errno::SRCH)?;
        Ok(pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, descriptor, PidfdGetfdFlags::empty())?.into())
    }

    /// A path that leads the warden where this one leads the caller.
    pub fn spell(self, folder: i32, path: &Path) -> PathBuf {
        let own = PathBuf::from(format!("/proc/{}", self.thread));
        if let Ok(rest) = path.strip_prefix("/proc/self").or(path.strip_prefix("/proc/thread-self")) {
            return own.join(rest);
        }
        if let Ok(rest) = path.strip_prefix("/dev/fd") {
            return own.join("fd").join(rest);
        }
        let start = if folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{folder}") };
        own.join(start).join(path)
    }
}

impl Named {
    pub fn text(self) -> Result<PathBuf, Errno> {
        let mut bytes = self.caller.read(self.address, libc::PATH_MAX as usize)?;
        bytes.truncate(bytes.iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?);
        Ok(OsString::from_vec(bytes).into())
    }

    /// The name itself, even if it is a link.
    pub fn spot(self) -> Result<Spot, Errno> {
        self.spot_of(&self.text()?)
    }

    pub fn spot_of(self, text: &Path) -> Result<Spot, Errno> {
        if text.as_os_str().is_empty() {
            return Err(Errno::NOENT);
        }
        Spot::at(&self.caller.spell(self.folder, text))
    }
}

impl Spot {
    fn at(path: &Path) -> Result<Self, Errno> {
        let whole = path.as_os_str().as_bytes();
        let end = whole.iter().rposition(|byte| *byte != b'/').ok_or(Errno::BUSY)? + 1;
        let start = whole[..end].iter().rposition(|byte| *byte == b'/').ok_or(Errno::INVAL)? + 1;
        let name = OsStr::from_bytes(&whole[start..end]);
        if name == "." || name == ".." {
            return Err(Errno::INVAL);
        }
        let only_folder = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let reached = open(OsStr::from_bytes(&whole[..start]), only_folder, Mode::empty())?;
        let InView { file: folder, path: real } = InView::of(&reached)?;
        Ok(Self { folder, name: name.to_owned(), path: real.join(name), must_be_folder: end < whole.len() })
    }

    pub fn status(&self) -> Result<Stat, Errno> {
        statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW)
    }

    /// `None` if nothing has that name.
    pub fn kind(&self) -> Result<Option<FileType>, Errno> {
        match self.status() {
            Ok(found) => Ok(Some(FileType::from_raw_mode(found.st_mode))),
            Err(Errno::NOENT) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    /// Where the name leads, if it is a link. A descriptor in /proc is followed by its file's name.
    pub fn followed(mut self, caller: Caller) -> Result<Self, Errno> {
        for _ in 0..MAX_LINKS {
            let leads_to = match link_text(&self.folder, &self.name) {
                Err(Errno::INVAL | Errno::NOENT) => return Ok(self),
                text => text?,
            };
            let is_nameless = !leads_to.is_absolute() || leads_to.as_os_str().as_bytes().ends_with(b" (deleted)");
            if self.path.starts_with("/proc") && is_nameless {
                return Ok(self);
            }
            let next = Self::at(&caller.spell(libc::AT_FDCWD, &self.path.with_file_name(leads_to)))?;
            // What the caller was given, such as its terminal, need not be in the view.
            if self.path.starts_with("/proc") && next.kind()?.is_none() {
                return Ok(self);
            }
            self = next;
        }
        Err(Errno::LOOP)
    }
}

fn link_text(folder: impl AsFd, name: &OsStr) -> Result<PathBuf, Errno> {
    Ok(OsString::from_vec(readlinkat(folder, name, Vec::new())?.into_bytes()).into())
}
