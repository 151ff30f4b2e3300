//! Where this program is. Sayso's other programs lie beside it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static FOUND: LazyLock<io::Result<PathBuf>> = LazyLock::new(find);

/// Call it first thing. Linux follows the file, which an upgrade moves away or deletes while the program still runs.
pub fn note_own_program() {
    LazyLock::force(&FOUND);
}

/// The real path that this program was started from. After an upgrade, the new version is there.
pub fn own_program() -> io::Result<&'static Path> {
    FOUND.as_deref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

fn find() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if !cfg!(target_os = "linux") {
        // macOS names the link that was run, and the other programs need not have links beside it.
        return path.canonicalize();
    }
    // The file may have been replaced in the moment since the start.
    match path.to_str().and_then(|name| name.strip_suffix(" (deleted)")) {
        Some(name) => Ok(name.into()),
        None => Ok(path),
    }
}
