//! `links.toml`, which has a table for each link.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sayso_common::parse_config;
use sayso_gate::Home;
use sayso_policy::mask_secrets;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::text_file::TextFile;

const NAME_BYTES: RangeInclusive<usize> = 1..=32;
const USUAL_TIMEOUT: Duration = Duration::from_secs(20);
const TIMEOUT_SECONDS: RangeInclusive<u32> = 1..=600;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The program and its arguments, without `sayso link serve`.
    pub command: Vec<String>,
    /// How long the far side has for any reply.
    pub timeout_seconds: Option<u32>,
    /// On top of those that the person gets by logging in.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    /// The files that it names in projects and the like. The gate guards them like its own.
    #[serde(default)]
    pub guarded: Vec<PathBuf>,
}

impl Entry {
    pub fn timeout(&self) -> Duration {
        self.timeout_seconds.map_or(USUAL_TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
    }

    /// Masked, and quoted as for a shell.
    pub fn command_line(&self) -> String {
        let line = shlex::try_join(self.command.iter().map(String::as_str)).unwrap_or_default();
        mask_secrets(&line).to_string()
    }

    fn check(&self, name: &str) -> Result<()> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        ensure!(
            is_plain && NAME_BYTES.contains(&name.len()),
            "`{name}` cannot name a link. Use up to 32 letters, digits, dots, dashes and underscores"
        );
        ensure!(self.command.first().is_some_and(|program| !program.is_empty()), "the link {name} has no command");
        let is_timeout_fit = self.timeout_seconds.is_none_or(|seconds| TIMEOUT_SECONDS.contains(&seconds));
        ensure!(is_timeout_fit, "the time-out of the link {name} must be from one second to ten minutes");
        Ok(())
    }

    fn table(&self) -> Table {
        let mut table = Table::new();
        table.insert("command", value(Array::from_iter(&self.command)));
        if let Some(seconds) = self.timeout_seconds {
            table.insert("timeout_seconds", value(i64::from(seconds)));
        }
        if !self.guarded.is_empty() {
            let files = self.guarded.iter().map(|file| file.display().to_string());
            table.insert("guarded", value(Array::from_iter(files)));
        }
        if !self.variables.is_empty() {
            table.insert("variables", Item::Table(Table::from_iter(&self.variables)));
        }
        table
    }
}

/// The links by name.
pub fn read(home: &Home) -> Result<BTreeMap<String, Entry>> {
    entries_in(&TextFile::read(&home.links_file())?)
}

/// Gives the entry that had this name before.
pub fn add(home: &Home, name: &str, entry: &Entry) -> Result<Option<Entry>> {
    entry.check(name)?;
    change(home, name, |document| {
        document.insert(name, Item::Table(entry.table()));
        Ok(())
    })
}

pub fn remove(home: &Home, name: &str) -> Result<()> {
    change(home, name, |document| {
        document.remove(name).with_context(|| format!("no link has the name {name}. `sayso link list` lists them"))?;
        Ok(())
    })?;
    Ok(())
}

fn entries_in(file: &TextFile) -> Result<BTreeMap<String, Entry>> {
    let source = file.path.display().to_string();
    let entries: BTreeMap<String, Entry> = parse_config(&source, &file.text)?;
    for (name, entry) in &entries {
        entry.check(name).with_context(|| source.clone())?;
    }
    Ok(entries)
}

/// Keeps the rest of the file as it is written. Gives what was under `name`.
fn change(home: &Home, name: &str, edit: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<Option<Entry>> {
    let _turn = lock_folder(home).with_context(|| format!("cannot write in {}", home.config.display()))?;
    let file = TextFile::read(&home.links_file())?;
    let before = entries_in(&file)?.remove(name);
    let mut document = file.text.parse()?;
    edit(&mut document)?;
    file.replace(&document.to_string())?;
    Ok(before)
}

/// Two commands at once would lose one's change.
fn lock_folder(home: &Home) -> std::io::Result<File> {
    std::fs::create_dir_all(&home.config)?;
    let folder = File::open(&home.config)?;
    // Some network file systems lock no folders, which is no reason to refuse.
    let _ = folder.lock();
    Ok(folder)
}
