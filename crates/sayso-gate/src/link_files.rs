//! What the gate needs of `links.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::home::Home;
use crate::policies::PolicyFiles;

#[derive(Deserialize)]
struct Link {
    #[serde(default)]
    guarded: Vec<PathBuf>,
}

/// The files that links run or read, and that an agent could otherwise change. An error says why they cannot be told.
pub(crate) fn guarded_by_links(home: &Home) -> Result<Vec<PathBuf>, String> {
    let file = home.links_file();
    let text = PolicyFiles::read(&file).map_err(|error| format!("{} could not be read: {error}", file.display()))?;
    let text = text.unwrap_or_default();
    if !text.contains("guarded") {
        return Ok(Vec::new());
    }
    // The parser's complaint could quote a password.
    let links: BTreeMap<String, Link> =
        toml::from_str(&text).map_err(|_| format!("{} is broken. `sayso link list` says where", file.display()))?;
    Ok(links.into_values().flat_map(|link| link.guarded).collect())
}
