//! Follows the links on the way to a path that is to be opened.

use std::path::{Component, Path, PathBuf};

use super::{Bounds, Link};
use crate::disk;
use crate::place::{lexical, resolve};

const MAX_LINKS: usize = 40;

impl Bounds {
    /// Where an absolute path leads. The links on the way will be there inside too.
    ///
    /// `None` if that cannot be told, or if a confined command could have made one of them to lead anywhere.
    pub(crate) fn reach(&mut self, path: &Path) -> Option<PathBuf> {
        if disk::is_surely_without_links(path) {
            return Some(path.components().collect());
        }
        let mut links = Vec::new();
        // The home has no link in it.
        let (base, rest) = match path.strip_prefix(&self.home) {
            Ok(rest) => (self.home.as_path(), rest),
            Err(_) => (Path::new("/"), path),
        };
        let (real, failure) = disk::aside(|| follow(base, rest, &mut links));
        if failure.is_some() || links.iter().any(|link| self.can_change(&link.path)) {
            return None;
        }
        self.links.extend(links);
        real
    }

    pub(crate) fn reach_existing(&mut self, path: &Path) -> Option<PathBuf> {
        disk::metadata(path).ok()??;
        self.reach(path)
    }

    /// Whether a resolved path is there inside, unless it is hidden.
    pub(crate) fn shows(&self, real: &Path) -> bool {
        self.can_change(real) || self.read.iter().any(|folder| self.opens(folder, real))
    }

    /// Whether a resolved path is open for writing, unless it is protected.
    pub(super) fn can_change(&self, real: &Path) -> bool {
        self.write.iter().chain(&self.caches).chain(&self.entries).any(|folder| self.opens(folder, real))
    }

    /// A folder above the home opens nothing in it.
    fn opens(&self, folder: &Path, real: &Path) -> bool {
        real.starts_with(folder) && (folder.starts_with(&self.home) || !real.starts_with(&self.home))
    }

    /// Drops what is said twice, and the links that are there anyway.
    pub(crate) fn tidy(&mut self) {
        let mut links = std::mem::take(&mut self.links);
        links.retain(|link| !self.shows(&link.path));
        links.sort_by(|one, other| one.path.cmp(&other.path));
        links.dedup();
        self.links = links;

        let mut read = std::mem::take(&mut self.read);
        read.sort();
        for path in read {
            if !self.shows(&path) {
                self.read.push(path);
            }
        }
        for list in [&mut self.write, &mut self.entries, &mut self.caches, &mut self.scratch, &mut self.repositories] {
            list.sort();
            list.dedup();
        }
        self.hidden.sort();
        self.hidden.dedup_by(|later, earlier| later.starts_with(earlier));
        let hidden = &self.hidden;
        self.stand_ins.retain(|file| !hidden.iter().any(|path| file.path.starts_with(path)));
        self.stand_ins.sort_by(|one, other| one.path.cmp(&other.path));
        self.stand_ins.dedup();
    }
}

/// `base` has no link in it.
fn follow(base: &Path, path: &Path, links: &mut Vec<Link>) -> Option<PathBuf> {
    let mut real = base.to_owned();
    for component in path.components() {
        real = lexical(&real, component.as_ref());
        if matches!(component, Component::Normal(_))
            && let Some(text) = disk::read_link(&real)
        {
            if links.len() >= MAX_LINKS {
                return None;
            }
            links.push(Link { path: real.clone(), leads_to: resolve(&real) });
            real = follow(real.parent()?, &text, links)?;
        }
    }
    Some(real)
}
