//! Records an access to a path that cannot be told, with what is known of it.

use std::path::{Path, PathBuf};

use super::Analysis;
use super::state::Folder;
use crate::effect::{Access, Kind, UntoldPath};
use crate::programs::Arg;

/// Where the known start of a word ends.
const UNTOLD_STARTS: [char; 6] = ['$', '`', '{', '*', '?', '['];
/// Where its known end starts.
const UNTOLD_ENDS: [char; 6] = ['}', ')', '`', '*', '?', ']'];

impl Analysis<'_, '_> {
    pub(super) fn untold_path(&mut self, access: Access, arg: &Arg, folders: &[Folder], run: Option<usize>) {
        if self.is_out_of_fuel() {
            return;
        }
        let text = arg.text.replace('\'', "");
        let untold = UntoldPath {
            access,
            why: format!("the path `{}` cannot be told", arg.text),
            folder: self.known_folder(&text, folders).filter(|_| !arg.text.contains("..")),
            ending: known_ending(&text).to_owned(),
            written: text,
        };
        self.push(Kind::UntoldPath(untold.into()), run);
    }

    /// The folder that the word starts with.
    fn known_folder(&self, text: &str, folders: &[Folder]) -> Option<PathBuf> {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| text.strip_prefix(home));
        let known = in_home.unwrap_or(text).split(UNTOLD_STARTS).next()?;
        let folder = Path::new(&known[..known.rfind('/').map_or(0, |slash| slash + 1)]);
        let base = match folders {
            _ if in_home.is_some() => &self.place.home,
            _ if folder.is_absolute() => Path::new("/"),
            [only] if !known.is_empty() => &only.real,
            _ => return None,
        };
        Some(self.place.target(base, folder).real)
    }
}

/// The plain text at the end of a word, such as `/hooks.json` or `.md`.
fn known_ending(text: &str) -> &str {
    let last = text.rsplit(UNTOLD_ENDS).next().unwrap_or_default();
    match last.rsplit_once('$') {
        Some((_, variable)) => variable.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_@".contains(c)),
        None => last,
    }
}
