//! Sets an agent up for the sandbox, and tells whether its commands get there.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sayso_gate::{RUN_PROGRAM, run_program};
use sayso_policy::resolve;

use super::command_line::this_program;
use super::{Finding, Prefix};
use crate::doors::agent::{Agent, Installed, Sandboxing, Surroundings};
use crate::text_file::TextFile;

pub(super) fn with_prefix(agent: &Agent, text: String, prefix: Prefix<'_>, around: &Surroundings) -> Result<String> {
    let Sandboxing::Prefix(setting) = &agent.settings.sandboxing else { return Ok(text) };
    match prefix {
        Prefix::Keep => Ok(text),
        Prefix::Set(link) => (setting.with_prefix)(&text, Some(link), around),
        Prefix::Remove => (setting.with_prefix)(&text, None, around),
    }
}

/// Uninstalling leaves the link, since an agent that is running starts every hook and server through it.
pub(super) fn link_prefix(link: &Path) -> Result<()> {
    let real = run_program()?;
    ensure!(real.is_file(), "{} is missing. Install Sayso again", real.display());
    // A package manager's link outlasts an upgrade, and its target does not.
    let by_name = this_program()?.with_file_name(RUN_PROGRAM);
    let program = if resolve(&by_name) == resolve(&real) { by_name } else { real };
    if link.read_link().is_ok_and(|target| target == program) {
        return Ok(());
    }
    let linked = match std::fs::remove_file(link) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => std::os::unix::fs::symlink(program, link),
    };
    linked.with_context(|| format!("cannot make {}", link.display()))
}

/// For an agent that has our hook, under a policy that asks for the sandbox.
pub fn check_confinement(agent: &Agent, around: &Surroundings) -> Finding {
    let gap = match &agent.settings.sandboxing {
        Sandboxing::Own => {
            return Finding::Note(
                "its commands run unasked only while its own sandbox is on, with no network".to_owned(),
            );
        }
        Sandboxing::Prefix(setting) => (setting.gap)(around),
        Sandboxing::Rewriting if has_old_plugin(agent, around) => {
            Some(format!("its hook is too old for that. Run `sayso install {} --sandbox`", agent.name))
        }
        Sandboxing::Rewriting => None,
    };
    match gap {
        Some(why) => Finding::Wrong(format!("your policy asks for the sandbox, but {why}")),
        None => Finding::Fine("its commands run in a sandbox".to_owned()),
    }
}

/// A file that is made for the hook may hold the code that rewrites a command.
fn has_old_plugin(agent: &Agent, around: &Surroundings) -> bool {
    let settings = &agent.settings;
    let is_old = |file: &TextFile| {
        let Ok(Some(command)) = (settings.hook_in)(&file.text) else { return false };
        let hook = Installed { command, timeout: settings.timeout };
        (settings.with_hook)(&file.text, Some(&hook)).is_ok_and(|text| text != file.text)
    };
    let files = (settings.hook_files)(around);
    settings.owns_files && files.iter().filter_map(|file| TextFile::read(file).ok()).any(|file| is_old(&file))
}
