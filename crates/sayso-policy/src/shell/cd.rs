//! Where the shell or a program is after it changes folder.

use std::path::Path;
use std::rc::Rc;

use super::Analysis;
use super::state::{Flow, Folder, State, Stream};
use crate::disk;
use crate::place::{depends_on_process, lexical, resolve};
use crate::programs::Arg;

/// With more possible folders than this after a `cd`, the folder counts as unknown.
const MAX_DESTINATIONS: usize = 8;

impl Analysis<'_, '_> {
    /// Follows `cd` or `pushd`.
    pub(super) fn change_folder(&self, builtin: &str, args: &[Arg], state: State) -> Flow {
        let goes_home = builtin == "cd" && args.is_empty();
        let target = if goes_home { Some(self.place.home.as_path()) } else { named_folder(args) };
        let Some(target) = target else {
            let lost = State { folders: Rc::default(), ..state.clone() };
            return Flow { ok: lost, failed: state, output: Stream::Other };
        };

        let root = [Folder::without_links("/".into())];
        let starts = if target.is_absolute() { &root[..] } else { &state.folders };
        let mut destinations = Vec::new();
        let mut may_fail = self.disk_may_differ;
        for from in starts {
            let logical = lexical(&from.logical, target);
            let physical = self.place.target(&from.real, target).real;
            let real = if logical == physical { physical.clone() } else { resolve(&logical) };
            let is_folder = disk::exists(&from.real.join(target).join("."));
            may_fail |= !is_folder;
            // Bash falls back on the physical path when the logical one is not there.
            if physical != real {
                may_fail = true;
                destinations.push(Folder::without_links(physical));
            }
            destinations.push(Folder { logical, real });
        }

        let folders = if destinations.len() > MAX_DESTINATIONS { Rc::default() } else { if_all_told(destinations) };
        let ok = State { folders, ..state.clone() };
        let failed = if may_fail || ok.folders.is_empty() { state } else { state.ended() };
        Flow { ok, failed, output: Stream::Other }
    }

    /// The state of a program that starts by changing to another folder.
    pub(super) fn moved_to(&self, folder: &Arg, state: &State) -> State {
        let moved = |base: &Path, path: &str| Folder::without_links(self.place.target(base, path.as_ref()).real);
        // The value of `-C=path` comes with its `=`.
        let path = folder.literal().map(|path| path.strip_prefix('=').unwrap_or(path));
        let folders = match path {
            Some(path) if path.starts_with('/') => vec![moved("/".as_ref(), path)],
            Some(path) => state.folders.iter().map(|from| moved(&from.real, path)).collect(),
            None => Vec::new(),
        };
        State { folders: if_all_told(folders), ..state.clone() }
    }
}

/// The folders, or none if one of them could be anywhere.
fn if_all_told(folders: Vec<Folder>) -> Rc<[Folder]> {
    if folders.iter().any(|folder| depends_on_process(&folder.real)) { Rc::default() } else { folders.into() }
}

/// `None` if the arguments hold a flag, go by the shell's history of folders, or cannot be told.
fn named_folder(args: &[Arg]) -> Option<&Path> {
    let path = match args {
        [only] => only.literal().filter(|path| !path.starts_with(['-', '+'])),
        [dashes, only] if dashes.literal() == Some("--") => only.literal().filter(|path| *path != "-"),
        _ => None,
    };
    path.map(Path::new)
}
