//! Finds an agent's settings, and the policy file that each one's rules go to.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sayso_gate::Home;
use sayso_policy::resolve;

use super::entry::Imported;
use super::{Agent, claude, codex, kimi};
use crate::doors::agent::Surroundings;
use crate::doors::agents;
use crate::project_files::Project;
use crate::text_file::TextFile;

/// What goes from one of the agent's files to one policy file.
pub(super) struct Batch {
    pub settings: PathBuf,
    pub policy_file: PathBuf,
    pub entries: Vec<Imported>,
}

/// Reads the settings that exist. `from` stands for the user's, and then no others are read.
pub(super) fn read(agent: Agent, from: Option<&Path>, home: &Home) -> Result<Vec<Batch>> {
    let users = from.map_or_else(|| usual_settings(agent, home), Path::to_owned);
    let mut batches = Vec::new();
    for file in files_at(agent, &users)? {
        let entries = read_file(&file, |text| read_users(agent, &file, text))?;
        batches.push(Batch { settings: file, policy_file: home.policy_file(), entries });
    }
    let place = home.place(".".as_ref());
    let is_in_project = place.contains(place.root());
    if from.is_none() && is_in_project {
        // A project's rules stay the project's, where its allow rules wait for `sayso trust`.
        let project = Project::around(place.root(), home);
        let mut of_project = match agent {
            Agent::Claude => read_claudes_project(place.root(), &project)?,
            Agent::Codex => read_codexs_project(place.root(), &project)?,
            Agent::Kimi => Vec::new(),
        };
        // The agent's own folder may have been put in the project.
        of_project.retain(|batch| !resolve(&batch.settings).starts_with(resolve(&users)));
        batches.extend(of_project);
    }
    ensure!(
        !batches.is_empty(),
        "there are no settings at {}. Give --from the path of the agent's settings file",
        users.display()
    );
    Ok(batches)
}

fn usual_settings(agent: Agent, home: &Home) -> PathBuf {
    let here = Surroundings::of_this_process(home);
    match agent {
        Agent::Claude => (agents::claude::AGENT.settings.folder)(&here).join("settings.json"),
        Agent::Codex => (agents::codex::AGENT.settings.folder)(&here).join("rules"),
        Agent::Kimi => (agents::kimi::AGENT.settings.folder)(&here).join("config.toml"),
    }
}

/// The file itself if it exists, or those of a folder of Codex's rules.
fn files_at(agent: Agent, path: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = || format!("cannot read {}, so nothing was imported", path.display());
    let metadata = match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        found => found.with_context(unreadable)?,
    };
    if agent != Agent::Codex || !metadata.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in path.read_dir().with_context(unreadable)? {
        let file = entry.with_context(unreadable)?.path();
        if file.extension().is_some_and(|extension| extension == "rules") && file.is_file() {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}

fn read_file<T>(file: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    parse(&TextFile::read(file)?.text)
        .with_context(|| format!("cannot read {}, so nothing was imported", file.display()))
}

fn read_users(agent: Agent, file: &Path, text: &str) -> Result<Vec<Imported>> {
    match agent {
        Agent::Claude => {
            let settings = claude::Settings::parse(text)?;
            let folder = resolve(file.parent().unwrap_or(Path::new(".")));
            let mut entries = settings.rules(Some(&folder));
            entries.extend(settings.folders(None));
            Ok(entries)
        }
        Agent::Codex => codex::read(text),
        Agent::Kimi => kimi::read(text),
    }
}

fn read_claudes_project(root: &Path, project: &Project) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    // The local settings are kept out of git, so their rules must be too.
    for (name, policy_file) in [("settings.json", &project.shared_file), ("settings.local.json", &project.private_file)]
    {
        for file in files_at(Agent::Claude, &root.join(".claude").join(name))? {
            let settings = read_file(&file, claude::Settings::parse)?;
            batches.push(Batch {
                settings: file.clone(),
                policy_file: policy_file.clone(),
                entries: settings.rules(None),
            });
            // These rules spell paths of this machine.
            let entries = settings.folders(Some(root));
            if !entries.is_empty() {
                batches.push(Batch { settings: file, policy_file: project.private_file.clone(), entries });
            }
        }
    }
    Ok(batches)
}

fn read_codexs_project(root: &Path, project: &Project) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    for file in files_at(Agent::Codex, &root.join(".codex/rules"))? {
        let entries = read_file(&file, codex::read)?;
        batches.push(Batch { settings: file, policy_file: project.shared_file.clone(), entries });
    }
    Ok(batches)
}
