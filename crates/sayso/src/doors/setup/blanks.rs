//! Remembers the settings files that held nothing before `install`, so that `uninstall` leaves each as it was.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use sayso_gate::Home;

use super::Change;
use crate::doors::agent::read_json;
use crate::text_file::TextFile;

pub(super) struct Blanks {
    list: PathBuf,
    /// By path: the file's text, or `None` if there was no such file.
    files: BTreeMap<PathBuf, Option<String>>,
}

pub(super) fn is_blank(text: &str) -> bool {
    matches!(text.split_whitespace().collect::<String>().as_str(), "" | "{}")
}

impl Blanks {
    pub fn read(home: &Home) -> Self {
        let list = home.data.join("blank-settings.json");
        Self { files: read_json(&list), list }
    }

    pub fn note(&mut self, file: &TextFile) {
        if is_blank(&file.text) {
            self.files.insert(file.path.clone(), file.path.exists().then(|| file.text.clone()));
        }
    }

    pub fn save(&self) -> Result<()> {
        TextFile::read(&self.list)?.replace(&serde_json::to_string_pretty(&self.files)?)
    }

    /// Makes a change that leaves a file blank end as that file began. One that is not on the list is kept.
    pub fn restore(&self, change: &mut Change) {
        if let Some(original) = self.files.get(&change.before.path) {
            change.after = original.clone();
        }
    }
}
