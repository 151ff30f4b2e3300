//! The last error of each part of the daemon, kept until that part works again.
//!
//! It is held in memory, since the error may be a full disk, and copied to a file for the next daemon.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_common::one_line;
use sayso_gate::Home;
use sayso_policy::mask_secrets;
use serde::{Deserialize, Serialize};

use crate::text_file::TextFile;

const ERROR_WIDTH: usize = 600;

/// One for the process, like the log that it writes to.
static HEALTH: Mutex<Health> = Mutex::new(Health { file: None, troubles: BTreeMap::new() });

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Part {
    Store,
    Export,
    /// The desktop's notifier, or the person's own command.
    Notifier,
    Webhook,
    /// The connection to the team's broker.
    Team,
    /// The export to the team's log.
    TeamLog,
    /// The sending of requests and answers to the team.
    TeamRequests,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Trouble {
    /// When this error was first seen.
    pub since: Timestamp,
    pub why: String,
    /// What the other side said. It may quote a call, so it stays out of the log.
    pub reply: Option<String>,
}

pub type Troubles = BTreeMap<Part, Trouble>;

struct Health {
    file: Option<PathBuf>,
    troubles: Troubles,
}

/// What the last daemon left.
pub fn saved(home: &Home) -> Troubles {
    let text = std::fs::read(file(home)).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

/// Takes over from the last daemon.
pub fn resume(home: &Home) {
    *HEALTH.lock() = Health { file: Some(file(home)), troubles: saved(home) };
}

pub fn troubles() -> Troubles {
    HEALTH.lock().troubles.clone()
}

pub fn failed(part: Part, why: &str) {
    failed_with_reply(part, why, None);
}

/// The same error again is no news, so a part that keeps trying does not fill the log.
pub fn failed_with_reply(part: Part, why: &str, reply: Option<&str>) {
    let trouble = Trouble { since: Timestamp::now(), why: safe(why), reply: reply.map(safe) };
    let mut health = HEALTH.lock();
    if health.troubles.get(&part).is_some_and(|known| known.why == trouble.why) {
        return;
    }
    crate::daemon_log::write("ERROR", &format!("{part}: {}", trouble.why));
    health.troubles.insert(part, trouble);
    health.save();
}

pub fn works(part: Part) {
    let mut health = HEALTH.lock();
    if health.troubles.remove(&part).is_some() {
        crate::daemon_log::write("INFO", &format!("{part}: works again"));
        health.save();
    }
}

impl Health {
    fn save(&self) {
        let Some(path) = &self.file else { return };
        let Ok(text) = serde_json::to_string(&self.troubles) else { return };
        let written = TextFile::read(path).and_then(|file| file.replace(&text));
        if written.is_err() {
            // The next daemon had better know nothing than what is no longer so.
            let _ = std::fs::remove_file(path);
        }
    }
}

fn file(home: &Home) -> PathBuf {
    home.data.join("health.json")
}

/// Masked before it is cut, so that no half of a secret is left.
fn safe(text: &str) -> String {
    one_line(&mask_secrets(text), ERROR_WIDTH)
}
