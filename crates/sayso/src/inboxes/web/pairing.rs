//! One-time codes, and the devices that have used one. Each is a file named by the hash of its secret.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_common::one_line;
use sayso_gate::Home;
use sayso_policy::digest;
use serde::{Deserialize, Serialize};

const CODE_LIFE: Duration = Duration::from_secs(600);
const SECRET_BYTES: usize = 32;
/// How much of the hash of a device's token is its id.
const ID_CHARACTERS: usize = 8;
const NAME_WIDTH: usize = 40;
const OWNER_ONLY: u32 = 0o700;

pub struct Pairing {
    codes: PathBuf,
    devices: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    /// Milliseconds since 1970.
    pub paired_at: i64,
}

/// A device, with the file that pairs it.
struct Stored {
    file: PathBuf,
    device: Device,
}

impl Pairing {
    pub fn new(home: &Home) -> Result<Self> {
        let codes = home.data.join("web/codes");
        let devices = home.data.join("web/devices");
        make_private_folder(&codes)?;
        make_private_folder(&devices)?;
        Ok(Self { codes, devices })
    }

    /// The code is in the fragment, which no server or proxy is sent.
    pub fn link(&self, address: &str) -> Result<String> {
        self.remove_stale_codes()?;
        let code = secret()?;
        std::fs::write(self.codes.join(digest(&code)), "")?;
        Ok(format!("{address}#pair={code}"))
    }

    fn remove_stale_codes(&self) -> Result<()> {
        for entry in self.codes.read_dir()?.flatten() {
            let file = entry.path();
            if !is_fresh(&file) {
                let _ = std::fs::remove_file(file);
            }
        }
        Ok(())
    }

    /// Trades a code for a device's token.
    pub fn pair(&self, code: &str, name: &str) -> Option<String> {
        let file = self.codes.join(digest(code));
        if !is_fresh(&file) {
            return None;
        }
        // Only one caller can remove the code's file, so it works once.
        std::fs::remove_file(&file).ok()?;
        self.add_device(name).ok()
    }

    /// Returns its token.
    fn add_device(&self, name: &str) -> Result<String> {
        let token = secret()?;
        let hash = digest(&token);
        let device = Device {
            id: hash[..ID_CHARACTERS].to_owned(),
            name: one_line(name, NAME_WIDTH),
            paired_at: jiff::Timestamp::now().as_millisecond(),
        };
        std::fs::write(self.devices.join(hash), serde_json::to_vec(&device)?)?;
        Ok(token)
    }

    pub fn device(&self, token: &str) -> Option<Device> {
        read_device(&self.devices.join(digest(token)))
    }

    pub fn is_paired(&self, token: &str) -> bool {
        self.device(token).is_some()
    }

    fn stored(&self) -> Result<Vec<Stored>> {
        let mut stored = Vec::new();
        for entry in self.devices.read_dir()?.flatten() {
            let file = entry.path();
            if let Some(device) = read_device(&file) {
                stored.push(Stored { file, device });
            }
        }
        Ok(stored)
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let mut devices: Vec<Device> = self.stored()?.into_iter().map(|stored| stored.device).collect();
        devices.sort_by_key(|device| device.paired_at);
        Ok(devices)
    }

    pub fn revoke(&self, id: &str) -> Result<Device> {
        let found = self.stored()?.into_iter().find(|stored| stored.device.id == id);
        let stored = found.with_context(|| format!("no device has the id {id}. `sayso web devices` lists them"))?;
        std::fs::remove_file(stored.file)?;
        Ok(stored.device)
    }
}

fn secret() -> Result<String> {
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes).context("cannot get random bytes from the system")?;
    Ok(hex::encode(bytes))
}

fn make_private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(OWNER_ONLY)
        .create(folder)
        .with_context(|| format!("cannot make {}", folder.display()))
}

fn is_fresh(code_file: &Path) -> bool {
    let Ok(made) = code_file.metadata().and_then(|found| found.modified()) else { return false };
    made.elapsed().unwrap_or_default() < CODE_LIFE
}

fn read_device(file: &Path) -> Option<Device> {
    let bytes = std::fs::read(file).ok()?;
    serde_json::from_slice(&bytes).ok()
}
