//! Puts Sayso's hook into an agent's settings, takes it out, and proves that it works.

mod blanks;
mod check;
mod command_line;
mod sandbox;

use std::collections::BTreeSet;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use blanks::{Blanks, is_blank};
pub use check::{Finding, check, is_on_this_machine, switches_off};
pub use sandbox::check_confinement;

use super::agent::{Agent, Installed, Sandboxing, Surroundings};
use crate::text_file::TextFile;

const WAIT_FLAG: &str = "--wait";

/// What becomes of a call that needs a person.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// It is left to the agent's own prompt.
    Cooperate,
    /// It waits in the inbox.
    Wait,
}

impl Style {
    fn of(command: &str) -> Self {
        if command.split(' ').any(|word| word == WAIT_FLAG) { Self::Wait } else { Self::Cooperate }
    }
}

/// What becomes of the agent's prefix, if it takes one.
#[derive(Clone, Copy)]
pub enum Prefix<'a> {
    Keep,
    Set(&'a Path),
    Remove,
}

/// A settings file as it was, and as it is now.
pub struct Change {
    pub before: TextFile,
    /// `None` if the file is gone.
    pub after: Option<String>,
}

/// Turns checkpoints on too. Gives no change if the hook was there already.
pub fn install(agent: &Agent, style: Style, prefix: Prefix<'_>, around: &Surroundings) -> Result<Vec<Change>> {
    let command = command_line::for_hook(agent, style, &around.sayso)?;
    let program = Installed::program_in(&command, agent.name)
        .context("this program's name must hold `sayso`, so that its hook can be found again. Rename it")?;
    let changes = plan(agent, Some(&Installed { command, timeout: agent.settings.timeout }), prefix, around)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&around.sayso.data)?;
    protect(agent, program, around)?;
    TextFile::read(&around.sayso.checkpoints_switch())?.replace("")?;
    if let Prefix::Set(link) = prefix
        && matches!(agent.settings.sandboxing, Sandboxing::Prefix(_))
    {
        sandbox::link_prefix(link)?;
        around.sayso.note_for_prefix().context("cannot note Sayso's folders for the prefix")?;
    }
    let mut blanks = Blanks::read(&around.sayso);
    for change in &changes {
        blanks.note(&change.before);
    }
    blanks.save()?;
    apply(changes)
}

/// Gives no change if the hook was not there.
pub fn uninstall(agent: &Agent, around: &Surroundings) -> Result<Vec<Change>> {
    let mut changes = plan(agent, None, Prefix::Remove, around)?;
    let blanks = Blanks::read(&around.sayso);
    for change in &mut changes {
        if !change.after.as_deref().is_some_and(is_blank) {
            continue;
        }
        if agent.settings.owns_files {
            change.after = None;
        } else {
            blanks.restore(change);
        }
    }
    apply(changes)
}

/// Reads every file first, so that none is changed if one cannot be.
fn plan(agent: &Agent, hook: Option<&Installed>, prefix: Prefix<'_>, around: &Surroundings) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for path in (agent.settings.hook_files)(around) {
        let mut before = TextFile::read(&path)?;
        if let Ok(Some(command)) = (agent.settings.hook_in)(&before.text) {
            ensure!(
                command_line::is_only_hook(&command),
                "{} was left as it is, since `{command}` runs more than Sayso. Give the rest a hook of its own",
                path.display()
            );
        }
        let after = (agent.settings.with_hook)(&before.text, hook)
            .and_then(|text| sandbox::with_prefix(agent, text, prefix, around))
            .with_context(|| format!("{} was left as it is. Fix it and try again", path.display()))?;
        let must_lose_mark = hook.is_some() && before.has_mark && !agent.settings.reads_byte_order_mark;
        if must_lose_mark {
            before.has_mark = false;
        }
        if after != before.text || must_lose_mark {
            changes.push(Change { before, after: Some(after) });
        }
    }
    Ok(changes)
}

fn apply(changes: Vec<Change>) -> Result<Vec<Change>> {
    for Change { before, after } in &changes {
        match after {
            Some(text) => before.replace(text)?,
            None => before.remove()?,
        }
    }
    Ok(changes)
}

/// Has the gate guard the hook's program and the agent's settings, wherever they are.
fn protect(agent: &Agent, program: PathBuf, around: &Surroundings) -> Result<()> {
    let list = TextFile::read(&around.sayso.hooked_list())?;
    let mut lines: BTreeSet<String> = list.text.lines().map(str::to_owned).collect();
    let settings = [agent.settings.hook_files, agent.settings.switch_files].into_iter().flat_map(|files| files(around));
    for file in settings.chain([program]) {
        lines.insert(std::path::absolute(file)?.to_string_lossy().into_owned());
    }
    list.replace(&lines.into_iter().map(|line| line + "\n").collect::<String>())
}
