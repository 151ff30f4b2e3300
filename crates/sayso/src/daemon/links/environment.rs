//! The variables of a link's command. The daemon has none of its own to give it.

use std::collections::BTreeMap;
use std::path::Path;

use sayso_gate::Home;
use sayso_policy::mask_secrets;
use tokio::process::Command;

use super::agent_socket;
use super::file::Entry;
use crate::network::Variables;

const AGENT: &str = "SSH_AUTH_SOCK";

/// These say where programs, servers and credentials are, and are no credentials themselves.
const KEPT: [&str; 22] = [
    "PATH",
    AGENT,
    "KRB5CCNAME",
    "XDG_CONFIG_HOME",
    "XDG_RUNTIME_DIR",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "COMPOSE_FILE",
    "COMPOSE_PROJECT_NAME",
    "CONTAINER_HOST",
    "CONTAINER_CONNECTION",
    "KUBECONFIG",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "CLOUDSDK_CONFIG",
    "CLOUDSDK_ACTIVE_CONFIG_NAME",
    "AZURE_CONFIG_DIR",
];

/// Those of this process that a new link keeps, so that its command works as it does in this terminal.
pub fn to_keep() -> BTreeMap<String, String> {
    let mut kept = BTreeMap::new();
    for name in KEPT {
        let Ok(value) = std::env::var(name) else { continue };
        // An address can have a password in it.
        let has_secret = value.contains("://") && mask_secrets(&value) != value;
        if !value.is_empty() && !has_secret {
            kept.insert(name.to_owned(), value);
        }
    }
    kept
}

pub(super) async fn give_to(command: &mut Command, entry: &Entry, home: &Home) {
    let login = Variables::of_person(home).await;
    command.envs(login.all()).envs(&entry.variables);
    if let Some(kept) = entry.variables.get(AGENT)
        && let Some(socket) = agent_socket::in_place_of(Path::new(kept), login.get(AGENT).map(Path::new))
    {
        command.env(AGENT, socket);
    }
    // Otherwise each try would open a dialog on the desktop.
    command.env("SSH_ASKPASS_REQUIRE", "never");
    command.current_dir(entry.folder.as_ref().filter(|folder| folder.is_dir()).unwrap_or(&home.user));
}
