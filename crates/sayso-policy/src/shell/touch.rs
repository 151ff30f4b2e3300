//! Records an access to the path that a word names.

use std::path::Path;

use super::Analysis;
use super::expand::PIPE_PATH;
use super::state::Folder;
use crate::disk;
use crate::effect::{Access, Kind};
use crate::place::{Target, depends_on_process, lexical};
use crate::programs::{Arg, Feed, Value};
use crate::walk::Walk;

/// Each look through a folder has its own bound, so their number needs one too.
const MAX_WALKS: usize = 64;
/// How much of a path one unit of fuel resolves.
const PATH_BYTES_PER_FUEL: usize = 32;
/// What these lead to depends on who opens them.
const SPECIAL_PATHS: &[&str] =
    &["/dev/tcp", "/dev/udp", "/dev/fd", "/proc/self", "/dev/stdout", "/dev/stderr", "/dev/stdin"];

impl Analysis<'_, '_> {
    /// Adds an access to the path that `arg` names, from each folder that the shell may be in.
    /// `run` is the index of the run whose operand it is.
    pub(super) fn touch(
        &mut self,
        access: Access,
        arg: &Arg,
        walk: Option<Walk>,
        folders: &[Folder],
        run: Option<usize>,
    ) {
        self.disk_may_differ |= access == Access::Write && arg.text != "/dev/null";
        let path = Path::new(&arg.text);
        match &arg.value {
            Value::Known if self.is_harmless_device(&arg.text, access) => {}
            Value::Known if is_special(path) => self.no_ordinary_file(path),
            Value::Known if path.is_absolute() => self.touch_path(access, "/".as_ref(), path, walk, run),
            Value::Known if !folders.is_empty() => {
                for folder in folders {
                    self.touch_path(access, &folder.real, path, walk.clone(), run);
                }
            }
            Value::Found(feed) if matches!(folders, [only] if only.real == feed.cwd) => {
                let walk = walk_of_found(feed, access, walk.as_ref());
                for root in &feed.roots {
                    self.touch_path(access, &feed.cwd, root, walk.clone(), run);
                }
            }
            _ => self.untold_path(access, arg, folders, run),
        }
    }

    pub(super) fn no_ordinary_file(&mut self, path: &Path) {
        self.not_understood(format!("{} is no ordinary file", path.display()));
    }

    fn is_harmless_device(&self, path: &str, access: Access) -> bool {
        match path {
            "/dev/null" | PIPE_PATH => true,
            "/dev/stdin" | "/dev/zero" | "/dev/urandom" | "/dev/random" => access != Access::Write,
            // These are opened anew, so they could turn a file that was opened for reading into one being written.
            "/dev/stdout" | "/dev/stderr" => !self.opened_for_reading,
            _ => false,
        }
    }

    /// `None` if the fuel does not last for it.
    pub(super) fn resolve(&mut self, base: &Path, path: &Path) -> Option<Target> {
        self.spend(1 + path.as_os_str().len() / PATH_BYTES_PER_FUEL);
        if self.is_out_of_fuel() {
            return None;
        }
        Some(self.place.target(base, path))
    }

    fn touch_path(&mut self, access: Access, base: &Path, path: &Path, walk: Option<Walk>, run: Option<usize>) {
        let Some(target) = self.resolve(base, path) else { return };
        if depends_on_process(&target.real) {
            self.no_ordinary_file(&target.real);
        }
        let walk = walk.filter(|walk| disk::is_dir(walk.copy_of.as_ref().unwrap_or(&target.real)));
        if walk.is_some() {
            self.walks += 1;
        }
        if self.walks > MAX_WALKS {
            self.give_up();
        }
        self.push(Kind::Path(access, target, walk), run);
    }
}

fn is_special(path: &Path) -> bool {
    if !path.is_absolute() {
        return false;
    }
    let path = lexical("/".as_ref(), path);
    SPECIAL_PATHS.iter().any(|special| path.starts_with(special))
}

/// What a program touches under the roots of a search whose paths it is fed. `own_walk` is how it recurses itself.
fn walk_of_found(feed: &Feed, access: Access, own_walk: Option<&Walk>) -> Option<Walk> {
    if access == Access::List {
        // Listing needs a look only for names that would be split.
        if !feed.walk.splits_names {
            return None;
        }
        return Some(Walk { opens_links: false, ..feed.walk.clone() });
    }
    // A recursive program goes on into each folder that it is fed, whatever the names in it.
    if own_walk.is_some() && feed.walk.yields_folders {
        return Some(Walk { follow_links: true, splits_names: feed.walk.splits_names, ..Walk::default() });
    }
    // The globs of a search that skips files bring some back, and it yields no folders.
    if own_walk.is_some() && feed.walk.skip_ignored {
        return Some(Walk { follow_links: true, ..feed.walk.clone() });
    }
    if own_walk.is_some() {
        return Some(Walk { globs: Vec::new(), follow_links: true, ..feed.walk.clone() });
    }
    Some(feed.walk.clone())
}
