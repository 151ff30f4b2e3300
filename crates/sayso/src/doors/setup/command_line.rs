//! The command line that an agent is given for its hook.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_gate::{Home, own_program};
use sayso_policy::resolve;

use super::{Style, WAIT_FLAG};
use crate::doors::agent::Agent;

/// The hook gives up this long before the agent would, since an agent runs the tool if its hook is late.
const MARGIN: Duration = Duration::from_secs(30);
/// Turns any other end of the hook into a refusal, which needs both a message and this status.
pub(super) const OR_REFUSE: &str = " || { echo 'The hook of Sayso did not pass this call.' >&2; exit 2; }";

pub(super) fn for_hook(agent: &Agent, style: Style, home: &Home) -> Result<String> {
    let mut words = Vec::new();
    let program = this_program()?;
    match relay_beside(&program) {
        Some(relay) => words.push(quoted(&relay)?),
        None => words.extend([quoted(&program)?, "hook".to_owned()]),
    }
    words.push(agent.name.to_owned());
    if style == Style::Wait {
        words.push(WAIT_FLAG.to_owned());
    }
    words.push(format!("--deadline {}", agent.settings.timeout.saturating_sub(MARGIN).as_secs()));
    // An agent's variables may differ from this shell's, and a project can set them.
    words.push(format!("--config {} --data {}", quoted(&home.config)?, quoted(&home.data)?));
    let ending = if agent.settings.runs_if_hook_dies { OR_REFUSE } else { "" };
    Ok(words.join(" ") + ending)
}

/// Whether a command that runs our hook runs nothing else.
pub(super) fn is_only_hook(command: &str) -> bool {
    let words = shlex::split(command.strip_suffix(OR_REFUSE).unwrap_or(command)).unwrap_or_default();
    let is_operator = |word: &String| matches!(word.as_str(), "&&" | "||" | "|" | "&") || word.ends_with(';');
    !words.iter().any(is_operator) && !command.contains('\n')
}

/// This program by the name that it was run by. A package manager's link outlasts an upgrade, and its target does not.
pub(super) fn this_program() -> Result<PathBuf> {
    let real = own_program()?;
    let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let candidates = if called.components().count() > 1 { vec![called] } else { on_path(&called) };
    let by_name = candidates.into_iter().find(|path| {
        let has_our_name = path.file_name().is_some_and(|name| name.to_string_lossy().contains("sayso"));
        has_our_name && resolve(path) == real
    });
    Ok(std::path::absolute(by_name.as_deref().unwrap_or(real))?)
}

/// Each file of this name in a folder on `PATH`.
pub(super) fn on_path(program: &Path) -> Vec<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).map(|folder| folder.join(program)).filter(|path| path.is_file()).collect()
}

/// The small program that only relays, if it came with this one and can be reached in the same way.
fn relay_beside(program: &Path) -> Option<PathBuf> {
    let relay = program.with_file_name(sayso_relay::PROGRAM);
    let finds_this_program = resolve(&resolve(&relay).with_file_name("sayso")) == resolve(program);
    (relay.is_file() && finds_this_program).then_some(relay)
}

fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().context("Sayso's path is not UTF-8. Move it")?;
    // Some agents put a variable's value in place of `$NAME` before any shell reads the quotes.
    let pieces: Result<Vec<_>, _> = text.split('$').map(shlex::try_quote).collect();
    Ok(pieces?.join("'$'"))
}
