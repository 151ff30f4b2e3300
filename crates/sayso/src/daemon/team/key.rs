//! The key that this gate signs its requests and its person's answers with.

use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nkeys::{KeyPair, KeyPairType};
use sayso_gate::Home;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// An Ed25519 key, written as NATS writes a user's. It is not `Debug`, so that it cannot be logged.
pub struct Key {
    pair: KeyPair,
    seed: String,
    public: String,
}

impl Key {
    /// Makes it on first use. Of several processes that do so at once, all get the same one.
    pub fn of(home: &Home) -> Result<Self> {
        let file = home.team_key_file();
        if !file.exists() {
            make(&file).with_context(|| format!("cannot make {}", file.display()))?;
        }
        let text = std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let advice = || format!("{} holds no key. Restore it, or delete it to get a new key", file.display());
        Self::from_seed(text.trim()).with_context(advice)
    }

    fn from_seed(seed: &str) -> Result<Self> {
        // The library's error could quote the seed.
        let pair = KeyPair::from_seed(seed).ok().context("it is not a seed")?;
        ensure!(pair.key_pair_type() == KeyPairType::User, "it is not a user's seed");
        Ok(Self { public: pair.public_key(), seed: seed.to_owned(), pair })
    }

    pub fn public(&self) -> &str {
        &self.public
    }

    pub(super) fn sign(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(self.pair.sign(bytes)?)
    }

    /// A digest that only this key's holder can compute, so nobody else can test a guess at `secret` against it.
    pub(super) fn private_digest(&self, secret: &[u8]) -> String {
        hex::encode(Sha256::new().chain_update(&self.seed).chain_update(Sha256::digest(secret)).finalize())
    }
}

fn make(file: &Path) -> Result<()> {
    let folder = file.parent().context("it has no folder")?;
    DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
    // Only its owner can read a temporary file.
    let mut draft = NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", KeyPair::new_user().seed()?)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error.into()),
        Ok(_) | Err(_) => Ok(()),
    }
}
