//! Words that may be paths, given to a program that the table does not describe in full.

use std::path::Path;

use super::Analysis;
use super::expand::PIPE_PATH;
use super::state::Folder;
use crate::disk;
use crate::effect::{Access, Kind};
use crate::place::{Target, depends_on_process};
use crate::programs::Arg;
use crate::sensitive::is_gate_file;

/// A word of this many bytes is taken for text.
const TOO_LONG_FOR_A_PATH: usize = 1024;
const HARMLESS_DEVICES: &[&str] = &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/urandom"];

impl Analysis<'_, '_> {
    /// `access` is `Read` if the program at `run` would only read it, and else `Mention`.
    pub(super) fn mention(&mut self, access: Access, arg: &Arg, folders: &[Folder], run: usize) {
        let Some(text) = arg.literal() else {
            if let Some(path) = untold_mention(&arg.text) {
                self.untold_path(Access::Mention, &arg.with_text(path), folders, Some(run));
            }
            return;
        };
        let Some(path) = mentioned_path(text) else { return };
        let path = self.place.expand_home(path);
        for folder in folders {
            let Some(target) = self.resolve(&folder.real, &path) else { return };
            if access == Access::Mention && target.any(|path| is_gate_file(path, self.place)) {
                self.push(Kind::Path(Access::Write, target, None), Some(run));
            } else if self.seems_meant(&path, &target) {
                self.push(Kind::Path(access, target, None), Some(run));
            }
        }
    }

    /// Whether a word is likelier to be this path than a name, a pattern or the path of a URL.
    fn seems_meant(&self, path: &Path, target: &Target) -> bool {
        let real = &target.real;
        if depends_on_process(real) || disk::exists(real) {
            return true;
        }
        let names_folder = path.components().count() > 1;
        let is_in_known_folder = real.ancestors().skip(1).any(|up| up.parent().is_some() && disk::is_dir(up));
        // A secret that is not there cannot be read, and `process.env` is none.
        names_folder && is_in_known_folder && !self.place.is_secret_file(real)
    }
}

/// The path in a word that is not known, if it starts like one and not like a sentence or a URL.
fn untold_mention(text: &str) -> Option<&str> {
    let path = match text.split_once('=') {
        Some((key, value)) if !key.contains(['/', '$', '`', ' ']) => value,
        _ => text,
    };
    let start = path.split(char::is_whitespace).next()?;
    (start.contains('/') && !path.contains("://")).then_some(path)
}

/// The path that a word may name, as in `key=path`, `@path` or a volume's `path:/inside`.
fn mentioned_path(text: &str) -> Option<&Path> {
    if text.len() >= TOO_LONG_FOR_A_PATH || text.contains('\n') || text.contains("://") {
        return None;
    }
    let is_plainly_path = text.starts_with(['/', '.']);
    let path = if is_plainly_path { text } else { text.rsplit(['=', '@']).next().unwrap_or(text) };
    let path = path.trim_start_matches("UNIX-CONNECT:");
    let path = path.split_once(":/").map_or(path, |(outside, _)| outside);
    let is_nothing = path.is_empty() || (path == "/" && text != "/") || path == PIPE_PATH;
    (!is_nothing && !HARMLESS_DEVICES.contains(&path)).then(|| Path::new(path))
}
