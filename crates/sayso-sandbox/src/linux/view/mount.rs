//! Builds a view in a new mount namespace, and makes it the root. Nothing is made in the machine's own folders.

use std::fs::{File, FileTimes, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nix::sched::{CloneFlags, unshare};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, mount_change, move_mount,
    open_tree, unmount,
};
use rustix::process::pivot_root;

use super::{Item, View};
use crate::Error;
use crate::linux::{Doing, sys};

// While the view is built, the root holds these.
const MACHINE: &str = "/machine";
const NEW: &str = "/new";
const MADE: &str = "/made";

/// The most names in a hidden folder to imitate, since each command waits for that.
const MAX_IMITATED: usize = 200;

const ADVICE: &str =
    "Ubuntu 24.04 needs an AppArmor profile with `userns` for sayso-run, and a container an unmasked /proc";

fn under(root: &str, path: &Path) -> PathBuf {
    Path::new(root).join(path.strip_prefix("/").unwrap_or(path))
}

/// Another confined command may swap a folder for a link at any time, so none is followed.
fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    Ok(openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

fn mount_empty(place: &Path, options: &std::ffi::CStr) -> io::Result<()> {
    Ok(mount("tmpfs", place, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, options)?)
}

impl View {
    /// `protected` are made read-only if they exist, as a second guard behind the warden.
    pub fn enter<'path>(&self, protected: impl Iterator<Item = &'path Path>) -> Result<(), Error> {
        stage().map_err(|why| Error(format!("cannot make mounts of its own: {why}. {ADVICE}")))?;
        for (count, (path, item)) in self.items.iter().enumerate() {
            match self.mount(path, item, &under(MADE, count.to_string().as_ref())) {
                // It has gone since the bounds were made.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(why) if *item == Item::Processes => {
                    return Err(Error(format!("cannot mount /proc: {why}. {ADVICE}")));
                }
                mounted => mounted.doing(format_args!("put {} in the sandbox", path.display()))?,
            }
        }
        for path in protected.filter(|path| self.is_writable(path)) {
            // The warden refuses to change it in any case.
            let _ = bind(&under(NEW, path), &under(NEW, path), Rights::Read);
        }
        leave_stage().doing("enter the sandbox's files")
    }

    /// `made` is a free name for a file of the sandbox's own.
    fn mount(&self, path: &Path, item: &Item, made: &Path) -> io::Result<()> {
        let place = under(NEW, path);
        let real = under(MACHINE, path);
        match item {
            Item::Entry => Ok(()),
            Item::Link(leads_to) => {
                std::fs::create_dir_all(place.parent().unwrap_or(&place))?;
                symlink(leads_to, &place)
            }
            // In a folder of the sandbox's own, a plain folder does as well as a mount.
            Item::Blank | Item::Scratch if self.is_on_own_ground(path) => std::fs::create_dir_all(&place),
            Item::Blank | Item::Scratch => {
                std::fs::create_dir(made)?;
                bind(made, &place, Rights::Write)
            }
            Item::Read(source) => self.bind_at(path, &under(MACHINE, source), Rights::Read),
            Item::Write(source) => self.bind_at(path, &under(MACHINE, source), Rights::Write),
            Item::Closed | Item::Device => self.bind_at(path, &real, Rights::Write),
            Item::Hidden => self.hide(path, &real.symlink_metadata()?, made),
            Item::StandIn(text) => {
                let original = real.metadata()?;
                // Git takes a file of the same size and time for unchanged.
                let padding = "\n".repeat((original.len() as usize).saturating_sub(text.len()));
                File::create_new(made)?.write_all([text, padding.as_str()].concat().as_bytes())?;
                dress(made, &original, original.permissions())?;
                self.bind_at(path, made, Rights::Read)
            }
            Item::Terminals => {
                std::fs::create_dir_all(&place)?;
                Ok(mount("devpts", &place, "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666,mode=620")?)
            }
            Item::Processes => {
                std::fs::create_dir_all(&place)?;
                Ok(mount("proc", &place, "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None)?)
            }
        }
    }

    /// Whether the folder around the path is the sandbox's own, so that a place to mount on may be made in it.
    fn is_on_own_ground(&self, path: &Path) -> bool {
        matches!(self.around(path), Item::Blank | Item::Scratch | Item::Hidden)
    }

    fn bind_at(&self, path: &Path, source: &Path, rights: Rights) -> io::Result<()> {
        let place = under(NEW, path);
        if self.is_on_own_ground(path) {
            if source.metadata()?.is_dir() {
                std::fs::create_dir_all(&place)?;
            } else {
                std::fs::create_dir_all(place.parent().unwrap_or(&place))?;
                File::create(&place)?;
            }
        }
        bind(source, &place, rights)
    }

    /// Puts something in its place that looks like it and cannot be opened, so git takes nothing for deleted.
    fn hide(&self, path: &Path, original: &Metadata, made: &Path) -> io::Result<()> {
        // What it leads to has its own bounds.
        if original.is_symlink() {
            return Ok(());
        }
        let place = under(NEW, path);
        if !original.is_dir() {
            imitate_file(made, original)?;
            return bind(made, &place, Rights::Read);
        }
        std::fs::create_dir(made)?;
        if self.has_items_under(path) {
            return bind(made, &place, Rights::Write);
        }
        let is_in_checkout = path.ancestors().skip(1).any(|above| under(NEW, above).join(".git").exists());
        let mut room = MAX_IMITATED;
        // Git would take a file that is missing from the imitation for deleted, so it is whole or closed.
        if !is_in_checkout || imitate_folder(made, &under(MACHINE, path), &mut room).is_err() {
            std::fs::set_permissions(made, Permissions::from_mode(0o000))?;
        }
        bind(made, &place, Rights::Read)
    }
}

fn imitate_file(made: &Path, original: &Metadata) -> io::Result<()> {
    File::create_new(made)?.set_len(original.len())?;
    dress(made, original, Permissions::from_mode(original.permissions().mode() & 0o100))
}

/// It cannot be listed, but git finds the files that it tracks there unchanged. Otherwise `git stash` fails.
fn imitate_folder(made: &Path, real: &Path, room: &mut usize) -> io::Result<()> {
    for entry in real.read_dir()? {
        *room = room.checked_sub(1).ok_or(ErrorKind::QuotaExceeded)?;
        let entry = entry?;
        let original = entry.metadata()?;
        let inner = made.join(entry.file_name());
        if original.is_dir() {
            std::fs::create_dir(&inner)?;
            imitate_folder(&inner, &entry.path(), room)?;
        } else if original.is_file() {
            imitate_file(&inner, &original)?;
        } else {
            return Err(ErrorKind::Unsupported.into());
        }
    }
    std::fs::set_permissions(made, Permissions::from_mode(0o100))
}

fn dress(file: &Path, original: &Metadata, permissions: Permissions) -> io::Result<()> {
    let file = File::open(file)?;
    file.set_times(FileTimes::new().set_modified(original.modified()?))?;
    file.set_permissions(permissions)
}

#[derive(Clone, Copy, PartialEq)]
enum Rights {
    Read,
    Write,
}

fn bind(source: &Path, place: &Path, rights: Rights) -> io::Result<()> {
    let place = open_exactly(place)?;
    let whole = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_EMPTY_PATH;
    let tree = open_tree(open_exactly(source)?, "", whole | OpenTreeFlags::OPEN_TREE_CLOEXEC)?;
    if rights == Rights::Read {
        sys::make_read_only(&tree)?;
    }
    let by_descriptors = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(&tree, "", &place, "", by_descriptors)?)
}

/// Moves into an empty root, with the machine's files and the new view side by side in it.
fn stage() -> io::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC)?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    // Any folder would do. It is itself again once the root has moved.
    let stage = "/tmp";
    mount_empty(stage.as_ref(), c"mode=755")?;
    for folder in [MACHINE, NEW, MADE] {
        std::fs::create_dir(under(stage, folder.as_ref()))?;
    }
    pivot_root(stage, under(stage, MACHINE.as_ref()))?;
    std::env::set_current_dir("/")?;
    mount_empty(NEW.as_ref(), c"mode=755")
}

/// With both arguments the same, the old root lies on top of the new one, and can be taken off it.
fn leave_stage() -> io::Result<()> {
    std::env::set_current_dir(NEW)?;
    pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")
}
