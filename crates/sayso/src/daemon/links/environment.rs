//! The variables of a link's command. The daemon has none of its own to give it.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::{Access, access};
use sayso_gate::Home;
use sayso_policy::mask_secrets;
use tokio::process::Command;

use super::agent_socket;
use super::exposure::Exposure;
use super::file::Entry;
use crate::network::Variables;

const AGENT: &str = "SSH_AUTH_SOCK";
const PATH: &str = "PATH";
const PLAIN_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// These say where servers and credentials are, and are no credentials themselves. A terminal's `PATH` is not kept,
/// since it often leads into a project.
const KEPT: [&str; 21] = [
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

/// The words as they must be to mean in the daemon what they mean in this terminal.
pub fn with_whole_paths(mut command: Vec<String>) -> Result<Vec<String>> {
    let terminals: Vec<PathBuf> = std::env::split_paths(&std::env::var_os(PATH).unwrap_or_default()).collect();
    let plain: Vec<PathBuf> = std::env::split_paths(PLAIN_PATH).collect();
    for (at, word) in command.iter_mut().enumerate() {
        let is_program = at == 0;
        let is_relative_file = (word.starts_with("./") || word.starts_with("../")) && Path::new(word).is_file();
        let file = if is_relative_file || (is_program && word.contains('/')) {
            Some(PathBuf::from(&word))
        } else if is_program {
            find_program(word, &terminals).filter(|file| Some(file) != find_program(word, &plain).as_ref())
        } else {
            None
        };
        if let Some(file) = file {
            *word = std::path::absolute(file)?.display().to_string();
        }
    }
    Ok(command)
}

fn find_program(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let is_program = |file: &PathBuf| file.is_file() && access(file, Access::EXEC_OK).is_ok();
    folders.iter().map(|folder| folder.join(name)).find(is_program)
}

/// A command that stays on this machine, such as `nsenter`, looks for `sayso` on our `PATH`. The program's own folder
/// may be one that an agent can write in.
fn folder_with_own_program(home: &Home) -> Result<PathBuf> {
    let folder = home.data.join("link-path");
    std::fs::create_dir_all(&folder)?;
    let program = sayso_relay::socket::program()?;
    let draft = tempfile::Builder::new().make_in(&folder, |path| symlink(&program, path))?;
    draft.persist(folder.join("sayso"))?;
    Ok(folder)
}

/// Fails if the command would run what an agent can change.
pub(super) async fn give_to(command: &mut Command, entry: &Entry, home: &Home) -> Result<()> {
    let login = Variables::of_person(home).await;
    let exposure = Exposure::of(home);
    let given = entry.variables.get(PATH).map(String::as_str).or(login.get(PATH)).unwrap_or_default();
    let mut folders = exposure.safe_folders(&format!("{given}:{PLAIN_PATH}"));
    exposure.check(entry, entry.command.first().and_then(|name| find_program(name, &folders)))?;
    folders.push(folder_with_own_program(home)?);
    command.envs(login.all()).envs(&entry.variables).env(PATH, std::env::join_paths(folders)?);
    if let Some(kept) = entry.variables.get(AGENT)
        && let Some(socket) = agent_socket::in_place_of(Path::new(kept), login.get(AGENT).map(Path::new))
    {
        command.env(AGENT, socket);
    }
    // Otherwise each try would open a dialog on the desktop.
    command.env("SSH_ASKPASS_REQUIRE", "never");
    // It is never a workspace.
    command.current_dir(&home.user);
    Ok(())
}
