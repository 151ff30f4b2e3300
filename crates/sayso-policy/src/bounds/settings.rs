//! The settings that tools need, without the credentials in them.

use std::path::{Path, PathBuf};

use super::{Bounds, StandIn};
use crate::disk;
use crate::mask::{mask_secrets, names_secret};

pub(crate) const NPMRC: &str = ".npmrc";

/// A path that is not absolute starts from the home folder.
#[rustfmt::skip]
const FILES: &[&str] = &[
    ".gitconfig", ".gitconfig.local", ".gitignore", ".gitignore_global", ".gitattributes", ".config/git/config",
    ".config/git/ignore", ".config/git/attributes", "/etc/gitconfig",
    ".cargo/config", ".cargo/config.toml", ".config/go/env",
    NPMRC, ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", "/etc/npmrc", "/usr/etc/npmrc",
    "/usr/local/etc/npmrc",
    ".pip/pip.conf", ".config/pip/pip.conf", "/etc/pip.conf", ".config/uv/uv.toml", "/etc/uv/uv.toml", ".condarc",
    ".config/pypoetry/config.toml",
    ".m2/settings.xml", ".m2/toolchains.xml", ".gradle/gradle.properties", ".gemrc",
    ".tool-versions", ".config/mise/config.toml", ".editorconfig", "/etc/environment",
];

pub(crate) fn files(home: &Path) -> impl Iterator<Item = PathBuf> {
    FILES.iter().map(move |file| home.join(file))
}

impl Bounds {
    /// Makes a file of settings readable, less the lines that hold a credential.
    pub(crate) fn show_settings(&mut self, real: PathBuf) {
        let text = match disk::read(&real) {
            Ok(None) => return,
            Ok(Some(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(_) => return self.hidden.push(real),
        };
        if let Some(text) = without_credentials(&text) {
            self.stand_ins.push(StandIn { path: real.clone(), text });
        }
        self.read.push(real);
    }
}

/// `None` if it holds none.
fn without_credentials(text: &str) -> Option<String> {
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        if !holds_credential(line) {
            kept += line;
        } else if line.trim_start().starts_with('[') {
            // The lines below it must not join the section above.
            kept += "[withheld]\n";
        }
    }
    (kept != text).then_some(kept)
}

fn holds_credential(line: &str) -> bool {
    // As in `name = value`, `name: value`, `"name" "value"` and `<name>value</name>`.
    let before_value = line.split(['=', '>']).next().unwrap_or_default().trim_start();
    let key = before_value.split_whitespace().next().unwrap_or_default();
    let name = key.trim_matches(|c: char| !c.is_ascii_alphanumeric()).rsplit([':', '/']).next().unwrap_or_default();
    let is_section = key.starts_with('[');
    let is_named_so =
        names_secret(name) || ["extraheader", "npmAuthIdent"].iter().any(|one| name.eq_ignore_ascii_case(one));
    (is_named_so && !is_section) || has_login(line) || mask_secrets(line) != line
}

/// Whether it holds a web address with a user in it, which is often a token.
pub(super) fn has_login(text: &str) -> bool {
    let mut addresses = ["http://", "https://"].into_iter().flat_map(|scheme| text.split(scheme).skip(1));
    addresses.any(|rest| rest.split(['/', ' ', '"']).next().is_some_and(|authority| authority.contains('@')))
}
