//! The file in which the daemon says what happened to it. It is not the audit log, and holds no call's text.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sayso_common::one_line;
use sayso_gate::Home;
use sayso_policy::mask_secrets;

/// A file of this size becomes `daemon.log.1`, in place of the one before.
const FULL_BYTES: u64 = 256 << 10;
const LINE_WIDTH: usize = 1000;

static FILE: OnceLock<PathBuf> = OnceLock::new();

pub fn file(home: &Home) -> PathBuf {
    home.data.join("daemon.log")
}

/// Until this is called, nothing is written.
pub fn open(home: &Home) {
    FILE.get_or_init(|| file(home));
}

/// For text that might quote anything.
pub fn write(level: &str, text: &str) {
    write_own_words(level, &one_line(&mask_secrets(text), LINE_WIDTH));
}

/// For one line that holds nothing from outside. A start does not pay for setting up the masking.
pub fn write_own_words(level: &str, words: &str) {
    let Some(path) = FILE.get() else { return };
    let line = format!("{:.3} {level:5} [{}] {words}\n", jiff::Timestamp::now(), std::process::id());
    // There is nowhere to say that the log cannot be written.
    let _ = append(path, &line);
}

/// Lines are rare, so the file is opened for each. It can then be moved or deleted at any time.
fn append(path: &Path, line: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| found.len() >= FULL_BYTES) {
        std::fs::rename(path, path.with_added_extension("1"))?;
    }
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)?.write_all(line.as_bytes())
}
