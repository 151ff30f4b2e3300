//! The file that keeps one server's tokens. Every proxy of that server shares it.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use oauth2::TokenResponse;
use rmcp::transport::auth::StoredCredentials;
use sayso_gate::Home;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Url;

const PRIVATE_FOLDER: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;
const TRY_LOCK_EVERY: Duration = Duration::from_millis(25);
/// A token is refreshed this long before its end, or after half of its life if that is later.
const EARLY_SECONDS: u64 = 30;

/// What a login left. It has no `Debug`, so that it cannot be logged.
#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    /// The `WWW-Authenticate` header that led to the authorisation server.
    pub challenge: Option<String>,
    /// The secret that came with a dynamic registration. One that the person gave is not stored.
    pub registered_secret: Option<String>,
    pub credentials: StoredCredentials,
}

impl Login {
    pub fn access_token(&self) -> Option<&str> {
        Some(self.credentials.token_response.as_ref()?.access_token().secret())
    }

    pub fn refresh_token(&self) -> Option<&str> {
        Some(self.credentials.token_response.as_ref()?.refresh_token()?.secret())
    }

    /// Whether the access token has ended, or soon will. One with no stated end lasts until it is refused.
    pub fn is_due(&self) -> bool {
        let Some(tokens) = &self.credentials.token_response else { return false };
        let Some(life) = tokens.expires_in() else { return false };
        let Some(received) = self.credentials.token_received_at else { return false };
        let age = Timestamp::now().as_second().unsigned_abs().saturating_sub(received);
        let early = EARLY_SECONDS.min(life.as_secs() / 2);
        age >= life.as_secs() - early
    }
}

/// What only one task of one process may do at a time.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Turn {
    /// Changing the file. A refresh token that is used twice can end the whole login.
    Write,
    /// Waiting for the person. It is apart from `Write`, so that other calls can refresh meanwhile.
    Browser,
}

pub(super) struct Store {
    folder: PathBuf,
    file: PathBuf,
}

impl Store {
    /// The file is named for the whole address, so no other server is ever sent its tokens.
    pub fn of(server: &Url, home: &Home) -> Self {
        let folder = home.mcp_logins_folder();
        let file = folder.join(format!("{}.json", sayso_policy::digest(server.as_str())));
        Self { folder, file }
    }

    pub fn load(&self) -> Result<Option<Login>> {
        let bytes = match std::fs::read(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {}", self.file.display()))?,
        };
        // The parser's own error could quote a token.
        let Ok(login) = serde_json::from_slice(&bytes) else {
            bail!("{} is damaged. Remove it with `sayso mcp --url URL --logout`", self.file.display());
        };
        Ok(Some(login))
    }

    pub fn save(&self, login: &Login) -> Result<()> {
        self.write(login).with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// A draft is made for its owner alone, and takes the file's place in one step.
    fn write(&self, login: &Login) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&serde_json::to_vec(login)?)?;
        draft.as_file().sync_all()?;
        draft.persist(&self.file)?;
        Ok(())
    }

    /// Returns whether there was a login.
    pub fn remove(&self) -> Result<bool> {
        match std::fs::remove_file(&self.file) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error).with_context(|| format!("cannot remove {}", self.file.display())),
        }
    }

    /// The turn lasts until the returned file is dropped.
    pub async fn wait_for(&self, turn: Turn, limit: Duration) -> Result<File> {
        let lock = self.open_lock(turn).with_context(|| format!("cannot write in {}", self.folder.display()))?;
        let start = Instant::now();
        // A thread that blocked on the lock would keep the proxy from ending.
        while start.elapsed() <= limit {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(TRY_LOCK_EVERY).await,
                Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the stored login"),
            }
        }
        bail!("another login to this server is still under way. Finish it, then try again")
    }

    fn open_lock(&self, turn: Turn) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(&self.folder)?;
        let path = self.file.with_extension(format!("{turn}.lock"));
        OpenOptions::new().append(true).create(true).mode(PRIVATE_FILE).open(path)
    }
}
