//! Where a session works, and the one meaning of a path.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use crate::bounds::folders;
use crate::disk::{self, Allowance};
use crate::effect::Access;
use crate::glossary::Glossary;
use crate::rule_files::{ADMIN_FOLDER, RuleFile};
use crate::shell::FRESH_PATH;
use crate::{firmlinks, repository, toolchains};

/// The kernel gives up on a path after this many links, so nothing can be reached through more.
const MAX_LINKS: usize = 40;

/// The folders that give a session's paths their meaning. Links in them are resolved.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub(crate) home: PathBuf,
    pub(crate) start: PathBuf,
    pub(crate) roots: Vec<PathBuf>,
    /// The folder that the checkouts of the workspace's repository share.
    pub(crate) repository: Option<PathBuf>,
    pub(crate) gate_paths: Vec<PathBuf>,
    pub(crate) rule_files: Vec<RuleFile>,
    /// Files that hold secrets though their names do not say so.
    pub(crate) secret_files: Vec<PathBuf>,
    pub(crate) glossary: &'static Glossary,
    /// Why the rest may be wrong.
    doubt: Option<String>,
}

/// A path in the three spellings that rules care about.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    /// Absolute, with no link followed.
    pub written: PathBuf,
    /// The directory entry itself: every link followed but the last.
    pub entry: PathBuf,
    pub real: PathBuf,
}

impl Target {
    pub fn plain(path: &Path) -> Self {
        Self { written: path.into(), entry: path.into(), real: path.into() }
    }

    /// An entry of this folder, with no link of its own followed.
    pub fn child(&self, name: &OsStr) -> Self {
        let mut entry = self.real.join(name);
        firmlinks::respell(&mut entry);
        Self { written: self.written.join(name), real: entry.clone(), entry }
    }

    pub fn any(&self, test: impl Fn(&Path) -> bool) -> bool {
        let differs = |other: &Path| other.as_os_str() != self.real.as_os_str();
        test(&self.real) || [&self.entry, &self.written].into_iter().any(|path| differs(path) && test(path))
    }

    /// Whether all that the access can reach passes the test. A change may replace a link, or go through it.
    pub fn all_reached(&self, access: Access, test: impl Fn(&Path) -> bool) -> bool {
        test(&self.real) && (!access.changes() || test(&self.entry))
    }
}

impl Place {
    /// The workspace is the git root of `start`, else `start`. It is never `home` or a folder above it.
    pub fn new(start: &Path, home: &Path) -> Self {
        let (place, unseen) = disk::watched(Allowance::Unlimited, || Self::find(start, home));
        Self { doubt: unseen.failure.map(|failure| failure.why), ..place }
    }

    fn find(start: &Path, home: &Path) -> Self {
        let start = resolve(start);
        let home = resolve(home);
        let root = [git_root(&start), Some(&start)].into_iter().flatten().find(|root| !home.starts_with(root));
        let roots = root.map(Path::to_owned).into_iter().collect();
        let repository = root.and_then(repository::shared_folder);
        Self {
            home,
            start,
            roots,
            repository,
            gate_paths: Vec::new(),
            rule_files: vec![RuleFile::at(ADMIN_FOLDER.as_ref())],
            secret_files: Vec::new(),
            glossary: Glossary::empty(),
            doubt: None,
        }
    }

    /// What could not be looked at while it was made. With a doubt nothing is allowed unasked, so do not keep it.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    pub fn add_doubt(&mut self, why: String) {
        self.doubt.get_or_insert(why);
    }

    fn resolve_or_doubt(&mut self, path: &Path) -> PathBuf {
        try_resolve(path).unwrap_or_else(|error| {
            self.add_doubt(error.to_string());
            path.to_owned()
        })
    }

    /// Tells it which files and tool names agents have.
    #[must_use]
    pub fn with_glossary(self, glossary: &'static Glossary) -> Self {
        Self { glossary, ..self }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn glossary(&self) -> &'static Glossary {
        self.glossary
    }

    /// Adds a folder to the workspace, unless it is the home folder or one above it.
    pub fn add_folder(&mut self, folder: &Path) {
        let folder = self.resolve_or_doubt(&self.start.join(self.expand_home(folder)));
        if !self.home.starts_with(&folder) {
            self.roots.push(folder);
        }
    }

    /// Names a file or folder of the gate's own, which no rule or mode lets an agent change.
    pub fn protect(&mut self, path: &Path) {
        let real = self.resolve_or_doubt(path);
        self.gate_paths.push(real);
    }

    /// Names a file that holds secrets, whatever it is called.
    pub fn keep_secret(&mut self, path: &Path) {
        let real = self.resolve_or_doubt(path);
        self.secret_files.push(real);
    }

    pub(crate) fn is_secret_file(&self, path: &Path) -> bool {
        self.glossary.is_secret_file(path) || self.secret_files.iter().any(|file| strip_folded(path, file).is_some())
    }

    /// The workspace's main folder, or the starting folder if there is no workspace.
    pub fn root(&self) -> &Path {
        self.roots.first().unwrap_or(&self.start)
    }

    pub fn is_in_repository(&self) -> bool {
        self.repository.is_some()
    }

    /// Whether a resolved path is in the workspace.
    pub fn contains(&self, real: &Path) -> bool {
        self.roots.iter().any(|root| real.starts_with(root))
    }

    /// The workspace's folders, without the one that stands for what `mktemp` will make.
    pub(crate) fn lasting_roots(&self) -> impl Iterator<Item = &Path> {
        let fresh_name = Path::new(FRESH_PATH).file_name();
        self.roots.iter().map(PathBuf::as_path).filter(move |root| root.file_name() != fresh_name)
    }

    /// Whether it is in the temporary folder, and not in a home, a workspace or a folder of the gate that lies there.
    pub(crate) fn is_temporary(&self, real: &Path) -> bool {
        let gate_paths = self.gate_paths.iter().map(PathBuf::as_path);
        let mut kept = self.lasting_roots().chain(gate_paths).chain([self.home.as_path()]);
        real.starts_with(folders::temporary()) && !kept.any(|folder| real.starts_with(folder))
    }

    /// Whether reading a resolved path needs no rule, unless it is a secret.
    pub(crate) fn is_free_to_read(&self, real: &Path) -> bool {
        self.contains(real) || toolchains::is_free(real, &self.home)
    }

    /// Whether only a rule that names the file can cover this access.
    pub(crate) fn is_sensitive(&self, access: Access, target: &Target) -> bool {
        let glossary = self.glossary;
        match access {
            Access::List => false,
            Access::Read => target.any(|path| self.is_secret_file(path)),
            Access::Write | Access::Mention | Access::WorkIn => {
                target.any(|path| self.is_secret_file(path) || glossary.runs_later(path))
            }
        }
    }

    /// Replaces a leading `~` with the home folder.
    pub fn expand_home<'path>(&self, path: &'path Path) -> Cow<'path, Path> {
        path.strip_prefix("~").map_or(Cow::Borrowed(path), |rest| Cow::Owned(self.home.join(rest)))
    }

    /// `base` has no links in it.
    pub(crate) fn target(&self, base: &Path, path: &Path) -> Target {
        let (base, path) = match self.roots.iter().find_map(|root| Some((root, path.strip_prefix(root).ok()?))) {
            Some((root, rest)) => (root.as_path(), rest),
            None => (base, path),
        };
        let mut entry = base.to_owned();
        let mut links = Vec::new();
        let last = path.file_name();
        follow(&mut entry, last.and(path.parent()).unwrap_or(path), &mut links);
        let mut real = entry.clone();
        if let Some(name) = last {
            follow(&mut real, name.as_ref(), &mut links);
            entry.push(name);
            firmlinks::respell(&mut entry);
        }
        Target { written: lexical(base, path), entry, real }
    }
}

/// The absolute path with every link followed, up to one that depends on a process. It need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_noting_links(path, &mut Vec::new())
}

/// The same, and adds each link that it follows to `links`.
pub(crate) fn resolve_noting_links(path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    if disk::is_surely_without_links(path) {
        return path.components().collect();
    }
    let mut real = if path.is_absolute() { PathBuf::new() } else { current_folder() };
    follow(&mut real, path, links);
    real
}

/// [`resolve`], or an error if a link on the way may have been missed.
pub fn try_resolve(path: &Path) -> std::io::Result<PathBuf> {
    failing_on_doubt(|| resolve(path))
}

pub(crate) fn failing_on_doubt<T>(look: impl FnOnce() -> T) -> std::io::Result<T> {
    let (found, unseen) = disk::watched(Allowance::Unlimited, look);
    match unseen.failure {
        Some(failure) => Err(std::io::Error::new(failure.kind, failure.why)),
        None => Ok(found),
    }
}

/// Like `starts_with` and much faster, for a folder that is spelt with no needless `/` or `.`.
pub fn is_under(path: &Path, folder: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(folder.as_os_str().as_encoded_bytes()) && path.starts_with(folder)
}

fn current_folder() -> PathBuf {
    disk::noting(".".as_ref(), std::env::current_dir().map(Some)).unwrap_or_default()
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut Vec<PathBuf>) {
    for component in path.components() {
        if depends_on_process(real) {
            // The rest stays as it is written, since not even `..` can be told from here.
            real.push(component);
            continue;
        }
        step(real, component);
        firmlinks::respell(real);
        // For us /proc/self would lead to the gate's own process.
        let may_follow = links.len() < MAX_LINKS && real.as_os_str() != "/proc/self" && !depends_on_process(real);
        if may_follow
            && matches!(component, Component::Normal(_))
            && let Some(link) = disk::read_link(real)
        {
            links.push(real.clone());
            real.pop();
            follow(real, &link, links);
        }
    }
}

/// Whether a resolved path goes through the folder or the open files of a process. Where it leads depends on who opens
/// it and when, so it is in no workspace.
pub(crate) fn depends_on_process(real: &Path) -> bool {
    let bytes = real.as_os_str().as_encoded_bytes();
    if bytes.starts_with(b"/dev/fd") {
        return real.starts_with("/dev/fd");
    }
    let Some(in_proc) = bytes.strip_prefix(b"/proc/") else { return false };
    let mut names = in_proc.split(|byte| *byte == b'/');
    let process = names.next().unwrap_or_default();
    let entry = names.next().unwrap_or_default();
    process == b"thread-self" || matches!(entry, b"cwd" | b"exe" | b"fd" | b"map_files" | b"task")
}

/// Joins the two and removes `.` and `..`, without asking the file system.
pub fn lexical(base: &Path, path: &Path) -> PathBuf {
    let mut joined = base.to_owned();
    for component in path.components() {
        step(&mut joined, component);
    }
    joined
}

fn step(path: &mut PathBuf, component: Component<'_>) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => {
            path.pop();
        }
        other => path.push(other),
    }
}

/// The nearest folder at or above `folder` that holds a `.git`.
pub fn git_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| disk::exists(&ancestor.join(".git")))
}

/// `strip_prefix` for volumes that ignore case. Use it only to refuse, never to allow.
pub(crate) fn strip_folded<'path>(path: &'path Path, prefix: &Path) -> Option<&'path Path> {
    let mut rest = path.components();
    for wanted in prefix {
        if !is_same_in_any_case(rest.next()?.as_os_str(), wanted) {
            return None;
        }
    }
    Some(rest.as_path())
}

fn is_same_in_any_case(one: &OsStr, other: &OsStr) -> bool {
    let lower = |name: &OsStr| name.to_string_lossy().to_lowercase();
    one.eq_ignore_ascii_case(other) || (!one.is_ascii() && lower(one) == lower(other))
}
