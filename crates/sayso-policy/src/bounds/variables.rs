//! Which of the user's variables a confined command gets.

use std::ffi::OsStr;

use super::Bounds;
use super::settings::has_login;
use crate::mask::{mask_secrets, names_secret};
use crate::rules::wildcard_matches;

/// These lead to what is not there inside: a proxy, an agent, a desktop or a terminal's server. Case is ignored.
#[rustfmt::skip]
const LEAD_OUTSIDE: &[&str] = &[
    "*_PROXY", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "*_ASKPASS", "GPG_AGENT_INFO", "DBUS_*", "DISPLAY", "WAYLAND_DISPLAY",
    "XAUTHORITY", "XDG_RUNTIME_DIR", "TMUX", "TMUX_PANE", "STY", "DOCKER_HOST", "VSCODE_*IPC*", "KRB5CCNAME",
];
/// These hold no secret, whatever they look like.
#[rustfmt::skip]
const PLAIN: &[&str] = &[
    "PATH", "HOME", "PWD", "OLDPWD", "TMPDIR", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_*", "LS_COLORS",
    "TOKENIZERS_PARALLELISM", "GIT_CONFIG_KEY_*",
];
/// An unbroken run of letters and digits that is this long may be a key.
const OPAQUE_BYTES: usize = 20;

/// Whether a variable's name says that it holds a secret.
pub(crate) fn is_secret_variable(name: &str) -> bool {
    !is_in(PLAIN, name) && names_secret(name)
}

/// Whether a variable would be of no use inside, even if a rule passed it in.
pub fn leads_outside(name: &str) -> bool {
    is_in(LEAD_OUTSIDE, &name.to_uppercase())
}

impl Bounds {
    pub(super) fn lets_in(&self, name: &OsStr, value: &OsStr) -> bool {
        let Some(name) = name.to_str() else { return false };
        if self.variables.iter().any(|named| named == name) {
            return true;
        }
        if is_in(&self.withheld, name) || leads_outside(name) {
            return false;
        }
        is_in(PLAIN, name) || is_in(&self.variables, name) || !may_hold_secret(name, &value.to_string_lossy())
    }
}

fn is_in(patterns: &[impl AsRef<str>], name: &str) -> bool {
    patterns.iter().any(|pattern| wildcard_matches(pattern.as_ref(), name))
}

fn may_hold_secret(name: &str, value: &str) -> bool {
    if names_secret(name) {
        return true;
    }
    // A store's paths hold hashes.
    if value.split(':').all(is_path_on_disk) {
        return false;
    }
    let assignment = format!("{name}={value}");
    is_opaque(value) || has_login(value) || mask_secrets(&assignment) != assignment
}

/// A key may start with `/` too, but its start is no folder.
fn is_path_on_disk(text: &str) -> bool {
    let top = text.strip_prefix('/').and_then(|rest| rest.split('/').next());
    top.is_some_and(|top| !top.is_empty() && std::path::Path::new("/").join(top).is_dir())
}

fn is_opaque(value: &str) -> bool {
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '+');
    runs.any(|run| {
        let is_hexadecimal = run.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let longest_word = run.split('-').map(str::len).max().unwrap_or_default();
        longest_word >= OPAQUE_BYTES || (is_hexadecimal && run.len() >= OPAQUE_BYTES)
    })
}
