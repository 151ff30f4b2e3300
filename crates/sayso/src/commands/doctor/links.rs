//! Checks each link.

use anyhow::Result;
use sayso_gate::Home;

use crate::commands::link::{other_version, reports, trouble};
use crate::daemon::links::{Report, State};
use crate::doors::setup::Finding;
use crate::output::local_time;

pub(super) async fn check(home: &Home) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for report in reports(home).await? {
        let Report { name, waiting, .. } = &report;
        let since = local_time(report.since);
        findings.push(match report.state {
            State::Up => Finding::Fine(format!("{name} is up since {since}, with {waiting} waiting")),
            State::Connecting => Finding::Note(format!("{name} is still connecting")),
            State::Down => Finding::Wrong(format!("{name} is down since {since}: {}", trouble(&report))),
        });
        findings.extend(other_version(&report).map(Finding::Note));
    }
    Ok(findings)
}
