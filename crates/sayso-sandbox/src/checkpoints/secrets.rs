//! What no checkpoint stores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::IsSecret;

#[derive(Clone)]
pub(super) struct Secrets {
    by_name: Arc<IsSecret>,
    /// It only grows.
    pub files: Vec<PathBuf>,
}

impl Secrets {
    pub fn new(by_name: Arc<IsSecret>) -> Self {
        Self { by_name, files: Vec::new() }
    }

    pub fn hold(&self, path: &Path, is_folder: bool) -> bool {
        self.files.iter().any(|file| file == path) || (self.by_name)(path, is_folder)
    }
}
