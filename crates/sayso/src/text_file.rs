//! Changes a file of the person's, keeping how it was saved.

use std::fs::OpenOptions;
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

    fn write(&self, text: &str) -> io::Result<()> {
        let mark = if self.has_mark { BYTE_ORDER_MARK } else { "" };
        let line_end = if self.is_crlf { "\r\n" } else { "\n" };
        let saved = format!("{mark}{}", text.replace('\n', line_end));
        let real = sayso_policy::resolve(&self.path);
        let Err(error) = write_beside(&real, saved.as_bytes()) else { return Ok(()) };
        let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        let fits = real.metadata().is_ok_and(|before| saved.len() as u64 <= before.len());
        if is_full && fits { write_over(&real, saved.as_bytes()) } else { Err(error) }
    }
}

/// Writes beside the file and renames, so that nobody sees half of it.
fn write_beside(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    if let Ok(before) = path.metadata() {
        draft.as_file().set_permissions(before.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Uses the space that the file has. A full disk refuses every call, so the hook must be able to come out then.
fn write_over(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    // Blank lines cover the old end, so that the file is valid even before it is cut.
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().max(file.metadata()?.len() as usize), b'\n');
    file.write_all(&padded)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_over_a_file_leaves_nothing_of_its_old_end() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{ \"hooks\": {} }\n").unwrap();
        write_over(file.path(), b"{}\n").unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "{}\n");
    }
}
