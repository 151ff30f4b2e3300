//! `sayso check` without a call: the policy files in force, and what is wrong with them.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Home, PolicyFiles, PolicySet, PolicyTree, Store};
use sayso_policy::{Place, Policy, Verdict};
use serde::Serialize;

use crate::commands::shared::Listing;
use crate::output::{print_json, print_table, say};
use crate::project_files::Project;

/// One file, as `--json` prints it.
#[derive(Default, Serialize)]
struct Report {
    file: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    includes: Vec<String>,
    state: State,
    allow: usize,
    ask: usize,
    deny: usize,
    #[serde(skip)]
    has_approvers: bool,
    problems: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(into = "&'static str")]
enum State {
    #[default]
    #[strum(to_string = "absent")]
    Absent,
    #[strum(to_string = "broken: nothing is allowed unasked")]
    Broken,
    #[strum(to_string = "broken: every call is refused")]
    Refusing,
    #[strum(to_string = "in force, but its allow rules wait for `sayso trust`")]
    Untrusted,
    #[strum(to_string = "in force")]
    InForce,
}

/// `rules` are those of `place`, with `user_file` as the person's own.
pub(super) fn list(
    rules: &PolicySet,
    place: &Place,
    user_file: &Path,
    home: &Home,
    listing: &Listing,
) -> Result<ExitCode> {
    let all = rules.all();
    let store = Store::open_or_empty(&home.store_file())?;
    let project = Project::around(place.root(), home);
    let of_project = |file: &Path, policy: Option<&Policy>| -> Result<Report> {
        let mut report = Report::new(file, policy, &all, place);
        if !is_trusted(&store, &project, file, place)? {
            report.mark_untrusted();
        }
        Ok(report)
    };

    let mut reports = vec![
        Report::new(user_file, rules.user.as_deref(), &all, place),
        of_project(&project.shared_file, rules.project.as_deref())?,
    ];
    if let Some(policy) = rules.private.as_deref() {
        reports.push(of_project(&project.private_file, Some(policy))?);
    }
    if let Some(policy) = rules.admin.as_deref() {
        reports.push(Report::new(&PolicyFiles::admin_file(), Some(policy), &all, place));
    }
    if listing.json {
        reports.iter().try_for_each(print_json)?;
    } else {
        print_table(["FILE", "ALLOW", "ASK", "DENY", "STATE"], reports.iter().map(Report::row))?;
        reports.iter().try_for_each(Report::show_notes)?;
    }
    let is_sound = Policy::first_problem(&all).is_none();
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether a file of the project is trusted as it stands now.
fn is_trusted(store: &Store, project: &Project, file: &Path, place: &Place) -> Result<bool> {
    let Ok(Some(tree)) = PolicyTree::read(file, Some(place.home())) else { return Ok(false) };
    Ok(store.is_trusted(&project.folder, &tree.digest())?)
}

impl Report {
    fn mark_untrusted(&mut self) {
        if self.state == State::InForce && (self.allow > 0 || self.has_approvers) {
            self.state = State::Untrusted;
        }
    }

    /// The counts take in the rules of the files that it includes.
    fn new(path: &Path, policy: Option<&Policy>, all: &[&Policy], place: &Place) -> Self {
        let file = path.display().to_string();
        let Some(policy) = policy else { return Self { file, ..Self::default() } };
        let count = |verdict| policy.rules().iter().filter(|rule| rule.verdict() == verdict).count();
        let home = (!policy.is_admins()).then(|| place.home());
        let tree = PolicyTree::read(path, home).ok().flatten().unwrap_or_default();
        let problems = policy.problems_among(all);
        let if_broken = if policy.is_admins() { State::Refusing } else { State::Broken };
        Self {
            file,
            includes: tree.included().map(|included| included.display().to_string()).collect(),
            state: if problems.is_empty() { State::InForce } else { if_broken },
            allow: count(Verdict::Allow),
            ask: count(Verdict::Ask),
            deny: count(Verdict::Deny),
            has_approvers: !policy.groups().is_empty(),
            problems: problems.iter().map(ToString::to_string).collect(),
            warnings: policy.warnings(all, place).iter().map(ToString::to_string).collect(),
        }
    }

    fn row(&self) -> [String; 5] {
        [self.file.clone(), self.allow.to_string(), self.ask.to_string(), self.deny.to_string(), self.state.to_string()]
    }

    fn show_notes(&self) -> Result<()> {
        for included in &self.includes {
            say!("{} includes {included}", self.file);
        }
        for problem in &self.problems {
            say!("error: {problem}");
        }
        for warning in &self.warnings {
            say!("warning: {warning}");
        }
        Ok(())
    }
}
