//! Takes a checkpoint before each call that may write.

use std::path::Path;
use std::sync::Arc;

use sayso_policy::resolve;
use sayso_sandbox::checkpoints::{Checkpoints, Limits};

use crate::home::Home;

/// A person's checkpoints, which hold no secret file and none of Sayso's own.
pub(super) fn checkpoints_of(home: &Home) -> Checkpoints {
    let glossary = home.glossary;
    let own_folders = [resolve(&home.config), resolve(&home.data)];
    let is_secret = move |path: &Path, is_folder: bool| {
        if own_folders.iter().any(|own| path.starts_with(own)) {
            return true;
        }
        // A folder's name counts only if it makes all that is in it secret, as `.ssh` does and `credentials` does not.
        if is_folder { glossary.is_secret_file(&path.join("any")) } else { glossary.is_secret_file(path) }
    };
    Checkpoints::new(home.checkpoints_folder(), Limits::default(), Arc::new(is_secret))
}
