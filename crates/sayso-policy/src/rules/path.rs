//! The pattern of a `Read` or `Edit` rule, which follows gitignore.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use globset::{Glob, GlobBuilder, GlobSet};

use crate::bounds::Paths;
use crate::decision::Verdict;
use crate::disk::{self, Allowance};
use crate::effect::UntoldPath;
use crate::glossary::Glossary;
use crate::place::{Place, lexical, strip_folded, try_resolve};

/// Following every rule's links for every file of a walk would cost more than the walk.
const LINKS_STAY_PUT: Duration = Duration::from_millis(100);

/// The segment that stands for any number of folders.
const ANY_DEPTH: &str = "**";

/// The folder that a pattern starts from.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Anchor {
    Root,
    Home,
    Workspace,
    /// `/p` is in the workspace, but people write it for the absolute path too. Refusals take both.
    WorkspaceOrRoot,
}

#[derive(Debug, Clone)]
pub(crate) struct PathPattern {
    anchor: Anchor,
    /// The leading folders that hold no wildcard. Most paths are told apart by these alone.
    fixed: PathBuf,
    /// What must follow them. Empty if anything may.
    globs: Vec<Glob>,
    compiled: OnceLock<Option<GlobSet>>,
    /// For a refusal of one file or folder, its path.
    plain: Option<PathBuf>,
    followed: Arc<Mutex<Option<Followed>>>,
    /// It is one name of a file, with a dot in it, at any depth.
    is_one_name: bool,
    /// It is a deny or ask rule, which is read as widely as it can be meant.
    refuses: bool,
    /// The pattern spells a secret file, or one that runs code later.
    pub names_sensitive: bool,
}

/// What the last look at a refusal's own path found.
#[derive(Debug)]
struct Followed {
    when: Instant,
    /// The folder from which it was followed.
    base: PathBuf,
    /// Where it leads, if that is through a link.
    leads_to: Option<PathBuf>,
}

/// A pattern's text, taken apart.
struct Written<'text> {
    anchor: Anchor,
    segments: Vec<&'text str>,
    /// It names no folder to start from, so it may match at any depth.
    is_bare: bool,
    refuses: bool,
}

impl PathPattern {
    pub fn parse(text: &str, verdict: Verdict, glossary: &Glossary) -> Result<Self, String> {
        let written = Written::parse(text, verdict)?;
        let segments = written.segments_to_match();
        let first_wild = segments.iter().position(|segment| is_wild(segment)).unwrap_or(segments.len());
        let (fixed, wild) = segments.split_at(first_wild);
        let fixed = match written.anchor {
            Anchor::Root => with_top_resolved(fixed)?,
            Anchor::Home | Anchor::Workspace | Anchor::WorkspaceOrRoot => fixed.iter().collect(),
        };
        let spelled = PathBuf::from(text.replace('*', ""));
        Ok(Self {
            anchor: written.anchor,
            fixed,
            globs: written.globs_for(wild)?,
            compiled: OnceLock::new(),
            plain: written.refused_path(),
            followed: Arc::default(),
            is_one_name: written.is_one_dotted_name(),
            refuses: written.refuses,
            names_sensitive: glossary.is_secret_file(&spelled) || glossary.runs_later(&spelled),
        })
    }

    pub fn holds_variable(&self) -> bool {
        self.fixed.iter().next().is_some_and(|first| first.as_encoded_bytes().starts_with(b"$"))
    }

    pub fn matches(&self, path: &Path, place: &Place) -> bool {
        let root = Path::new("/");
        match self.anchor {
            Anchor::Root => self.matches_under(root, path),
            Anchor::Home => self.matches_under(&place.home, path),
            Anchor::Workspace => self.matches_in_workspace(path, place),
            Anchor::WorkspaceOrRoot => self.matches_in_workspace(path, place) || self.matches_under(root, path),
        }
    }

    /// Whether it may match something under the folder.
    pub fn may_match_under(&self, folder: &Path, place: &Place) -> bool {
        self.starts(place).any(|start| {
            let is_above = strip_folded(folder, &start).is_some();
            is_above || strip_folded(&start, folder).is_some()
        })
    }

    /// Whether a refusal may match a path of which only the folder or the ending is known.
    pub fn may_match(&self, path: &UntoldPath, place: &Place) -> bool {
        let is_about_names = self.fixed.as_os_str().is_empty() && !self.globs.is_empty();
        let folder = path.folder.as_deref();
        // A rule on names anywhere, such as `*.pem`, is not about `$NAME.md`.
        if is_about_names && self.is_one_name && path.ending.contains('.') {
            let example = folder.unwrap_or(place.root()).join(format!("any{}", path.ending));
            let middle = place.root().join(path.written.trim_start_matches('/'));
            return self.matches(&example, place) || self.matches(&middle, place);
        }
        folder.is_none_or(|folder| self.may_match_under(folder, place))
    }

    /// All that it matches, as plain data.
    pub fn paths(&self, place: &Place) -> Vec<Paths> {
        let globs: Vec<String> = self.globs.iter().map(|glob| glob.glob().to_owned()).collect();
        let leads_to = self.through_links(place);
        let mut paths = Vec::new();
        for start in self.starts(place) {
            let is_link_end = Some(&start) == leads_to.as_ref();
            let found = Paths { start, globs: if is_link_end { Vec::new() } else { globs.clone() } };
            if !paths.contains(&found) && (self.refuses || self.is_start_for_allowing(&found.start, place)) {
                paths.push(found);
            }
        }
        paths
    }

    /// Only a refusal holds from the starting folder too.
    fn is_start_for_allowing(&self, start: &Path, place: &Place) -> bool {
        self.anchor != Anchor::Workspace || place.roots.iter().any(|root| root.join(&self.fixed) == start)
    }

    /// The folders under which all that it matches lies.
    fn starts(&self, place: &Place) -> impl Iterator<Item = PathBuf> {
        let root = PathBuf::from("/");
        let mut bases = match self.anchor {
            Anchor::Root => vec![root.clone()],
            Anchor::Home => vec![place.home.clone()],
            Anchor::Workspace | Anchor::WorkspaceOrRoot => place.roots.iter().chain([&place.start]).cloned().collect(),
        };
        if self.anchor == Anchor::WorkspaceOrRoot {
            bases.push(root);
        }
        bases.into_iter().map(|base| base.join(&self.fixed)).chain(self.through_links(place))
    }

    /// Matches a refusal against where its own path really leads, when that is through a link.
    pub fn matches_through_links(&self, real: &Path, place: &Place) -> bool {
        self.through_links(place).is_some_and(|leads_to| strip_folded(real, &leads_to).is_some())
    }

    /// Where a refusal's own path leads, if that is through a link.
    pub fn through_links(&self, place: &Place) -> Option<PathBuf> {
        let plain = self.plain.as_ref()?;
        let base = match self.anchor {
            Anchor::Root => Path::new("/"),
            Anchor::Home => &place.home,
            Anchor::Workspace | Anchor::WorkspaceOrRoot => place.root(),
        };
        if let Ok(last_look) = self.followed.lock()
            && let Some(followed) = last_look.as_ref().filter(|followed| !followed.is_stale(base))
        {
            return followed.leads_to.clone();
        }
        let (followed, unseen) = disk::watched(Allowance::Unlimited, || Followed::now(base, plain, place));
        let leads_to = followed.leads_to.clone();
        // A rule may well name a folder that is closed to its author. That must not make every other file a doubt.
        if let Some(failure) = unseen.failure.filter(|failure| failure.kind != ErrorKind::PermissionDenied) {
            disk::note(failure);
        } else if let Ok(mut last_look) = self.followed.lock() {
            *last_look = Some(followed);
        }
        leads_to
    }

    /// A refusal holds from the starting folder too.
    fn matches_in_workspace(&self, path: &Path, place: &Place) -> bool {
        if place.roots.iter().any(|root| self.matches_under(root, path)) {
            return true;
        }
        self.refuses && self.matches_under(&place.start, path)
    }

    fn matches_under(&self, base: &Path, path: &Path) -> bool {
        let Some(under_base) = self.strip(path, base) else { return false };
        let Some(rest) = self.strip(under_base, &self.fixed) else { return false };
        self.matches_rest(rest)
    }

    fn strip<'path>(&self, path: &'path Path, prefix: &Path) -> Option<&'path Path> {
        if self.refuses { strip_folded(path, prefix) } else { strip_exact(path, prefix) }
    }

    fn matches_rest(&self, rest: &Path) -> bool {
        if self.globs.is_empty() {
            return true;
        }
        match self.compiled.get_or_init(|| GlobSet::new(&self.globs).ok()) {
            Some(globs) => globs.is_match(rest),
            // Globs that do not compile refuse everything, and allow nothing.
            None => self.refuses,
        }
    }
}

impl Followed {
    fn now(base: &Path, path: &Path, place: &Place) -> Self {
        let target = place.target(base, path);
        let is_through_link = target.real != target.written;
        Self { when: Instant::now(), base: base.to_owned(), leads_to: is_through_link.then_some(target.real) }
    }

    fn is_stale(&self, base: &Path) -> bool {
        self.when.elapsed() > LINKS_STAY_PUT || self.base.as_os_str() != base.as_os_str()
    }
}

impl<'text> Written<'text> {
    fn parse(text: &'text str, verdict: Verdict) -> Result<Self, String> {
        let refuses = verdict != Verdict::Allow;
        let anchor = if text.starts_with("//") {
            Anchor::Root
        } else if text == "~" || text.starts_with("~/") {
            Anchor::Home
        } else if text.starts_with('/') && refuses {
            Anchor::WorkspaceOrRoot
        } else {
            Anchor::Workspace
        };
        let rest = if anchor == Anchor::Home { text.trim_start_matches('~') } else { text };
        let segments: Vec<&str> = rest.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
        if segments.contains(&"..") {
            return Err("`..` is not followed; start from ~/ or // instead".to_owned());
        }
        // A leading `./` pins only an allow rule to the top of the workspace.
        let is_pinned = text.starts_with('/') || (text.starts_with("./") && !refuses);
        let is_bare = anchor == Anchor::Workspace && !is_pinned;
        Ok(Self { anchor, segments, is_bare, refuses })
    }

    /// The one file or folder that it refuses, if it holds no wildcard.
    fn refused_path(&self) -> Option<PathBuf> {
        let segments = self.segments.strip_suffix(&[ANY_DEPTH]).unwrap_or(&self.segments);
        let is_plain = !segments.is_empty() && !segments.iter().any(|segment| is_wild(segment));
        if self.refuses && is_plain { Some(segments.iter().collect()) } else { None }
    }

    /// With `**` in front if it matches at any depth, and without a final `**`.
    fn segments_to_match(&self) -> Vec<&'text str> {
        let is_one_name = match self.segments[..] {
            [_] => true,
            [_, ANY_DEPTH] => self.refuses,
            _ => false,
        };
        let mut segments = self.segments.clone();
        if self.is_bare && is_one_name {
            segments.insert(0, ANY_DEPTH);
        }
        while segments.last() == Some(&ANY_DEPTH) {
            segments.pop();
        }
        segments
    }

    /// As in `*.pem` and `**/.env`, but not `.ssh/**`.
    fn is_one_dotted_name(&self) -> bool {
        let [ANY_DEPTH, name] = self.segments_to_match()[..] else { return false };
        name.contains('.') && self.segments.last() == Some(&name)
    }

    /// Whether it covers all that is under a folder that it matches.
    fn covers_whole_folder(&self) -> bool {
        let ends_in_wild_name = self.segments.last().is_some_and(|last| is_wild(last) && *last != ANY_DEPTH);
        self.refuses || !ends_in_wild_name
    }

    /// The globs for the segments from the first wildcard on.
    fn globs_for(&self, wild: &[&str]) -> Result<Vec<Glob>, String> {
        if wild.is_empty() {
            return Ok(Vec::new());
        }
        let pattern = wild.join("/");
        let mut globs = vec![self.glob(&pattern)?];
        if self.covers_whole_folder() {
            globs.push(self.glob(&format!("{pattern}/{ANY_DEPTH}"))?);
        }
        Ok(globs)
    }

    fn glob(&self, pattern: &str) -> Result<Glob, String> {
        let built = GlobBuilder::new(pattern).literal_separator(true).case_insensitive(self.refuses).build();
        built.map_err(|error| error.kind().to_string())
    }
}

fn is_wild(segment: &str) -> bool {
    segment.contains(['*', '?', '[', '{', '\\'])
}

/// The path below the root. On macOS /tmp and /etc are links, and only the system can change a link at the top.
fn with_top_resolved(segments: &[&str]) -> Result<PathBuf, String> {
    let Some((top, below)) = segments.split_first() else { return Ok(PathBuf::new()) };
    let real_top = try_resolve(&Path::new("/").join(top)).map_err(|error| error.to_string())?;
    let below: PathBuf = below.iter().collect();
    let mut path = lexical(&real_top, &below);
    crate::firmlinks::respell(&mut path);
    Ok(path.iter().skip(1).collect())
}

/// Comparing bytes first is much faster than comparing components, and rules out nearly every path.
fn strip_exact<'path>(path: &'path Path, prefix: &Path) -> Option<&'path Path> {
    if !path.as_os_str().as_encoded_bytes().starts_with(prefix.as_os_str().as_encoded_bytes()) {
        return None;
    }
    path.strip_prefix(prefix).ok()
}
