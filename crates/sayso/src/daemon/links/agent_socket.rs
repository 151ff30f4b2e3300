//! Finds the person's ssh agent again, whose socket may have a new name after each login.

use std::cmp::Reverse;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

/// How the folders begin that ssh-agent and sshd, and launchd on macOS, make for one login.
const LOGIN_FOLDERS: [&str; 2] = ["ssh-", "com.apple.launchd."];
/// Since 10.1, OpenSSH has all its agents' sockets in this one.
const SHARED_FOLDER: &str = ".ssh/agent";

/// The first that listens of: the one that was `kept`, the newest of its kind, and the one that a `login` shell names.
pub fn in_place_of(kept: &Path, login: Option<&Path>) -> Option<PathBuf> {
    if listens(kept) {
        return Some(kept.to_owned());
    }
    let mut candidates = of_same_kind(kept).unwrap_or_default();
    candidates.sort_by_cached_key(|socket| Reverse(socket.metadata().and_then(|found| found.modified()).ok()));
    candidates.extend(login.map(Path::to_owned));
    candidates.into_iter().find(|socket| listens(socket))
}

fn of_same_kind(kept: &Path) -> Option<Vec<PathBuf>> {
    let folder = kept.parent()?;
    if folder.ends_with(SHARED_FOLDER) {
        return Some(entries_of(folder));
    }
    let start = LOGIN_FOLDERS.into_iter().find(|start| is_named_from(folder, start))?;
    let mut sockets = Vec::new();
    for other in entries_of(folder.parent()?) {
        let is_ours = || other.symlink_metadata().is_ok_and(|found| found.uid() == geteuid().as_raw());
        if is_named_from(&other, start) && is_ours() {
            sockets.extend(entries_of(&other));
        }
    }
    // They are `agent.PID`, or `Listeners`.
    sockets.retain(|socket| socket.file_stem() == kept.file_stem());
    Some(sockets)
}

fn is_named_from(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// Another user can take a name in `/tmp` that has become free.
fn listens(socket: &Path) -> bool {
    let Ok(found) = socket.metadata() else { return false };
    let is_ours = found.file_type().is_socket() && found.uid() == geteuid().as_raw();
    is_ours && sayso_relay::socket::connect(socket).is_ok()
}
