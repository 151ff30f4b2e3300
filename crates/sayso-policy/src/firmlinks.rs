//! On macOS a person's files are on a volume of their own, so `/Users` is also `/System/Volumes/Data/Users`. No link
//! joins the two spellings that the file system would show.

use std::path::{Path, PathBuf};

use crate::place::strip_folded;

const DATA_VOLUME: &str = "/System/Volumes/Data";
/// The folders of `/usr/share/firmlinks` that can hold a person's files.
const FIRMLINKS: &[&str] = &["Applications", "Library", "Users", "Volumes", "cores", "opt", "private", "usr/local"];

/// Gives a path on the data volume its usual spelling.
pub(crate) fn respell(path: &mut PathBuf) {
    if cfg!(target_os = "macos")
        && let Some(usual) = usual_spelling(path)
    {
        *path = usual;
    }
}

fn usual_spelling(path: &Path) -> Option<PathBuf> {
    // The system's volume ignores case.
    let on_volume = strip_folded(path, DATA_VOLUME.as_ref())?;
    let is_firmlinked = FIRMLINKS.iter().any(|folder| strip_folded(on_volume, folder.as_ref()).is_some());
    is_firmlinked.then(|| Path::new("/").join(on_volume))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_firmlinked_folders_have_another_spelling() {
        for (path, usual) in [
            ("/System/Volumes/Data/Users/dev/journal", Some("/Users/dev/journal")),
            ("/system/volumes/DATA/private/etc", Some("/private/etc")),
            ("/System/Volumes/Data/usr/local", Some("/usr/local")),
            ("/System/Volumes/Data/usr", None),
            ("/System/Volumes/Data/home", None),
            ("/System/Volumes/Data", None),
            ("/Users/dev", None),
        ] {
            assert_eq!(usual_spelling(path.as_ref()).as_deref(), usual.map(Path::new), "{path}");
        }
    }
}
