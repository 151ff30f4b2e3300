//! Shows that an asker and a gate see the same files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an asker finds at the path of a folder, by `stat`. A bind mount keeps both numbers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Landmark {
    pub path: PathBuf,
    pub device: u64,
    pub inode: u64,
}

impl Landmark {
    /// Those of `folders` and of the home folder. One that cannot be found or named is left out, and proves nothing.
    pub fn around<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> Vec<Self> {
        let mut landmarks: Vec<Self> = folders.into_iter().filter_map(|folder| Self::at(folder)).collect();
        landmarks.dedup();
        landmarks.extend(std::env::home_dir().and_then(|home| Self::at(&home)));
        landmarks
    }

    /// Whether this process finds the same folder there.
    pub fn is_seen_here(&self) -> bool {
        Self::at(&self.path).as_ref() == Some(self)
    }

    fn at(path: &Path) -> Option<Self> {
        if !path.is_absolute() || path.to_str().is_none() {
            return None;
        }
        let found = path.metadata().ok()?;
        Some(Self { path: path.to_owned(), device: found.dev(), inode: found.ino() })
    }
}
