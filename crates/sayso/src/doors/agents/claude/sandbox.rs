//! What holds Claude's commands in: our prefix, or a sandbox of its own.
//!
//! Claude checks its own deny rules against a command that a hook has rewritten. A prefix gets the command after them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use sayso_gate::{Confinement, PREFIX_LINK, RUN_PROGRAM};
use sayso_policy::resolve;
use serde::Deserialize;

use super::Input;
use super::settings::{SettingsFile, SettingsFiles, is_trusted, managed_files};
use crate::doors::agent::{Surroundings, command_in};

const PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
const REINSTALL: &str = "Run `sayso install claude --sandbox`";
/// Without these, Claude on Linux runs commands unconfined, whatever its settings say.
const NEEDED_ON_LINUX: [&str; 2] = ["bwrap", "socat"];
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/bin", "/usr/local/bin", "/bin"];

/// The `sandbox` of a settings file.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct OwnSandbox {
    enabled: Option<bool>,
    excluded_commands: Vec<String>,
}

/// Whether the Claude that started this hook hands its commands to our prefix.
pub(super) fn has_our_prefix(around: &Surroundings) -> bool {
    around.variable(PREFIX).is_some_and(|prefix| is_working(Path::new(prefix), around))
}

/// Only the link in the gate's own folder is out of a command's reach, and finds the tickets.
fn is_working(prefix: &Path, around: &Surroundings) -> bool {
    let program = resolve(prefix);
    prefix == around.sayso.prefix_link() && program.ends_with(RUN_PROGRAM) && program.is_file()
}

pub(super) fn confinement(input: &Input, start: &Path, files: &SettingsFiles, around: &Surroundings) -> Confinement {
    let managed = managed_files(around);
    let layers = layers(files, &managed);
    if !is_own_sandbox_on(&layers) {
        return if has_our_prefix(around) { Confinement::Sayso } else { Confinement::None };
    }
    // A repository could bring a sandbox that holds nothing in.
    let is_set_by_project = files.local.iter().chain([&files.project]).any(|file| file.sandbox.is_some());
    let is_doubtful = is_set_by_project && !is_trusted(start, around);
    let is_excluded = command_in(&input.tool_input).is_some_and(|command| may_be_excluded(command, &layers));
    if is_doubtful || is_excluded { Confinement::None } else { Confinement::Agent }
}

/// Each overrides those after it.
fn layers<'a>(files: &'a SettingsFiles, managed: &'a [SettingsFile]) -> Vec<&'a SettingsFile> {
    managed.iter().chain(&files.local).chain([&files.project, &files.user]).collect()
}

fn is_own_sandbox_on(layers: &[&SettingsFile]) -> bool {
    let is_enabled = layers.iter().find_map(|file| file.sandbox.as_ref()?.enabled).unwrap_or(false);
    let is_installed = |program: &&str| SYSTEM_FOLDERS.iter().any(|folder| Path::new(folder).join(program).is_file());
    is_enabled && (!cfg!(target_os = "linux") || NEEDED_ON_LINUX.iter().all(is_installed))
}

/// Claude runs these outside with no sign of it, so any mention of such a program counts.
fn may_be_excluded(command: &str, layers: &[&SettingsFile]) -> bool {
    let unquoted = command.replace(['"', '\'', '\\'], "");
    let patterns = layers.iter().filter_map(|file| file.sandbox.as_ref()).flat_map(|own| &own.excluded_commands);
    patterns.filter_map(|pattern| pattern.split([' ', ':', '*']).next()).any(|program| unquoted.contains(program))
}

pub(super) fn gap(around: &Surroundings) -> Option<String> {
    let files = SettingsFiles::read(&around.cwd, around);
    let managed = managed_files(around);
    let layers = layers(&files, &managed);
    let Some(file) = layers.iter().find(|file| file.env.contains_key(PREFIX)) else {
        return (!is_own_sandbox_on(&layers)).then(|| format!("it has no prefix of Sayso's. {REINSTALL}"));
    };
    let prefix = Path::new(file.env[PREFIX].as_str().unwrap_or_default());
    if prefix.ends_with(PREFIX_LINK) {
        let broken = format!("its prefix {} does not lead to {RUN_PROGRAM}. {REINSTALL}", prefix.display());
        return (!is_working(prefix, around)).then_some(broken);
    }
    let foreign = format!("{} gives it another {PREFIX}. Remove that. {REINSTALL}", file.path.display());
    (!is_own_sandbox_on(&layers)).then_some(foreign)
}

pub(super) fn with_prefix(text: &str, prefix: Option<&Path>, around: &Surroundings) -> Result<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default())?;
    match prefix {
        Some(prefix) => set_prefix(&root, prefix, around)?,
        None => remove_prefix(&root),
    }
    Ok(root.to_string())
}

fn set_prefix(root: &CstRootNode, prefix: &Path, around: &Surroundings) -> Result<()> {
    let prefix = prefix.to_str().context("Sayso's path is not UTF-8. Move it")?;
    ensure!(!prefix.contains(" -"), "Claude would cut {prefix} in two at ` -`. Move Sayso's data folder");
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    let variables = settings.object_value_or_create("env").context("`env` is not an object")?;
    let present = prefix_in(&variables);
    let in_force = present.as_deref().or(around.variable(PREFIX));
    if let Some(other) = in_force.filter(|other| !other.is_empty() && !is_ours(other)) {
        bail!("{PREFIX} is set to `{other}` already, and Claude takes only one prefix. Remove that one");
    }
    match variables.get(PREFIX) {
        Some(_) if present.as_deref() == Some(prefix) => {}
        Some(property) => property.set_value(prefix.into()),
        None => {
            variables.append(PREFIX, prefix.into());
        }
    }
    Ok(())
}

/// Also removes an `env` that this leaves empty. One that holds a comment is not empty.
fn remove_prefix(root: &CstRootNode) {
    let Some(settings) = root.object_value() else { return };
    let Some(variables) = settings.object_value("env") else { return };
    let is_there = prefix_in(&variables).is_some_and(|prefix| is_ours(&prefix));
    let Some(property) = variables.get(PREFIX).filter(|_| is_there) else { return };
    property.remove();
    let is_empty = variables.to_string().split_whitespace().collect::<String>() == "{}";
    if is_empty && let Some(all) = settings.get("env") {
        all.remove();
    }
}

fn prefix_in(variables: &CstObject) -> Option<String> {
    variables.get(PREFIX)?.value()?.as_string_lit()?.decoded_value().ok()
}

/// From wherever it was installed.
fn is_ours(prefix: &str) -> bool {
    Path::new(prefix).ends_with(PREFIX_LINK)
}
