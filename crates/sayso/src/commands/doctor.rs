//! `sayso doctor`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use sayso_gate::{Home, PolicyFiles};
use sayso_policy::Policy;

use crate::doors::agent::Surroundings;
use crate::doors::agents;
use crate::doors::setup::{self, Finding};
use crate::output::say;
use crate::settings::Settings;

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
}

pub async fn run(home: &Home) -> Result<ExitCode> {
    let mut report = Report::default();
    report.add_result("daemon", check_daemon(home).await)?;
    report.add_result("policy", check_policy(home))?;
    report.add_result("config", Settings::read(home).map(|_| "in order".to_owned()))?;
    let around = Surroundings::of_this_process(home);
    let mut has_agent = false;
    for agent in agents::ALL {
        let mut findings = setup::check(agent, &around).await;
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
    Ok(if report.has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check_daemon(home: &Home) -> Result<String> {
    crate::daemon::gate(home, "doctor").grants().await?;
    Ok("running, and its store opens".to_owned())
}

fn check_policy(home: &Home) -> Result<String> {
    let file = home.policy_file();
    let Some(text) = PolicyFiles::read(&file).with_context(|| file.display().to_string())? else {
        return Ok(format!("the defaults hold, since there is no {}", file.display()));
    };
    let policy = Policy::parse(&file.to_string_lossy(), &text, home.glossary);
    match policy.problems().first() {
        Some(problem) => bail!("{problem}. Until that is fixed, nothing is allowed unasked"),
        None => Ok(format!("{} is in order", file.display())),
    }
}
