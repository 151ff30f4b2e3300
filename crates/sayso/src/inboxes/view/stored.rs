//! The words for records and grants.

use std::path::Path;

use sayso_common::visible;
use sayso_gate::{ApprovalMode, Call, Ending, Grant, Holder, Record, RecordKind, rule_in_words};
use sayso_policy::Basis;
use sayso_wire::view::{GrantView, RecordView, StoredLayout};

use super::SHELL_USER;
use super::changes::{diff_lines, undone_lines};
use super::far;
use super::paths::Whereabouts;
use super::rule_line;
use crate::output::folder_name;

pub const LAYOUT: StoredLayout =
    StoredLayout { diff: diff_lines, undone: undone_lines, record: record_view, grant: grant_view };

/// Commands take a session by the start of its id.
const SESSION_START: usize = 8;
/// Some ids start with the time, so only their ends tell those of one minute apart.
const SESSION_END: usize = 4;

pub fn record_view(record: &Record) -> RecordView {
    RecordView {
        what: visible(&what(record)).into_owned(),
        place: visible(&place(record)).into_owned(),
        result: result_of(record).to_owned(),
        decider: visible(&decider(record)).into_owned(),
    }
}

pub fn grant_view(grant: &Grant) -> GrantView {
    let reach = match &grant.holder {
        Holder::Project(project) => name_first(project),
        Holder::Session { .. } | Holder::Everyone => reach(grant),
    };
    GrantView { rule: rule_of(grant), reach: visible(&reach).into_owned() }
}

/// A grant's rule in words, which say so if it denies.
pub fn rule_of(grant: &Grant) -> String {
    let words = rule_line(&grant.words());
    if grant.denies { format!("deny {words}") } else { words }
}

/// Such as `shop, in /home/me/work`. Two projects' paths start alike, and a narrow screen cuts the end off.
fn name_first(project: &Path) -> String {
    match project.parent() {
        Some(parent) => format!("{}, in {}", folder_name(project), parent.display()),
        None => project.display().to_string(),
    }
}

/// The name of its project, and that of its worktree if it has one.
pub fn place(record: &Record) -> String {
    let project = folder_name(&record.project);
    match &record.worktree {
        Some(worktree) => format!("{project} › {}", folder_name(worktree)),
        None => project,
    }
}

/// How a call ended, or what kind of change a record is.
pub fn result_of(record: &Record) -> &'static str {
    match (record.kind, record.result) {
        (RecordKind::Decision, Some(result)) => result_in_words(result),
        (kind, _) => kind.name(),
    }
}

/// Its own name is for programs.
pub fn result_in_words(result: Ending) -> &'static str {
    match result {
        Ending::ApprovedForSession => "granted",
        Ending::TimedOut => "timed out",
        other => other.name(),
    }
}

/// The person, each approver, the mode or every rule that decided.
pub fn decider(record: &Record) -> String {
    deciders(record).join(", ")
}

pub fn deciders(record: &Record) -> Vec<String> {
    if !record.approvers.is_empty() {
        return record.approvers.iter().map(far::name_of).collect();
    }
    if let Some(person) = &record.answered_by {
        return vec![if person == SHELL_USER { "in the shell".to_owned() } else { person.clone() }];
    }
    let mut deciders = rules_of(record);
    match record.approval_mode {
        Some(ApprovalMode::Cancelled) | None => return vec!["-".to_owned()],
        Some(ApprovalMode::Rule | ApprovalMode::AutoSession) if !deciders.is_empty() => {}
        Some(ApprovalMode::Rule) => deciders.push(without_a_rule(record.basis).to_owned()),
        Some(mode) => deciders.insert(0, mode.name().replace('_', "-")),
    }
    deciders
}

fn rules_of(record: &Record) -> Vec<String> {
    let words = |rule: &str, is_grant: bool| {
        let rule = rule_in_words(rule, None);
        if is_grant { format!("grant {rule}") } else { rule }
    };
    if !record.rules.is_empty() {
        return record.rules.iter().map(|found| words(&found.rule, found.basis == Basis::Grant)).collect();
    }
    let is_grant = record.approval_mode == Some(ApprovalMode::AutoSession);
    let rule = record.rule.as_ref().or(record.policy_name.as_ref());
    rule.map(|rule| words(rule, is_grant)).into_iter().collect()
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

/// A record's command, what it did to which paths, or its description. An amended call has both its commands.
pub fn what(record: &Record) -> String {
    match &record.amended_from {
        Some(original) => format!("{} (amended from: {original})", call_of(record)),
        None => call_of(record),
    }
}

fn call_of(record: &Record) -> String {
    let call = record.call.as_ref();
    if let Some(command) = call.and_then(Call::command) {
        return command.to_owned();
    }
    let about_paths = call.and_then(|call| Whereabouts::of_record(record).describe(call));
    about_paths.unwrap_or_else(|| record.description.clone())
}

/// Whom a grant is for.
pub fn reach(grant: &Grant) -> String {
    match &grant.holder {
        Holder::Session { key, .. } => format!("{} session {}", key.agent, short_session(&key.session)),
        Holder::Project(project) => project.display().to_string(),
        Holder::Everyone => "every project".to_owned(),
    }
}

fn short_session(id: &str) -> String {
    let start = id.floor_char_boundary(SESSION_START);
    let end = id.floor_char_boundary(id.len().saturating_sub(SESSION_END));
    if end <= start + 1 { id.to_owned() } else { format!("{}…{}", &id[..start], &id[end..]) }
}
