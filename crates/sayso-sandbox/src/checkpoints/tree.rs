//! A workspace's paths as the latest look found them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::database::path_in;
use super::ignoring::OwnRules;
use super::version::{Stamp, Version};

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

/// What its name alone says of a path.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Standing {
    #[default]
    Covered,
    /// It is ignored, but it or something under it is covered all the same.
    Excepted,
    Ignored,
    Secret,
    History,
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

    pub fn version_at(&self, path: &Path) -> Option<Version> {
        self.nearest(path).filter(|(reached, _)| reached == path)?.1.version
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
