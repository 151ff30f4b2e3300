//! A workspace's paths as the latest look found them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::database::path_in;
use super::ignoring::OwnRules;
use super::version::{Kind, Stamp, Version};

#[derive(Default)]
pub(super) struct Node {
    pub name: OsString,
    /// `None` before it has been looked at, and once it has gone.
    pub version: Option<Version>,
    /// That of the file which `version` was made from, if a change would surely show in it.
    pub stamp: Option<Stamp>,
    pub standing: Standing,
    pub folder: Option<Box<Folder>>,
}

/// Whether a path is stored, and why.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Standing {
    #[default]
    Covered,
    /// An ignore file names it, but git tracks it or something under it.
    Tracked,
    /// It is ignored, and within the budget.
    Held,
    /// It is ignored and not within the budget, but a running call or an undo needs it or something under it.
    Excepted,
    /// It is ignored, and not within the budget.
    LeftOut,
    /// It is ignored, and a tool makes it anew.
    Made,
    Secret,
    History,
}

impl Standing {
    pub fn is_ignored(self) -> bool {
        matches!(self, Self::Held | Self::Excepted | Self::LeftOut | Self::Made)
    }

    pub fn is_stored(self) -> bool {
        matches!(self, Self::Covered | Self::Tracked | Self::Held | Self::Excepted)
    }
}

impl Node {
    pub fn is_covered(&self) -> bool {
        self.version.is_some_and(|version| version.kind.is_covered())
    }
}

#[derive(Default)]
pub(super) struct Folder {
    /// That of the folder when its names were read.
    pub listed: Option<Stamp>,
    pub rules: OwnRules,
    /// Sorted by name.
    pub nodes: Vec<Node>,
}

impl Folder {
    pub fn load(connection: &Connection) -> rusqlite::Result<Self> {
        let mut top = Self::default();
        // In this order a folder's own names come sorted, so nearly each is added at the end.
        let mut select = connection.prepare("SELECT path, version, stamp FROM paths ORDER BY path")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            if let Some(node) = top.node_for(&path_in(row, "path")?) {
                node.version = row.get("version")?;
                node.stamp = row.get("stamp")?;
            }
        }
        Ok(top)
    }

    fn node_for(&mut self, path: &Path) -> Option<&mut Node> {
        let mut names = path.iter();
        let mut node = self.named_or_new(names.next()?);
        for name in names {
            node = node.folder.get_or_insert_default().named_or_new(name);
        }
        Some(node)
    }

    fn named_or_new(&mut self, name: &OsStr) -> &mut Node {
        let at = self.position(name).unwrap_or_else(|at| {
            self.nodes.insert(at, Node { name: name.to_owned(), ..Node::default() });
            at
        });
        &mut self.nodes[at]
    }

    fn position(&self, name: &OsStr) -> Result<usize, usize> {
        self.nodes.binary_search_by(|node| node.name.as_os_str().cmp(name))
    }

    pub fn named(&self, name: impl AsRef<OsStr>) -> Option<&Node> {
        self.nodes.get(self.position(name.as_ref()).ok()?)
    }

    /// The node at the path, or the one above it whose contents are not looked at, with its own path.
    pub fn nearest(&self, path: &Path) -> Option<(PathBuf, &Node)> {
        let mut folder = self;
        let mut reached = PathBuf::new();
        for name in path {
            let node = folder.named(name)?;
            reached.push(name);
            match &node.folder {
                Some(inner) if reached != path => folder = inner,
                _ => return Some((reached, node)),
            }
        }
        None
    }

    pub fn node_at(&self, path: &Path) -> Option<&Node> {
        let (reached, node) = self.nearest(path)?;
        (reached == path).then_some(node)
    }

    pub fn version_at(&self, path: &Path) -> Option<Version> {
        self.node_at(path)?.version
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.version_at(path).is_some_and(|version| matches!(version.kind, Kind::File | Kind::TooLarge))
    }

    /// Visits all that is under it, with paths that start at `path`.
    pub fn each(&self, path: &Path, visit: &mut impl FnMut(&Path, &Node)) {
        for node in &self.nodes {
            let path = path.join(&node.name);
            visit(&path, node);
            if let Some(folder) = &node.folder {
                folder.each(&path, visit);
            }
        }
    }
}
