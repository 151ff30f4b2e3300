//! The pattern of a `Read` or `Edit` rule, which follows gitignore.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use globset::{Glob, GlobBuilder, GlobSet};

use crate::decision::Verdict;
use crate::glossary::Glossary;
use crate::place::{Place, lexical, resolve, strip_folded};

/// Following every rule's links for every file of a walk would cost more than the walk.
const LINKS_STAY_PUT: Duration = Duration::from_millis(100);

/// When a path was followed, from which folder, and where it leads if that is through a link.
type Followed = (Instant, PathBuf, Option<PathBuf>);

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
    refuses: bool,
    /// The pattern spells a secret file, or one that runs code later.
    pub names_sensitive: bool,
}

impl PathPattern {
    pub fn parse(text: &str, verdict: Verdict, glossary: &Glossary) -> Result<Self, String> {
        let refuses = verdict != Verdict::Allow;
        let (anchor, rest) = [
            ("//", Anchor::Root),
            ("~/", Anchor::Home),
            ("./", Anchor::Workspace),
            ("/", if refuses { Anchor::WorkspaceOrRoot } else { Anchor::Workspace }),
        ]
        .into_iter()
        .find_map(|(prefix, anchor)| Some((anchor, text.strip_prefix(prefix)?)))
        .unwrap_or(if text == "~" { (Anchor::Home, "") } else { (Anchor::Workspace, text) });
        let mut segments: Vec<&str> = rest.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
        if segments.contains(&"..") {
            return Err("`..` is not followed; start from ~/ or // instead".to_owned());
        }
        let is_wild = |segment: &&str| segment.contains(['*', '?', '[', '{', '\\']);
        let plain = segments.strip_suffix(&["**"]).unwrap_or(&segments);
        let plain = (refuses && !plain.is_empty() && !plain.iter().any(is_wild)).then(|| plain.iter().collect());
        let is_bare = rest.len() == text.len() || refuses && text.starts_with("./");
        if is_bare && (segments.len() == 1 || refuses && matches!(segments[..], [_, "**"])) {
            segments.insert(0, "**");
        }
        let whole_folder = refuses || !segments.last().is_some_and(is_wild) || segments.last() == Some(&"**");
        while segments.last() == Some(&"**") {
            segments.pop();
        }
        let (fixed, wild) = segments.split_at(segments.iter().position(is_wild).unwrap_or(segments.len()));
        let wild = wild.join("/");
        let globs = [Some(wild.clone()), whole_folder.then(|| format!("{wild}/**"))]
            .into_iter()
            .flatten()
            .filter(|_| !wild.is_empty())
            .map(|glob| GlobBuilder::new(&glob).literal_separator(true).case_insensitive(refuses).build())
            .collect::<Result<_, _>>()
            .map_err(|error| error.kind().to_string())?;
        let spelled = PathBuf::from(text.replace('*', ""));
        let names_sensitive = glossary.is_secret_file(&spelled) || glossary.runs_later(&spelled);
        let mut fixed: PathBuf = fixed.iter().collect();
        if let (Anchor::Root, Some(top)) = (anchor, fixed.iter().next()) {
            // On macOS /tmp and /etc are links. Only the system can change a link at the top.
            fixed = lexical(&resolve(&Path::new("/").join(top)), &fixed.iter().skip(1).collect::<PathBuf>());
            fixed = fixed.iter().skip(1).collect();
        }
        Ok(Self {
            anchor,
            fixed,
            globs,
            compiled: OnceLock::new(),
            plain,
            followed: Arc::default(),
            refuses,
            names_sensitive,
        })
    }

    pub fn holds_variable(&self) -> bool {
        self.fixed.iter().next().is_some_and(|first| first.as_encoded_bytes().starts_with(b"$"))
    }

    pub fn matches(&self, path: &Path, place: &Place) -> bool {
        let under = |base: &Path| self.matches_under(base, path);
        let in_workspace = || place.roots.iter().any(|root| under(root)) || self.refuses && under(&place.start);
        match self.anchor {
            Anchor::Root => under("/".as_ref()),
            Anchor::Home => under(&place.home),
            Anchor::Workspace => in_workspace(),
            Anchor::WorkspaceOrRoot => in_workspace() || under("/".as_ref()),
        }
    }

    /// Matches a refusal against where its own path really leads, when that is through a link.
    pub fn matches_through_links(&self, real: &Path, place: &Place) -> bool {
        let base = match self.anchor {
            Anchor::Root => Path::new("/"),
            Anchor::Home => &place.home,
            Anchor::Workspace | Anchor::WorkspaceOrRoot => place.root(),
        };
        let (Some(plain), Ok(mut followed)) = (&self.plain, self.followed.lock()) else { return false };
        followed.take_if(|(when, from, _)| when.elapsed() > LINKS_STAY_PUT || from.as_os_str() != base.as_os_str());
        let (.., leads_to) = followed.get_or_insert_with(|| {
            let target = place.target(base, plain);
            (Instant::now(), base.to_owned(), (target.real != target.written).then_some(target.real))
        });
        leads_to.as_ref().is_some_and(|leads_to| strip_folded(real, leads_to).is_some())
    }

    fn matches_under(&self, base: &Path, path: &Path) -> bool {
        let rest = if self.refuses {
            strip_folded(path, base).and_then(|rest| strip_folded(rest, &self.fixed))
        } else {
            strip_exact(path, base).and_then(|rest| strip_exact(rest, &self.fixed))
        };
        rest.is_some_and(|rest| self.matches_rest(rest))
    }

    fn matches_rest(&self, rest: &Path) -> bool {
        let compiled = || self.compiled.get_or_init(|| GlobSet::new(&self.globs).ok());
        self.globs.is_empty() || compiled().as_ref().map_or(self.refuses, |globs| globs.is_match(rest))
    }
}

/// Comparing bytes first is much faster than comparing components, and rules out nearly every path.
fn strip_exact<'path>(path: &'path Path, prefix: &Path) -> Option<&'path Path> {
    let starts = path.as_os_str().as_encoded_bytes().starts_with(prefix.as_os_str().as_encoded_bytes());
    starts.then(|| path.strip_prefix(prefix).ok())?
}
