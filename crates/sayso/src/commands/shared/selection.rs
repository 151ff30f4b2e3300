//! The options that pick records from the log.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};
use sayso_gate::{Ending, Filter, Home, project_of};
use sayso_policy::resolve;

use super::{sessions_named, several_sessions};

// The conditions that `log` and `stats` share.
#[derive(clap::Args)]
pub struct Selection {
    /// Only since a time such as 2h, 7d, 2027-01-31 or '2027-01-31 14:00'
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only before such a time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,
    /// Only the project that this folder is in
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Only this agent, such as claude
    #[arg(long)]
    agent: Option<String>,
    /// Only the session whose id is, or starts with, this
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this tool, by the agent's name for it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// approved, approved_for_session, rejected, denied, cancelled, timed_out, error or deferred
    #[arg(long, value_parser = ending)]
    result: Option<Ending>,
    /// Only if the description or the feedback holds this, in any case
    #[arg(long, visible_alias = "grep")]
    text: Option<String>,
}

impl Selection {
    pub fn filter(&self, home: &Home) -> Result<Filter> {
        let session = self.session.as_deref().map(|start| whole_session(start, home)).transpose()?;
        Ok(Filter { session, ..self.filter_as_typed(home) })
    }

    /// The session is not looked up in this machine's store.
    pub fn filter_as_typed(&self, home: &Home) -> Filter {
        Filter {
            since: self.since,
            until: self.until,
            project: self.project.as_ref().map(|folder| project_at(folder, home)),
            agent: self.agent.clone(),
            session: self.session.clone(),
            tool: self.tool.clone(),
            result: self.result,
            text: self.text.clone(),
            ..Filter::default()
        }
    }
}

/// A folder that is not there is a project that has gone, or a slip. It does not stand for the project around it.
fn project_at(folder: &Path, home: &Home) -> PathBuf {
    if folder.exists() { project_of(home.place(folder).root()) } else { resolve(folder) }
}

/// Reads a time stamp, a span back from now, or a local date and time.
pub fn moment(text: &str) -> Result<Timestamp> {
    let found = text.parse().ok().or_else(|| span_ago(text)).or_else(|| local_date(text));
    found.context("give a span such as 2h or 7d, or a date such as 2027-01-31")
}

fn span_ago(text: &str) -> Option<Timestamp> {
    let span: Span = text.parse().ok()?;
    let then = ZonedDateTime::now().checked_sub(span.abs()).ok()?;
    Some(then.timestamp())
}

fn local_date(text: &str) -> Option<Timestamp> {
    let date: civil::DateTime = text.parse().ok()?;
    let then = date.to_zoned_datetime(TimeZone::system()).ok()?;
    Some(then.timestamp())
}

fn ending(text: &str) -> Result<Ending> {
    let names: Vec<&str> = Ending::logged().map(Ending::name).collect();
    Ending::logged().find(|ending| ending.name() == text).ok_or_else(|| anyhow!("use one of {}", names.join(", ")))
}

/// `start` itself if no session fits, since the log may outlast one. Two agents may share an id.
fn whole_session(start: &str, home: &Home) -> Result<String> {
    let sessions = sessions_named(start, home)?;
    let Some(first) = sessions.first() else { return Ok(start.to_owned()) };
    if sessions.iter().any(|other| other.key.session != first.key.session) {
        return Err(several_sessions(start));
    }
    Ok(first.key.session.clone())
}
