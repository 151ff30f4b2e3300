//! One-time codes, and the devices that have used one. Each is a file named by the hash of its secret.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_common::one_line;
use sayso_gate::Home;
use sayso_policy::digest;
use serde::{Deserialize, Serialize};

use super::sender::Sender;

const CODE_LIFE: Duration = Duration::from_secs(600);
/// For this long a code that no longer works can be told from one that never did.
const CODE_MEMORY: Duration = Duration::from_secs(7 * 24 * 3600);
/// The extension that a code's file gets when the code is used.
const USED: &str = "used";
/// What the file of a code holds if only [`Sender::Owner`] may use it. That of any other is empty.
const FOR_OWNER: &str = "owner";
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

/// Why a code paired nothing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Used,
    Expired,
    /// It is mistyped, cut short, or of another machine.
    Unknown,
    /// It was opened for the user who runs the server, and did not plainly come from them.
    OtherUser,
    /// So many codes have failed lately that no reason is given.
    TooManyTries,
    /// The pairing could not be stored.
    NotStored,
}

impl Failure {
    pub fn words(self) -> &'static str {
        match self {
            Self::Used => {
                "That link was used already. If that was not you, look at `sayso web devices`. \
                 `sayso web pair` makes another."
            }
            Self::Expired => "That link is more than ten minutes old. `sayso web pair` makes another.",
            Self::Unknown => "Sayso does not know that link. Check that you copied all of it, or run `sayso web pair`.",
            Self::OtherUser => {
                "Sayso cannot tell that this browser is yours. Open the link that `sayso web` printed, \
                 or run `sayso web pair`."
            }
            Self::TooManyTries => {
                "Too many links have failed here in the last minute. `sayso web pair` makes a new one."
            }
            Self::NotStored => "Sayso could not store the pairing. Run `sayso doctor`, and then `sayso web pair`.",
        }
    }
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

    pub fn link(&self, address: &str) -> Result<String> {
        self.new_link(address, "")
    }

    /// One that others may see, since it is of no use to them.
    pub fn link_for_owner(&self, address: &str) -> Result<String> {
        self.new_link(address, FOR_OWNER)
    }

    /// The code is in the fragment, which no server or proxy is sent.
    fn new_link(&self, address: &str, restriction: &str) -> Result<String> {
        self.remove_stale_codes()?;
        let code = secret()?;
        std::fs::write(self.codes.join(digest(&code)), restriction)?;
        Ok(format!("{address}#pair={code}"))
    }

    fn remove_stale_codes(&self) -> Result<()> {
        for entry in self.codes.read_dir()?.flatten() {
            let file = entry.path();
            if age_of(&file).is_some_and(|age| age > CODE_MEMORY) {
                let _ = std::fs::remove_file(file);
            }
        }
        Ok(())
    }

    /// Trades a code for a device's token. A browser that `holds` a good one keeps it, so that it has only one entry.
    pub fn pair(&self, code: &str, name: &str, holds: Option<&str>, sender: Sender) -> Result<String, Failure> {
        self.spend(code, sender)?;
        match holds.filter(|token| self.is_paired(token)) {
            Some(token) => Ok(token.to_owned()),
            None => self.add_device(name).map_err(|_| Failure::NotStored),
        }
    }

    fn spend(&self, code: &str, sender: Sender) -> Result<(), Failure> {
        let file = self.codes.join(digest(code));
        let used = file.with_extension(USED);
        if age_of(&file).is_some_and(|age| age >= CODE_LIFE) {
            return Err(Failure::Expired);
        }
        match std::fs::read_to_string(&file) {
            Ok(restriction) if restriction == FOR_OWNER && sender != Sender::Owner => return Err(Failure::OtherUser),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(Failure::NotStored),
            Ok(_) | Err(_) => {}
        }
        // Only one caller can move the code's file, so it works once.
        match std::fs::rename(&file, &used) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Failure::NotStored),
            Err(_) if used.exists() => Err(Failure::Used),
            Err(_) => Err(Failure::Unknown),
        }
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

    /// What only a holder of the device's token, or of its hash, can make of each text. `None` if it is not paired.
    pub fn proofs(&self, id: &str, texts: &[String]) -> Result<Option<Vec<String>>> {
        let Some(stored) = self.stored_as(id)? else { return Ok(None) };
        let hash = stored.file.file_name().unwrap_or_default().to_string_lossy();
        Ok(Some(texts.iter().map(|text| digest(&format!("{text} {hash}"))).collect()))
    }

    fn stored_as(&self, id: &str) -> Result<Option<Stored>> {
        Ok(self.stored()?.into_iter().find(|stored| stored.device.id == id))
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
        let found = self.stored_as(id)?;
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

/// `None` if there is no such file. One whose time cannot be told is too old.
fn age_of(code_file: &Path) -> Option<Duration> {
    let made = code_file.metadata().ok()?.modified();
    Some(made.map_or(Duration::MAX, |made| made.elapsed().unwrap_or_default()))
}

fn read_device(file: &Path) -> Option<Device> {
    let bytes = std::fs::read(file).ok()?;
    serde_json::from_slice(&bytes).ok()
}
