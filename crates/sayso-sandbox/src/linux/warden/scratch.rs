//! Finds what a command has left in the folders that end with it.

use std::path::{Path, PathBuf};

use crate::Bounds;
use crate::linux::view::View;

const MOST_TOLD: usize = 3;
/// In the home. Tools write their logs and counters here on every run, and nobody misses them.
#[rustfmt::skip]
const CHATTER: &[&str] = &[
    ".npm", ".pki", ".dotnet", ".local/share/NuGet", ".local/state/pnpm", ".config/configstore", ".config/go/telemetry",
    ".cache/fontconfig", ".gradle/.tmp", ".gradle/daemon", ".gradle/native", ".gradle/notifications", ".gradle/workers",
];

/// The first few names at the top of a scratch folder that are files, or hold one.
pub(super) fn left_behind(bounds: &Bounds, view: &View) -> Vec<PathBuf> {
    let is_of_note = |path: &Path| {
        let is_chatter = CHATTER.iter().any(|folder| path.starts_with(bounds.home.join(folder)));
        view.is_scratch(path) && !is_chatter
    };
    let tops = bounds.scratch.iter().flat_map(|folder| entries(folder));
    tops.filter(|top| holds_file(top, is_of_note)).take(MOST_TOLD).collect()
}

fn holds_file(top: &Path, is_of_note: impl Fn(&Path) -> bool) -> bool {
    let mut paths = vec![top.to_owned()];
    while let Some(path) = paths.pop() {
        if !is_of_note(&path) {
            continue;
        }
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => paths.extend(entries(&path)),
            // Tools leave empty locks, and mark their folders for git.
            Ok(found) if found.is_file() && found.len() > 0 && !path.ends_with(".gitignore") => return true,
            _ => {}
        }
    }
    false
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
