//! A record field by field, under the names that it has in JSON: for a person, or as CSV.

use anyhow::Result;
use sayso_common::visible;
use sayso_gate::{DecidingRule, Record};
use serde::Serialize;
use serde_json::Value;

use crate::output::{local_time, say};

#[rustfmt::skip]
const CSV_COLUMNS: [&str; 24] = [
    "seq", "time", "kind", "request_id", "session", "agent", "agent_id", "project", "cwd", "tool_call_id", "step_no",
    "tool_name", "action", "description", "result", "permission_mode", "approval_mode", "approval_surface",
    "policy_name", "reason", "answered_by", "duration_ms", "session_cache_written", "feedback",
];
const CSV_BUFFER_BYTES: usize = 1024;
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const NAME_WIDTH: usize = 22;
/// A field that reads like this is left out.
const SAYS_NOTHING: [&str; 3] = ["", "[]", "false"];

/// `listed` is the record, with whatever is known beside it.
pub(super) fn show(record: &Record, listed: &impl Serialize) -> Result<()> {
    let fields = serde_json::to_value(listed)?;
    let next_line = format!("\n{:NAME_WIDTH$}", "");
    for (name, value) in fields.as_object().into_iter().flatten() {
        let text = match name.as_str() {
            "call" => continue,
            "time" => local_time(record.time),
            "rules" => record.rules.iter().map(rule_with_origin).collect::<Vec<_>>().join("\n"),
            "approvers" => record.approvers.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
            "answered_by" if !record.approvers.is_empty() => continue,
            _ => plain(value),
        };
        if !SAYS_NOTHING.contains(&text.as_str()) {
            say!("{name:NAME_WIDTH$}{}", text.replace('\n', &next_line));
        }
    }
    Ok(())
}

fn rule_with_origin(DecidingRule { rule, origin, .. }: &DecidingRule) -> String {
    format!("{rule} ({origin})")
}

pub(super) fn csv_heading(more_columns: &[&str]) -> Result<Vec<u8>> {
    csv_line(CSV_COLUMNS.iter().chain(more_columns).map(|column| (*column).to_owned()))
}

pub(super) fn csv_row(listed: &impl Serialize, more_columns: &[&str]) -> Result<Vec<u8>> {
    let fields = serde_json::to_value(listed)?;
    csv_line(CSV_COLUMNS.iter().chain(more_columns).map(|column| csv_cell(&fields[column])))
}

/// Every cell is quoted, so that one cannot be split where `;` is the separator.
fn csv_line(cells: impl Iterator<Item = String>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(CSV_BUFFER_BYTES)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(writer.into_inner()?)
}

/// A spreadsheet would run a cell that starts like a formula.
fn csv_cell(value: &Value) -> String {
    let text = visible(&plain(value)).into_owned();
    let is_like_formula = text.starts_with('\t') || text.trim_start().starts_with(FORMULA_STARTS);
    if is_like_formula { format!("'{text}") } else { text }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
