//! Where the inbox is being served. Each server has a file with its address, which it keeps locked while it runs.
//! The file stays afterwards, so that the sandbox goes on keeping its port free.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use sayso_gate::Home;

/// [`address`] may give the server's address until this is dropped.
pub struct Published {
    _locked: File,
}

struct Running {
    address: String,
    since: SystemTime,
}

/// That of the server that started last, of those that still run.
pub fn address(home: &Home) -> Option<String> {
    let files = home.web_addresses_folder().read_dir().ok()?.flatten();
    let latest = files.filter_map(|file| running(&file.path())).max_by_key(|server| server.since)?;
    Some(latest.address)
}

fn running(path: &Path) -> Option<Running> {
    let file = File::open(path).ok()?;
    if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        return None;
    }
    let since = file.metadata().ok()?.modified().ok()?;
    Some(Running { address: std::io::read_to_string(file).ok()?, since })
}

/// The caller listens on `port`, so no other server has that file.
pub fn publish(home: &Home, port: u16, address: &str) -> Result<Published> {
    let folder = home.web_addresses_folder();
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let path = folder.join(port.to_string());
    let mut file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    file.write_all(address.as_bytes())?;
    file.lock()?;
    Ok(Published { _locked: file })
}
