//! The files that a wide rule does not reach. Case is ignored, as some volumes do.
//!
//! In these lists a leading `/` marks the start of a name, and a final `/` its end.

use std::path::Path;

use crate::place::{Place, strip_folded};

#[rustfmt::skip]
const SECRETS: &[&str] = &[
    "/.env/", "/.envrc/", "/.dev.vars/", "/.ssh/", "/.aws/", "/.azure/", "/.gnupg/", "/.kube/", "/.config/gcloud/",
    "/.config/gh/hosts.yml/", "/.docker/config.json/", "/.netrc/", "/.npmrc/", "/.pypirc/", "/.pgpass/", "/.my.cnf/",
    "/.git-credentials/", "/.password-store/", "/.vault-token/", "/.cargo/credentials", "/.codex/auth.json/",
    "/.claude.json/", "/.credentials.json/", "/oauth_creds.json/", "/opencode/auth.json/", "/.kimi/config.toml/",
    "/.kimi/credentials/", "/.kimi-code/config.toml/", "/sayso/config.toml/", "/library/keychains/", "/.bash_history/",
    "/.zsh_history/", "/.terraform.d/credentials", "/etc/shadow/",
];
#[rustfmt::skip]
const SECRET_NAMES: &[&str] = &[
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "credentials", "credentials.json",
    "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", "service-account.json", ".htpasswd", "kubeconfig",
];
const SECRET_ENDINGS: &[&str] = &[
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".jks",
    ".keystore",
    ".ppk",
    ".kdbx",
    ".tfstate",
    ".tfvars",
    ".tfvars.json",
    ".p8",
];
const TEMPLATE_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist", ".defaults"];

#[rustfmt::skip]
const RUN_LATER: &[&str] = &[
    "/.git/", "/.gitconfig/", "/.config/git/", "/.husky/", "/.githooks/", "/.pre-commit-config.yaml/", "/.bashrc/",
    "/.bash_profile/", "/.bash_login/", "/.bash_logout/", "/.bash_aliases/", "/.profile/", "/.zshrc/", "/.zshenv/",
    "/.zprofile/", "/.zlogin/", "/.config/fish/", "/.cargo/config", "/.vscode/tasks.json/", "/.vscode/settings.json/",
    "/.mcp.json/", "/.claude/hooks/", "/.config/autostart/", "/.config/systemd/", "/library/launchagents/",
    "/.local/bin/", "/.cargo/bin/", "/etc/profile", "/etc/cron", "/.ripgreprc/",
];

#[rustfmt::skip]
const GATE_FILES: &[&str] = &[
    "/.sayso/", "/.claude/settings", "/.codex/hooks.json/", "/.codex/config.toml/", "/.gemini/settings.json/",
    "/.gemini/policies/", "/.kimi/config.toml/", "/.kimi-code/config.toml/", "/opencode/plugin", "/.opencode/plugin",
    "/opencode.json", "/managed-settings.json/", "/sayso.sock/",
];
/// Replacing or removing one of these folders changes the settings in it.
const GATE_FOLDERS: &[&str] =
    &["/.claude/", "/.codex/", "/.gemini/", "/.kimi/", "/.kimi-code/", "/.opencode/", "/.config/opencode/"];
#[rustfmt::skip]
const GATE_WORDS: &[&str] = &[
    "sayso approve", "sayso reject", "sayso revoke", "sayso prune", "sayso inbox", "sayso import", "sayso suggest",
    "sayso trust", "sayso mode", "sayso uninstall", "sayso web", "sayso/policy.toml", "sayso.db",
    "sayso.sock", ".claude/settings", ".codex/hooks.json", ".codex/config.toml", ".gemini/settings.json",
    ".kimi/config.toml", ".kimi-code/config.toml", "opencode/plugin",
];

fn folded(path: &Path) -> String {
    format!("/{}/", path.to_string_lossy().to_lowercase())
}

fn holds_any(folded: &str, list: &[&str]) -> bool {
    folded.match_indices('/').filter_map(|(at, _)| folded.get(at..)).any(|rest| {
        let first = rest.as_bytes().get(1);
        list.iter().any(|entry| entry.as_bytes().get(1) == first && rest.starts_with(entry))
    })
}

/// Whether a file by this name usually holds keys or passwords.
pub fn is_secret_file(path: &Path) -> bool {
    let path = folded(path);
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let backups = ["~", ".bak", ".backup", ".old", ".orig"];
    let name = backups.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    (name.starts_with(".env.") || name.starts_with(".env-") || name.starts_with(".env_")) && !ends(TEMPLATE_ENDINGS)
        || SECRET_NAMES.contains(&name)
        || ends(SECRET_ENDINGS)
        || name == "environ" && path.contains("/proc/")
        || holds_any(&path, SECRETS)
}

/// Whether writing this file can make a later, innocent command run code.
pub(crate) fn runs_later(path: &Path) -> bool {
    holds_any(&folded(path), RUN_LATER)
}

pub(crate) fn is_gate_file(path: &Path, place: &Place) -> bool {
    let text = folded(path);
    holds_any(&text, GATE_FILES)
        || GATE_FOLDERS.iter().any(|folder| text.ends_with(folder))
        || place.gate_paths.iter().any(|own| strip_folded(path, own).is_some())
}

/// A tripwire for code that cannot be followed.
pub(crate) fn mentions_gate(code: &str) -> bool {
    let code = code
        .split(|c: char| c.is_whitespace() || "'\",".contains(c))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    GATE_WORDS.iter().any(|word| code.contains(word))
}
