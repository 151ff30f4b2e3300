//! Checks the person's policy file, and those of the current project.

use anyhow::Result;
use sayso_gate::{Home, PolicyFiles, Store, project_of};
use sayso_policy::resolve;

use crate::doors::setup::Finding;
use crate::project_files::{Project, SoundFile, Trust};

pub(super) fn check_users(home: &Home) -> Finding {
    let file = home.policy_file();
    match SoundFile::read(&file, home) {
        Ok(Some(_)) => Finding::Fine(format!("{} is in order", file.display())),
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
    let users = SoundFile::read(&home.policy_file(), home).ok().flatten();
    let projects = Project::around(".".as_ref(), home).files(home).into_iter().flatten();
    let warnings = users.into_iter().chain(projects).flat_map(|file| file.warnings(&place));
    warnings.map(|warning| Finding::Note(warning.to_string())).collect()
}

/// Whether the rules of the current project come to `default = "sandbox"`.
pub(super) fn want_sandbox(home: &Home) -> bool {
    let Ok(store) = Store::open_or_empty(&home.store_file()) else { return false };
    let place = home.place(&resolve(".".as_ref()));
    let project = project_of(place.root());
    let rules = PolicyFiles::for_dry_run(home).gather(&store, Some(&home.policy_file()), &place, &project, None);
    rules.is_ok_and(|rules| rules.wants_sandbox())
}

fn about_trust(file: &SoundFile, trust: Trust) -> Finding {
    let path = file.path.display();
    match trust {
        Trust::Holds => Finding::Fine(format!("{path} is in order")),
        Trust::NeverGiven => Finding::Note(format!("the allow rules in {path} wait for `sayso trust`")),
        Trust::Lapsed => Finding::Wrong(format!(
            "your trust has lapsed, since {path} has changed or is new. Its allow rules hold once you read it and run \
             `sayso trust`"
        )),
    }
}

fn broken(fault: &anyhow::Error) -> Finding {
    Finding::Wrong(format!("{fault:#}. Until that is fixed, nothing is allowed unasked"))
}
