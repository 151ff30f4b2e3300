//! The files that a wide rule does not reach. Case is ignored, as some volumes do.
//!
//! In these lists a leading `/` marks the start of a name, and a final `/` its end. Agents' own files are in the
//! [`Glossary`].

use std::path::Path;

use crate::effect::{Access, UntoldPath};
use crate::glossary::Glossary;
use crate::place::{Place, strip_folded};

#[rustfmt::skip]
const SECRETS: &[&str] = &[
    "/.env/", "/.envrc/", "/.dev.vars/", "/.ssh/", "/.aws/", "/.azure/", "/.gnupg/", "/.kube/", "/.config/gcloud/",
    "/.config/gh/hosts.yml/", "/.docker/config.json/", "/.netrc/", "/.npmrc/", "/.pypirc/", "/.pgpass/", "/.my.cnf/",
    "/.git-credentials/", "/.password-store/", "/.vault-token/", "/.cargo/credentials", "/.credentials.json/",
    "/oauth_creds.json/", "/sayso/config.toml/", "/library/keychains/", "/.bash_history/", "/.zsh_history/",
    "/.terraform.d/credentials", "/etc/shadow/", "/.xauthority/", "/tmp/krb5cc", "/tmp/x509up_u", "/tmp/xauth",
    "/tmp/serverauth.",
];
#[rustfmt::skip]
const SECRET_NAMES: &[&str] = &[
    "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "credentials", "credentials.json",
    "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml", "service-account.json", ".htpasswd", "kubeconfig",
];
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    ".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".tfstate", ".tfvars", ".tfvars.json",
    ".p8", ".creds", ".nk",
];
const ENV_FILE_STARTS: &[&str] = &[".env.", ".env-", ".env_"];
const TEMPLATE_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist", ".defaults"];
const BACKUP_ENDINGS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig"];

#[rustfmt::skip]
pub(crate) const RUN_LATER: &[&str] = &[
    "/.git/", "/.gitconfig/", "/.config/git/", "/.husky/", "/.githooks/", "/.pre-commit-config.yaml/", "/.bashrc/",
    "/.bash_profile/", "/.bash_login/", "/.bash_logout/", "/.bash_aliases/", "/.profile/", "/.zshrc/", "/.zshenv/",
    "/.zprofile/", "/.zlogin/", "/.config/fish/", "/.cargo/config", "/.vscode/tasks.json/", "/.vscode/settings.json/",
    "/.mcp.json/", "/.config/autostart/", "/.config/systemd/", "/library/launchagents/", "/.local/bin/", "/.cargo/bin/",
    "/etc/profile", "/etc/cron", "/.ripgreprc/", "/.envrc/",
];

const GATE_NAMES: &[&str] = &["policy.toml", "sayso.db"];
pub(crate) const GATE_FILES: &[&str] = &["/.sayso/", "/sayso.sock/"];
#[rustfmt::skip]
const GATE_WORDS: &[&str] = &[
    "sayso approve", "sayso reject", "sayso revoke", "sayso prune", "sayso inbox", "sayso import", "sayso suggest",
    "sayso trust", "sayso mode", "sayso uninstall", "sayso web", "sayso/policy.toml", "sayso.db", "sayso.sock",
    "sayso undo", "sayso away", "sayso back", "sayso link add", "sayso link remove", "sayso link serve",
    "sayso/links.toml", "/etc/sayso",
];

/// A path in lower case, with a `/` at each end.
pub(crate) struct Folded(String);

impl Folded {
    pub fn of(path: &Path) -> Self {
        Self(format!("/{}/", path.to_string_lossy().to_lowercase()))
    }

    /// The same with these parts left out.
    pub fn without(mut self, parts: &[String]) -> Self {
        for part in parts {
            self.0 = self.0.replace(part, "/");
        }
        self
    }

    /// The first name in this path that an entry of the list matches, without the slashes around it.
    pub fn name_matching(&self, list: &[impl AsRef<str>]) -> Option<&str> {
        for (at, _) in self.0.match_indices('/') {
            let rest = &self.0[at..];
            // The first letter rules out nearly every entry.
            let first_letter = rest.as_bytes().get(1);
            let fits = |entry: &&str| entry.as_bytes().get(1) == first_letter && rest.starts_with(entry);
            if let Some(entry) = list.iter().map(AsRef::as_ref).find(fits) {
                let matched = entry.trim_end_matches('/').len();
                let end = matched + rest[matched..].find('/').unwrap_or_default();
                return rest.get(1..end);
            }
        }
        None
    }

    fn holds_any(&self, list: &[&str]) -> bool {
        self.name_matching(list).is_some()
    }

    /// The file's name, or that of the file which it is a backup of.
    fn name(&self) -> &str {
        let name = self.0.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        BACKUP_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
    }
}

impl Glossary {
    /// Whether a file by this name usually holds keys or passwords.
    pub fn is_secret_file(&self, path: &Path) -> bool {
        let path = Folded::of(path);
        let name = path.name();
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let is_env_file = ENV_FILE_STARTS.iter().any(|start| name.starts_with(start)) && !ends_in(TEMPLATE_ENDINGS);
        let is_environment = name == "environ" && path.0.contains("/proc/");
        is_env_file
            || is_environment
            || SECRET_NAMES.contains(&name)
            || ends_in(SECRET_ENDINGS)
            || path.holds_any(SECRETS)
            || path.holds_any(&self.secrets)
    }

    /// Whether writing this file can make a later, innocent command run code.
    pub(crate) fn runs_later(&self, path: &Path) -> bool {
        let path = Folded::of(path);
        path.holds_any(RUN_LATER) || path.holds_any(&self.run_later)
    }

    /// A tripwire for code that cannot be followed.
    pub(crate) fn mentions_gate(&self, code: &str) -> bool {
        let is_gap = |c: char| c.is_whitespace() || "'\",".contains(c);
        let words: Vec<&str> = code.split(is_gap).filter(|word| !word.is_empty()).collect();
        let code = words.join(" ");
        let settings = self.hook_settings.iter().map(|file| file.trim_matches('/'));
        GATE_WORDS.iter().copied().chain(settings).any(|word| code.contains(word))
    }
}

/// Whether a git setting by this name may hold a password or a token.
pub(crate) fn is_secret_setting(name: &str) -> bool {
    const PARTS: &[&str] = &["extraheader", "credential", "token", "pass", "secret", "apikey", "api-key", "proxy"];
    let name = name.to_lowercase();
    PARTS.iter().any(|part| name.contains(part))
}

pub(crate) fn is_gate_file(path: &Path, place: &Place) -> bool {
    let folded = Folded::of(path);
    folded.holds_any(GATE_FILES)
        || folded.holds_any(&place.glossary.hook_settings)
        || place.glossary.settings_folders.iter().any(|folder| folded.0.ends_with(folder))
        || place.gate_paths.iter().any(|own| strip_folded(path, own).is_some())
        || place.rule_files.iter().any(|file| file.is_at(path))
}

/// Whether what is known of a path fits one of the gate's files, as `$DIR/hooks.json` does.
pub(crate) fn may_be_gate_file(path: &UntoldPath, place: &Place) -> bool {
    let name = path.ending.rsplit('/').next().unwrap_or_default().to_lowercase();
    let has_its_name = |file: &&str| file.trim_end_matches('/').rsplit('/').next() == Some(&name);
    let may_be_anywhere = path.folder.as_ref().is_none_or(|folder| !place.contains(folder) || folder == place.root());
    let mut files = place.glossary.hook_settings.iter().chain(GATE_NAMES);
    path.folder.as_ref().is_some_and(|folder| is_gate_file(&folder.join("any"), place))
        || is_gate_file(path.written.as_ref(), place)
        || (may_be_anywhere && path.access == Access::Write && files.any(has_its_name))
}
