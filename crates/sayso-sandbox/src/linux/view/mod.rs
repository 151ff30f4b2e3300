//! The files that a command sees: what stands at each path. The nearest path above a file says what holds for it.

mod mount;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::io::IsTerminal;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sayso_policy::bounds::{ExitWord, is_cache_of_programs};

use super::callback::RUN_GIT;
use super::{Doing, OWN_FOLDER, sys};
use crate::{Error, Job};

pub const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
#[rustfmt::skip]
const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"), ("/dev/stdin", "/proc/self/fd/0"), ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"), ("/dev/ptmx", "pts/ptmx"),
];
/// Each name beside an entry takes a mount of its own to hide.
const MAX_NEIGHBOURS: usize = 2000;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    /// An empty folder, in which only other items stand.
    Blank,
    /// An empty folder to write in.
    Scratch,
    /// This file or folder of the machine.
    Read(PathBuf),
    Write(PathBuf),
    /// The machine's folder, for the sake of an entry in it.
    Closed,
    /// A name in a closed folder that may be made or removed.
    Entry,
    Hidden,
    StandIn(String),
    Link(PathBuf),
    Device,
    Terminals,
    Processes,
}

pub struct View {
    items: BTreeMap<PathBuf, Item>,
    /// The caches that the user's programs outside use too.
    users_caches: Vec<PathBuf>,
}

/// Where the program is kept whose place the shim has taken.
pub fn kept_program(place: &Path) -> PathBuf {
    Path::new(OWN_FOLDER).join("programs").join(place.strip_prefix("/").unwrap_or(place))
}

impl View {
    /// Of two items at one path, the later wins.
    pub fn of(job: &Job) -> Result<Self, Error> {
        let bounds = &job.bounds;
        let mut view = Self { items: BTreeMap::new(), users_caches: Vec::new() };
        view.put(&bounds.home, Item::Blank);
        for link in &bounds.links {
            view.put(&link.path, Item::Link(link.leads_to.clone()));
        }
        for folder in &bounds.scratch {
            view.put(folder, Item::Scratch);
        }
        for path in bounds.read.iter().filter(|path| path.exists()) {
            view.put(path, Item::Read(path.clone()));
        }
        for cache in &bounds.caches {
            view.add_cache(cache, job)?;
        }
        for path in bounds.write.iter().filter(|path| path.exists()) {
            view.put(path, Item::Write(path.clone()));
        }
        for entry in &bounds.entries {
            view.open_entry(entry)?;
        }
        for path in bounds.hidden.iter().chain([&job.state]) {
            view.put(path, Item::Hidden);
        }
        for stand_in in &bounds.stand_ins {
            view.put(&stand_in.path, Item::StandIn(stand_in.text.clone()));
        }
        view.add_system();
        view.add_shims(job)?;
        view.drop_needless();
        Ok(view)
    }

    fn put(&mut self, path: impl AsRef<Path>, item: Item) {
        self.items.insert(path.as_ref().to_owned(), item);
    }

    /// The item at the path, or else the nearest above it.
    fn holding(&self, path: &Path) -> &Item {
        path.ancestors().find_map(|above| self.items.get(above)).unwrap_or(&Item::Blank)
    }

    fn around(&self, path: &Path) -> &Item {
        path.parent().map_or(&Item::Blank, |folder| self.holding(folder))
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        matches!(self.holding(path), Item::Write(_) | Item::Scratch | Item::Entry)
    }

    /// Whether what is written at the path outlasts the command.
    pub fn is_shared(&self, path: &Path) -> bool {
        matches!(self.holding(path), Item::Write(_) | Item::Entry)
    }

    /// Whether the path lies in a folder of the machine that is there inside.
    pub fn shows(&self, path: &Path) -> bool {
        !matches!(self.holding(path), Item::Blank | Item::Scratch)
    }

    /// Whether what is written at the path ends with the command.
    pub fn is_scratch(&self, path: &Path) -> bool {
        *self.holding(path) == Item::Scratch
    }

    /// Whether the path is absent outside too, in a folder where the command could have removed it.
    pub fn shows_removal_of(&self, path: &Path) -> bool {
        let is_absent = path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound);
        is_absent && matches!(self.holding(path), Item::Write(_))
    }

    pub fn is_hidden(&self, path: &Path) -> bool {
        matches!(self.holding(path), Item::Hidden | Item::StandIn(_))
    }

    /// Whether nothing of the machine is at the path, whatever is there outside.
    pub fn leaves_out(&self, path: &Path) -> bool {
        *self.holding(path) == Item::Blank && !self.has_items_under(path) && !path.starts_with("/dev")
    }

    /// Whether anything else stands under the folder, which would get out from under its bounds if that moved.
    pub fn has_items_under(&self, folder: &Path) -> bool {
        let mut from_here = self.items.range(folder.to_owned()..).map(|(path, _)| path);
        from_here.find(|path| *path != folder).is_some_and(|path| path.starts_with(folder))
    }

    pub fn is_in_users_cache(&self, path: &Path) -> bool {
        self.users_caches.iter().any(|cache| path.starts_with(cache))
    }

    fn add_cache(&mut self, cache: &Path, job: &Job) -> Result<(), Error> {
        // The agent's own program may lie in it, and a place for that can be made only in an empty folder.
        let holds_readable = job.bounds.read.iter().any(|path| path.starts_with(cache));
        let item = if cache.exists() && !is_cache_of_programs(cache) {
            self.users_caches.push(cache.to_owned());
            Item::Write(cache.to_owned())
        } else if holds_readable {
            Item::Scratch
        } else {
            Item::Write(own_cache(cache, &job.state)?)
        };
        self.put(cache, item);
        Ok(())
    }

    /// Making or replacing a name takes its real folder. All else in that folder stays as hidden as it was.
    fn open_entry(&mut self, entry: &Path) -> Result<(), Error> {
        if self.is_shared(entry) {
            return Ok(());
        }
        let Some(folder) = entry.ancestors().skip(1).find(|above| above.is_dir()) else { return Ok(()) };
        let Some(first_made) = entry.ancestors().find(|above| above.parent() == Some(folder)) else { return Ok(()) };
        if !self.shows(folder) {
            let neighbours = std::fs::read_dir(folder).doing(format_args!("list {}", folder.display()))?;
            for (count, neighbour) in neighbours.enumerate() {
                if count == MAX_NEIGHBOURS {
                    return Err(Error(format!("{} has too many files to open just one of them", folder.display())));
                }
                let neighbour = neighbour.doing(format_args!("list {}", folder.display()))?;
                self.items.entry(neighbour.path()).or_insert(Item::Hidden);
            }
        }
        if !self.is_shared(folder) {
            self.put(folder, Item::Closed);
        }
        self.put(first_made, Item::Entry);
        Ok(())
    }

    /// Every name is looked up at the warden's own name server.
    fn add_system(&mut self) {
        self.put("/dev", Item::Blank);
        self.put("/dev/shm", Item::Scratch);
        self.put("/dev/pts", Item::Terminals);
        self.put("/proc", Item::Processes);
        self.put(OWN_FOLDER, Item::Blank);
        for device in DEVICES {
            self.put(device, Item::Device);
        }
        // The command's `/dev/pts` is its own, so the caller's terminal needs a name elsewhere. `ttyname` looks here.
        if let Some(terminal) = callers_terminal() {
            self.put("/dev/console", Item::Read(terminal));
        }
        for (link, leads_to) in DEVICE_LINKS {
            self.put(link, Item::Link(leads_to.into()));
        }
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let services = std::fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
        let others: Vec<&str> = services.lines().filter(|line| !line.trim_start().starts_with("hosts")).collect();
        for (file, text) in [
            ("/etc/resolv.conf", "nameserver 127.0.0.1\n".to_owned()),
            ("/etc/hosts", format!("127.0.0.1 localhost {machine}\n::1 localhost\n")),
            ("/etc/nsswitch.conf", format!("{}\nhosts: files dns\n", others.join("\n"))),
        ] {
            if let Ok(real) = std::fs::canonicalize(file) {
                self.put(real, Item::StandIn(text));
            }
        }
    }

    /// A shim in the program's very place is found however the command looks for it.
    fn add_shims(&mut self, job: &Job) -> Result<(), Error> {
        let mut names = BTreeSet::new();
        for exit in &job.bounds.exits {
            let Some(ExitWord::Known(name)) = exit.words.first() else { continue };
            names.insert(name.as_str());
            // A hook that runs inside for it may need `git lfs` outside.
            if RUN_GIT.contains(&name.as_str()) {
                names.insert("git");
            }
        }
        // That one asks by itself.
        names.remove("sayso");
        for name in names {
            let shim = std::env::current_exe().doing("find Sayso's own program")?;
            for found in self.programs_named(name.as_ref()) {
                let real = found.canonicalize().doing(format_args!("follow {}", found.display()))?;
                self.put(kept_program(&real), Item::Read(real.clone()));
                self.put(real, Item::Read(shim.clone()));
            }
        }
        Ok(())
    }

    /// The folders of the user's `PATH` that no confined command can put a program in.
    pub fn safe_path(&self) -> Vec<PathBuf> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path).filter(|folder| self.is_out_of_reach(folder)).collect()
    }

    /// Each program of that name in those folders.
    pub fn programs_named(&self, name: &OsStr) -> Vec<PathBuf> {
        let is_program = |file: &PathBuf| {
            file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
        };
        let files = self.safe_path().into_iter().map(|folder| folder.join(name));
        files.filter(|file| is_program(file) && self.is_out_of_reach(file)).collect()
    }

    fn is_out_of_reach(&self, path: &Path) -> bool {
        path.is_absolute() && !self.is_shared(path) && path.canonicalize().is_ok_and(|real| !self.is_shared(&real))
    }

    /// Each mount costs time, and files cannot be renamed from one to another.
    fn drop_needless(&mut self) {
        let paths: Vec<PathBuf> = self.items.keys().cloned().collect();
        for path in paths {
            let is_own = |source: &PathBuf| *source == path;
            let is_needless = match (&self.items[&path], self.around(&path)) {
                (Item::Read(source), Item::Read(_) | Item::Write(_) | Item::Entry) => is_own(source),
                (Item::Write(source), Item::Write(_) | Item::Entry) => is_own(source),
                (Item::Hidden, Item::Blank | Item::Scratch | Item::Hidden) => true,
                (Item::Link(_), around) => !matches!(around, Item::Blank | Item::Scratch | Item::Hidden),
                _ => false,
            };
            if is_needless {
                self.items.remove(&path);
            }
        }
    }
}

/// The terminal that the command is given as a standard file, if it has a name here.
fn callers_terminal() -> Option<PathBuf> {
    let given = sys::standard_files().into_iter().find(IsTerminal::is_terminal)?;
    let descriptor = sys::own_descriptor(given);
    let path = descriptor.read_link().ok()?;
    let opened = descriptor.metadata().ok()?;
    let named = path.symlink_metadata().ok()?;
    let is_same = opened.dev() == named.dev() && opened.ino() == named.ino();
    // Opening `ptmx` would make a new terminal outside.
    (is_same && !path.ends_with("ptmx")).then_some(path)
}

/// The folder that the sandbox keeps in a cache's place, so that the home gets no new folders.
fn own_cache(cache: &Path, state: &Path) -> Result<PathBuf, Error> {
    let own = state.join("caches").join(&sayso_policy::digest(&cache.to_string_lossy())[..16]);
    DirBuilder::new().recursive(true).mode(0o700).create(&own).doing(format_args!("make {}", own.display()))?;
    sayso_policy::try_resolve(&own).doing("find the sandbox's folder")
}
