//! `sayso doctor`.

pub mod config;
mod links;
mod policies;
mod team;
mod troubles;

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Home, Store, probe_sandbox};

use super::daemon::{START_AT_LOGIN, awaits_far_requests};
use super::shared::away_in_words;
use crate::daemon::control;
use crate::doors::agent::Surroundings;
use crate::doors::agents;
use crate::doors::setup::{self, Finding};
use crate::output::say;
use crate::settings::Settings;

pub const EXAMPLES: &str = "\
Example:
  sayso doctor    Run it in your project, whose settings can switch a hook off";

/// Prints findings as they come.
#[derive(Default)]
struct Report {
    has_fault: bool,
}

impl Report {
    fn add(&mut self, subject: &str, finding: Finding) -> Result<()> {
        match finding {
            Finding::Fine(what) => say!("ok     {subject}: {what}"),
            Finding::Note(what) => say!("note   {subject}: {what}"),
            Finding::Wrong(what) => {
                self.has_fault = true;
                say!("WRONG  {subject}: {what}");
            }
        }
        Ok(())
    }

    fn add_result(&mut self, subject: &str, result: Result<String>) -> Result<()> {
        self.add(subject, result.map_or_else(|error| Finding::Wrong(format!("{error:#}")), Finding::Fine))
    }

    fn add_all(&mut self, subject: &str, checked: Result<Vec<Finding>>) -> Result<()> {
        match checked {
            Ok(findings) => findings.into_iter().try_for_each(|finding| self.add(subject, finding)),
            Err(error) => self.add_result(subject, Err(error)),
        }
    }
}

pub async fn run(home: &Home) -> Result<ExitCode> {
    let mut report = Report::default();
    report_on_daemon(&mut report, home).await?;
    report.add_all("policy", Ok(policies::check_admins(home)))?;
    report.add("policy", policies::check_users(home))?;
    report.add_all("project", policies::check_projects(home))?;
    report.add_all("rule", Ok(policies::check_rules(home)))?;
    report.add_all("config", config::check(home))?;
    report.add_all("link", links::check(home).await)?;
    report_on_troubles(&mut report, home).await?;
    report_on_agents(&mut report, home).await?;
    if report.has_fault {
        say!("The daemon's own log is {}.", crate::daemon_log::file(home).display());
    }
    Ok(if report.has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn report_on_daemon(report: &mut Report, home: &Home) -> Result<()> {
    let was_deaf = awaits_far_requests(home) && matches!(control::status(home).await, Ok(None));
    report.add_result("daemon", check_daemon(home).await)?;
    if was_deaf {
        let words = format!("it was not running, so no request of another machine reached you. {START_AT_LOGIN}");
        report.add("daemon", Finding::Note(words))?;
    }
    // The check of the daemon tells of a store that cannot be read.
    if let Ok(Some(away)) = Store::open_or_empty(&home.store_file()).and_then(|store| store.away()) {
        report.add("inbox", Finding::Note(format!("you are {}", away_in_words(away))))?;
    }
    Ok(())
}

/// The team, and the last error of each part of the daemon.
async fn report_on_troubles(report: &mut Report, home: &Home) -> Result<()> {
    let settings = Settings::read(home).unwrap_or_default();
    let mut troubles = crate::daemon::troubles::of(home).await;
    if let Some(settings) = &settings.team {
        report.add_all("team", Ok(team::check(settings, home, &mut troubles).await))?;
    }
    for (part, trouble) in troubles {
        if let Some(finding) = troubles::finding(part, &trouble, &settings) {
            report.add(&part.to_string(), finding)?;
        }
    }
    Ok(())
}

/// With the sandbox, if the rules ask for it.
async fn report_on_agents(report: &mut Report, home: &Home) -> Result<()> {
    let mut can_confine = false;
    if policies::want_sandbox(home) {
        let finding = check_sandbox(home);
        can_confine = matches!(finding, Finding::Fine(_));
        report.add("sandbox", finding)?;
    }
    let around = Surroundings::of_this_process(home);
    let mut has_agent = false;
    for agent in agents::ALL {
        let mut findings = setup::check(agent, &around).await;
        if can_confine && !findings.is_empty() {
            findings.push(setup::check_confinement(agent, &around));
        }
        if findings.is_empty() && setup::is_on_this_machine(agent, &around) {
            let advice = format!("it is on this machine, but not behind the gate. Run `sayso install {}`", agent.name);
            findings.push(Finding::Note(advice));
        }
        for finding in findings {
            has_agent = true;
            report.add(agent.name, finding)?;
        }
    }
    if !has_agent {
        say!("note   no agent was found. `sayso install AGENT` connects {}", agents::names_in_words());
    }
    Ok(())
}

fn check_sandbox(home: &Home) -> Finding {
    match probe_sandbox(home) {
        Ok(()) => Finding::Fine("it starts".to_owned()),
        Err(why) => Finding::Wrong(format!("it cannot start, so commands ask as under `default = \"ask\"`: {why}")),
    }
}

async fn check_daemon(home: &Home) -> Result<String> {
    crate::daemon::gate(home, "doctor").grants().await?;
    Ok("running, and its store opens".to_owned())
}
