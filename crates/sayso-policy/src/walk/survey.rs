//! A look at all that a sieve catches under a folder, with the same remembered listings as a walk.

use std::io::ErrorKind;
use std::path::Path;

use super::listing::Listing;
use super::{Folder, MAX_ENTRIES, MAX_ENTRIES_OUTSIDE, Sieve, Zone, is_bulk_folder};
use crate::disk;
use crate::place::Target;

/// No link is followed, and no ignore file counts.
pub(crate) struct Survey<'a> {
    pub sieve: &'a Sieve<'a>,
    /// How many levels of names to look at.
    pub depth: usize,
}

pub(crate) enum Found<'a> {
    Caught(&'a Path, Zone),
    /// A folder that this user may not list.
    Closed(&'a Path),
}

/// What to do about a folder that was caught.
#[derive(PartialEq)]
pub(crate) enum Next {
    Enter,
    /// Enter it, but take it for a folder of dependencies.
    EnterAsBulk,
    Pass,
}

impl Survey<'_> {
    /// An error says which bound made the look incomplete. A failure of the disk is noted by [`disk`].
    pub fn each(&self, root: &Path, mut visit: impl FnMut(Found<'_>) -> Next) -> Result<(), String> {
        if !disk::is_dir(root) || !disk::may_list() {
            return Ok(());
        }
        let most = if self.sieve.place.contains(root) { MAX_ENTRIES } else { MAX_ENTRIES_OUTSIDE };
        let mut count = 0;
        let mut waiting = vec![(folder_at(root, Zone::Own), 1)];
        while let Some((folder, level)) = waiting.pop() {
            let splits_names = false;
            let (listing, failure) = disk::aside(|| Listing::of(&folder, self.sieve, splits_names));
            match failure {
                Some(failure) if failure.kind == ErrorKind::PermissionDenied => {
                    visit(Found::Closed(&folder.walked));
                    continue;
                }
                Some(failure) => {
                    disk::note(failure);
                    return Ok(());
                }
                None => {}
            }
            let Some(listing) = listing else { continue };
            for entry in &listing.entries {
                let path = folder.walked.join(&entry.name);
                let next = if entry.is_caught { visit(Found::Caught(&path, folder.zone)) } else { Next::Enter };
                let is_bulk = next == Next::EnterAsBulk || is_bulk_folder(&entry.name);
                let is_passed = next == Next::Pass || (is_bulk && !self.sieve.enters_bulk);
                if entry.kind.is_dir() && !is_passed && level < self.depth {
                    waiting.push((folder_at(&path, if is_bulk { Zone::Bulk } else { folder.zone }), level + 1));
                }
            }
            count += listing.count;
            if count > most {
                return Err(format!("there are over {most} files to look through in {}", root.display()));
            }
        }
        Ok(())
    }
}

fn folder_at(path: &Path, zone: Zone) -> Folder {
    Folder { walked: path.to_owned(), target: Target::plain(path), zone, parent: None }
}
