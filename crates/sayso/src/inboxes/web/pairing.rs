//! One-time codes, and the devices that have used one. Each is a file named by the hash of its secret.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_gate::Home;
use sayso_policy::digest;
use serde::{Deserialize, Serialize};

const CODE_LIFE: Duration = Duration::from_secs(600);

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

/// 244 bits from the system's generator.
fn secret() -> String {
    format!("{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple())
}

fn is_fresh(code: &std::path::Path) -> bool {
    code.metadata().and_then(|found| found.modified()).is_ok_and(|made| made.elapsed().unwrap_or_default() < CODE_LIFE)
}

impl Pairing {
    pub fn new(home: &Home) -> Result<Self> {
        let [codes, devices] = ["web/codes", "web/devices"].map(|name| home.data.join(name));
        for folder in [&codes, &devices] {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        Ok(Self { codes, devices })
    }

    /// The code is in the fragment, which no server or proxy is sent.
    pub fn link(&self, address: &str) -> Result<String> {
        for stale in self.codes.read_dir()?.flatten().map(|entry| entry.path()).filter(|code| !is_fresh(code)) {
            let _ = std::fs::remove_file(stale);
        }
        let code = secret();
        std::fs::write(self.codes.join(digest(&code)), "")?;
        Ok(format!("{address}#pair={code}"))
    }

    /// Trades a code for a device's token. Only one caller can remove the code's file, so it works once.
    pub fn pair(&self, code: &str, name: &str) -> Option<String> {
        let file = self.codes.join(digest(code));
        is_fresh(&file).then(|| std::fs::remove_file(&file).ok())??;
        let token = secret();
        let (hash, name) = (digest(&token), sayso_common::one_line(name, 40));
        let device = Device { id: hash[..8].to_owned(), name, paired_at: jiff::Timestamp::now().as_millisecond() };
        std::fs::write(self.devices.join(hash), serde_json::to_vec(&device).ok()?).ok().map(|()| token)
    }

    pub fn device(&self, token: &str) -> Option<Device> {
        serde_json::from_slice(&std::fs::read(self.devices.join(digest(token))).ok()?).ok()
    }

    fn files(&self) -> Result<impl Iterator<Item = (PathBuf, Device)>> {
        let read = |file: PathBuf| Some((file.clone(), serde_json::from_slice(&std::fs::read(file).ok()?).ok()?));
        Ok(self.devices.read_dir()?.flatten().map(|entry| entry.path()).filter_map(read))
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let mut devices: Vec<Device> = self.files()?.map(|(_, device)| device).collect();
        devices.sort_by_key(|device| device.paired_at);
        Ok(devices)
    }

    pub fn revoke(&self, id: &str) -> Result<Device> {
        let (file, device) = self
            .files()?
            .find(|(_, device)| device.id == id)
            .with_context(|| format!("no device has the id {id}. `sayso web devices` lists them"))?;
        std::fs::remove_file(file)?;
        Ok(device)
    }
}
