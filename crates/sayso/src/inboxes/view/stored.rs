//! The words for records and grants.

use sayso_common::visible;
use sayso_gate::{ApprovalMode, Call, Grant, Holder, Record, RecordKind};
use sayso_policy::Basis;
use sayso_wire::view::{GrantView, RecordView, StoredLayout};

use super::changes::{diff_lines, undone_lines};
use super::within_project;

pub const LAYOUT: StoredLayout =
    StoredLayout { diff: diff_lines, undone: undone_lines, record: record_view, grant: grant_view };

/// Enough of a session's id to tell it from others.
const SESSION_CHARACTERS: usize = 8;

pub fn record_view(record: &Record) -> RecordView {
    RecordView {
        what: visible(&what(record)).into_owned(),
        result: result_of(record).to_owned(),
        decider: visible(&decider(record)).into_owned(),
    }
}

pub fn grant_view(grant: &Grant) -> GrantView {
    GrantView { rule: visible(&grant.rule).into_owned(), reach: visible(&reach(grant)).into_owned() }
}

/// How a call ended, or what kind of change a record is.
pub fn result_of(record: &Record) -> &'static str {
    match (record.kind, record.result) {
        (RecordKind::Decision, Some(result)) => result.name(),
        (kind, _) => kind.name(),
    }
}

/// The person, rule or mode that decided.
pub fn decider(record: &Record) -> String {
    if let Some(person) = &record.answered_by {
        return person.clone();
    }
    let rule = record.rule.as_ref().or(record.policy_name.as_ref());
    match (record.approval_mode, rule) {
        (Some(ApprovalMode::AutoSession), Some(rule)) => format!("grant {rule}"),
        (Some(ApprovalMode::Rule), Some(rule)) => rule.clone(),
        (Some(ApprovalMode::Rule), None) => without_a_rule(record.basis).to_owned(),
        (Some(ApprovalMode::Cancelled) | None, _) => "-".to_owned(),
        (Some(mode), _) => mode.name().replace('_', "-"),
    }
}

fn without_a_rule(basis: Option<Basis>) -> &'static str {
    match basis {
        Some(Basis::Plan) => "plan mode",
        Some(Basis::ChangesGate) => "gate guard",
        Some(Basis::BrokenPolicy) => "broken policy",
        Some(Basis::AgentsOwn) => "agent's own check",
        Some(Basis::Doubt) => "possible rule",
        _ => "default",
    }
}

/// A record's command, or its description.
pub fn what(record: &Record) -> String {
    match record.call.as_ref().and_then(Call::command) {
        Some(command) => command.to_owned(),
        None => within_project(&record.description, &record.project),
    }
}

/// Whom a grant is for.
pub fn reach(grant: &Grant) -> String {
    match &grant.holder {
        Holder::Session { key, .. } => format!("{} session {:.SESSION_CHARACTERS$}", key.agent, key.session),
        Holder::Project(project) => project.display().to_string(),
        Holder::Everyone => "every project".to_owned(),
    }
}
