//! Checks the administrator's policy file, the person's, and those of the current project.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use sayso_gate::{Home, PolicyFiles, PolicySet, Store, project_of};
use sayso_policy::resolve;

use crate::doors::setup::Finding;
use crate::project_files::{Project, SoundFile, Trust};

const WRITABLE_BY_ALL: u32 = 0o002;
/// In such a folder, only its owner can replace a file.
const STICKY: u32 = 0o1000;

/// Nothing is said where there is none.
pub(super) fn check_admins(home: &Home) -> Vec<Finding> {
    match SoundFile::read_admins(home) {
        Ok(None) => Vec::new(),
        Ok(Some(file)) => {
            let files = [&file.path].into_iter().chain(&file.included);
            let gaps: Vec<Finding> = files.filter_map(|file| open_to_change(file)).collect();
            if gaps.is_empty() { vec![in_order(&file)] } else { gaps }
        }
        Err(fault) => {
            vec![Finding::Wrong(format!("{fault:#}. Until an administrator fixes that, every call is refused"))]
        }
    }
}

/// Whoever can write to a file of the administrator's, or to a folder above it, can lift its rules.
fn open_to_change(file: &Path) -> Option<Finding> {
    let real = resolve(file);
    let ways: Vec<PathBuf> = file.ancestors().chain(real.ancestors()).map(Path::to_owned).collect();
    let is_open = |path: &&PathBuf| {
        path.metadata().is_ok_and(|found| {
            let keeps_owners_files = found.is_dir() && found.mode() & STICKY != 0;
            found.mode() & WRITABLE_BY_ALL != 0 && !keeps_owners_files
        })
    };
    if let Some(open) = ways.iter().find(is_open) {
        let open = open.display();
        return Some(Finding::Wrong(format!(
            "everybody can write to {open}, and so change the administrator's rules. Run `sudo chmod o-w {open}`"
        )));
    }
    let is_roots = real.metadata().ok()?.uid() == 0;
    (!is_roots).then(|| Finding::Note(format!("{} is not root's, so its owner can change it", file.display())))
}

pub(super) fn check_users(home: &Home) -> Finding {
    let file = home.policy_file();
    match SoundFile::read(&file, home) {
        Ok(Some(sound)) => in_order(&sound),
        Ok(None) => Finding::Fine(format!("the defaults hold, since there is no {}", file.display())),
        Err(fault) => broken(&fault),
    }
}

pub(super) fn check_projects(home: &Home) -> Result<Vec<Finding>> {
    let project = Project::around(".".as_ref(), home);
    let mut findings = Vec::new();
    for file in project.files(home) {
        findings.push(match file {
            Ok(file) => about_trust(&file, project.trust_in(&file, home)?),
            Err(fault) => broken(&fault),
        });
    }
    Ok(findings)
}

/// A rule that matches nothing leaves open what its author thinks is shut.
pub(super) fn check_rules(home: &Home) -> Vec<Finding> {
    let place = home.place(".".as_ref());
    let admins = SoundFile::read_admins(home).ok().flatten();
    let users = SoundFile::read(&home.policy_file(), home).ok().flatten();
    let projects = Project::around(".".as_ref(), home).files(home).into_iter().flatten();
    let warnings = admins.into_iter().chain(users).chain(projects).flat_map(|file| file.warnings(&place));
    warnings.map(|warning| Finding::Note(warning.to_string())).chain(check_groups(home)).collect()
}

/// A rule's group may stand in another file, so no file's own check finds these.
fn check_groups(home: &Home) -> Vec<Finding> {
    let Some(rules) = in_force(home) else { return Vec::new() };
    let all = rules.all();
    let otherwise_sound = all.iter().filter(|policy| policy.problems().is_empty());
    let problems = otherwise_sound.flat_map(|policy| policy.problems_among(&all));
    problems.map(|problem| broken(&anyhow!("{problem}"))).collect()
}

/// Whether the rules of the current project come to `default = "sandbox"`.
pub(super) fn want_sandbox(home: &Home) -> bool {
    in_force(home).is_some_and(|rules| rules.wants_sandbox())
}

fn in_force(home: &Home) -> Option<PolicySet> {
    let store = Store::open_or_empty(&home.store_file()).ok()?;
    let place = home.place(&resolve(".".as_ref()));
    let project = project_of(place.root());
    PolicyFiles::for_dry_run(home).gather(&store, Some(&home.policy_file()), &place, &project, None).ok()
}

fn about_trust(file: &SoundFile, trust: Trust) -> Finding {
    let path = file.path.display();
    let what = if file.included.is_empty() { path.to_string() } else { format!("{path} or a file that it includes") };
    match trust {
        Trust::Holds => in_order(file),
        Trust::NeverGiven => Finding::Note(format!("the allow rules in {path} wait for `sayso trust`")),
        Trust::Lapsed => Finding::Wrong(format!(
            "your trust has lapsed, since {what} has changed or is new. Its allow rules hold once you read it and run \
             `sayso trust`"
        )),
    }
}

fn in_order(file: &SoundFile) -> Finding {
    let path = file.path.display();
    if file.included.is_empty() {
        return Finding::Fine(format!("{path} is in order"));
    }
    let included: Vec<_> = file.included.iter().map(|path| path.to_string_lossy()).collect();
    Finding::Fine(format!("{path} is in order, and includes {}", included.join(", ")))
}

fn broken(fault: &anyhow::Error) -> Finding {
    Finding::Wrong(format!("{fault:#}. Until that is fixed, nothing is allowed unasked"))
}
