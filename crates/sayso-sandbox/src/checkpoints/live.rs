//! Tells the files that running programs keep writing: databases, and whatever is open.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::database::bytes_of;

/// SQLite keeps these beside a database while it is open, and after a crash. They hold a part of its contents.
const SIDE_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];
const OWNER_WRITES: u32 = 0o200;

/// The side files that a database at this path would have.
pub(super) fn side_files(database: &Path) -> [PathBuf; 3] {
    SIDE_ENDINGS.map(|ending| {
        let mut path = database.as_os_str().to_owned();
        path.push(ending);
        path.into()
    })
}

/// The database that a side file at this path would belong to.
pub(super) fn database_of(path: &Path) -> Option<&Path> {
    let database = SIDE_ENDINGS.iter().find_map(|ending| bytes_of(path).strip_suffix(ending.as_bytes()))?;
    Some(OsStr::from_bytes(database).as_ref())
}

/// The files that are open for writing, from the top of the workspace. Other users' processes are not seen.
pub(super) fn open_files(root: &Path) -> HashSet<PathBuf> {
    let files = if cfg!(target_os = "linux") { open_by_proc(root) } else { open_by_lsof() };
    files.iter().filter_map(|file| file.strip_prefix(root).ok()).map(Path::to_owned).collect()
}

fn open_by_proc(root: &Path) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    let mut files = Vec::new();
    for descriptor in entries("/proc".into()).flat_map(|process| entries(process.path().join("fd"))) {
        let Ok(file) = descriptor.path().read_link() else { continue };
        // The link's own mode says how the file was opened.
        let is_written = || descriptor.metadata().is_ok_and(|link| link.permissions().mode() & OWNER_WRITES != 0);
        if file.starts_with(root) && is_written() {
            files.push(file);
        }
    }
    files
}

fn open_by_lsof() -> Vec<PathBuf> {
    // For each file it prints a line with `a` and the access, and then one with `n` and the name.
    let listed = Command::new("/usr/sbin/lsof").args(["-b", "-w", "-n", "-P", "-F", "an"]).output();
    let text = listed.map(|output| output.stdout).unwrap_or_default();
    let lines: Vec<&[u8]> = text.split(|byte| *byte == b'\n').collect();
    let written = lines.windows(2).filter_map(|pair| match pair {
        [b"aw" | b"au", name] => name.strip_prefix(b"n"),
        _ => None,
    });
    written.map(|name| OsStr::from_bytes(name).into()).collect()
}
