//! Changes a file of the person's, keeping how it was saved.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct TextFile {
    pub path: PathBuf,
    /// Without a byte-order mark, and with `\n` for line ends. Empty if there is no such file.
    pub text: String,
    /// It starts with a byte-order mark, and is written with one.
    pub has_mark: bool,
    is_crlf: bool,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let saved = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?,
        };
        Ok(Self {
            path: path.to_owned(),
            text: saved.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&saved).replace("\r\n", "\n"),
            has_mark: saved.starts_with(BYTE_ORDER_MARK),
            is_crlf: saved.contains("\r\n"),
        })
    }

    pub fn replace(&self, text: &str) -> Result<()> {
        self.write(text).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// A link is somebody's arrangement, so it stays, and what it leads to is emptied.
    pub fn remove(&self) -> Result<()> {
        if self.path.is_symlink() {
            return self.replace("");
        }
        std::fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))
    }

    /// Writes beside the file and renames, so that nobody sees half of it.
    fn write(&self, text: &str) -> io::Result<()> {
        let real = sayso_policy::resolve(&self.path);
        let folder = real.parent().unwrap_or(&real);
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        if self.has_mark {
            draft.write_all(BYTE_ORDER_MARK.as_bytes())?;
        }
        let line_end = if self.is_crlf { "\r\n" } else { "\n" };
        draft.write_all(text.replace('\n', line_end).as_bytes())?;
        if let Ok(before) = real.metadata() {
            draft.as_file().set_permissions(before.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&real)?;
        Ok(())
    }
}
