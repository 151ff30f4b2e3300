//! Sends a test call through an installed hook, and looks for what would keep its agent from running it.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::AsyncWriteExt;

use super::command_line::{OR_REFUSE, on_path};
use super::{Style, WAIT_FLAG};
use crate::doors::agent::{Agent, Gap, Installed, Surroundings};
use crate::doors::hook::TEST_TOOL;
use crate::text_file::TextFile;

const TEST_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(PartialEq)]
pub enum Finding {
    Fine(String),
    /// It may be meant, or may not matter.
    Note(String),
    /// It says what to do.
    Wrong(String),
}

pub fn is_on_this_machine(agent: &Agent, around: &Surroundings) -> bool {
    (agent.settings.folder)(around).exists()
        || (agent.settings.hook_files)(around).iter().any(|file| file.exists())
        || !on_path(Path::new(agent.name)).is_empty()
}

/// Finds nothing if the agent has no hook of ours.
pub async fn check(agent: &Agent, around: &Surroundings) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut unhooked = Vec::new();
    for file in (agent.settings.hook_files)(around) {
        let found = check_file(agent, &file, around).await;
        let found = found.unwrap_or_else(|error| vec![Finding::Wrong(format!("{error:#}"))]);
        if found.is_empty() {
            unhooked.push(file);
        }
        for finding in found {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    if !findings.is_empty() {
        let note = |file: &Path| format!("{} has no hook. Run `sayso install {}`", file.display(), agent.name);
        findings.extend(unhooked.iter().map(|file| Finding::Note(note(file))));
    }
    findings
}

/// Why the agent will not run its hook in the current project, if that is sure.
pub fn switches_off(agent: &Agent, around: &Surroundings) -> BTreeSet<String> {
    let mut reasons = BTreeSet::new();
    for file in (agent.settings.hook_files)(around) {
        for gap in (agent.settings.gaps)(&file, around) {
            if let Gap::Off(why) = gap {
                reasons.insert(why);
            }
        }
    }
    reasons
}

async fn check_file(agent: &Agent, file: &Path, around: &Surroundings) -> Result<Vec<Finding>> {
    let TextFile { text, has_mark, .. } = TextFile::read(file)?;
    let found = (agent.settings.hook_in)(&text).with_context(|| format!("cannot read {}", file.display()))?;
    let Some(command) = found else { return Ok(Vec::new()) };
    let reinstall = match Style::of(&command) {
        Style::Cooperate => format!("Run `sayso install {}` again", agent.name),
        Style::Wait => format!("Run `sayso install {} {WAIT_FLAG}` again", agent.name),
    };
    ensure!(
        agent.settings.reads_byte_order_mark || !has_mark,
        "{} starts with a byte-order mark, so its hook may be ignored. {reinstall}",
        file.display()
    );
    if let Some(program) = Installed::program_in(&command, agent.name) {
        ensure!(
            program.is_file() || !on_path(&program).is_empty(),
            "its hook runs {}, which is not there: the binary has moved. {reinstall}",
            program.display()
        );
    }
    let input = (agent.hook.sample)(TEST_TOOL, around.home()).to_string();
    let Ok(said) = tokio::time::timeout(TEST_TIMEOUT, run(&command, &input)).await else {
        bail!("its hook did not answer. {reinstall}");
    };
    let said = said?;
    // Only a hook that has reached the gate names the tool.
    ensure!(said.contains(TEST_TOOL), "its hook did not refuse a test call, and said {:?}. {reinstall}", said.trim());

    let gaps = (agent.settings.gaps)(file, around);
    let mut findings = Vec::new();
    if !gaps.iter().any(|gap| matches!(gap, Gap::Off(_))) {
        findings.push(Finding::Fine(format!("a test call went through the hook in {}", file.display())));
    }
    findings.extend(gaps.into_iter().map(|gap| match gap {
        Gap::Off(why) => Finding::Wrong(why),
        Gap::Maybe(why) => Finding::Note(why),
    }));
    if is_outdated(agent, &text, command)? {
        findings.push(Finding::Note(format!("its hook lets calls pass that a new one would not. {reinstall}")));
    }
    Ok(findings)
}

/// Whether `install` would hook more events now, or guard against a hook that dies.
fn is_outdated(agent: &Agent, text: &str, command: String) -> Result<bool> {
    let lacks_guard = agent.settings.runs_if_hook_dies && !command.ends_with(OR_REFUSE);
    let hook = Installed { command, timeout: agent.settings.timeout };
    Ok(lacks_guard || (agent.settings.with_hook)(text, Some(&hook))? != text)
}

/// Gives all that the hook prints.
async fn run(command: &str, input: &str) -> Result<String> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", command]).kill_on_drop(true);
    let mut hook = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut stdin = hook.stdin.take().context("the hook has no input")?;
    // A hook that ends without reading is judged by what it said.
    let _ = stdin.write_all(input.as_bytes()).await;
    drop(stdin);
    let output = hook.wait_with_output().await?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}
