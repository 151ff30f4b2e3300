//! Changes a file of the person's, keeping how it was saved.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct TextFile {
    pub path: PathBuf,
    /// Without a byte-order mark, and with `\n` for line ends. Empty if there is no such file.
    pub text: String,
    mark: &'static str,
    is_crlf: bool,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let saved = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
            read => read.with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?,
        };
        let mark = if saved.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        Ok(Self {
            path: path.to_owned(),
            text: saved[mark.len()..].replace("\r\n", "\n"),
            mark,
            is_crlf: saved.contains("\r\n"),
        })
    }

    /// An empty text removes the file, unless that is a link.
    pub fn replace(&self, text: &str) -> Result<()> {
        let write = || -> std::io::Result<()> {
            if text.is_empty() && !self.path.is_symlink() {
                return std::fs::remove_file(&self.path);
            }
            let real = sayso_policy::resolve(&self.path);
            let folder = real.parent().unwrap_or(&real);
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            write!(draft, "{}{}", self.mark, if self.is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() })?;
            real.metadata().map_or(Ok(()), |before| draft.as_file().set_permissions(before.permissions()))?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&real).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
