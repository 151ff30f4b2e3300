//! A record field by field, under the names that it has in JSON: for a person, or as CSV.

use std::borrow::Cow;

use anyhow::Result;
use sayso_common::visible;
use sayso_gate::{ApprovalMode, DecidingRule, Ending, Record};
use serde::Serialize;
use serde_json::Value;

use crate::output::{local_time, say};

/// A field of the record that CSV has.
struct Column {
    name: &'static str,
    text: fn(&Record) -> Cow<'_, str>,
}

const CSV_COLUMNS: [Column; 24] = [
    Column { name: "seq", text: |record| record.seq.to_string().into() },
    Column { name: "time", text: |record| record.time.to_string().into() },
    Column { name: "kind", text: |record| record.kind.name().into() },
    Column { name: "request_id", text: |record| Cow::from(&record.request_id) },
    Column { name: "session", text: |record| Cow::from(&record.session) },
    Column { name: "agent", text: |record| Cow::from(&record.agent) },
    Column { name: "agent_id", text: |record| or_empty(record.agent_id.as_deref()) },
    Column { name: "project", text: |record| record.project.to_string_lossy() },
    Column { name: "cwd", text: |record| record.cwd.to_string_lossy() },
    Column { name: "tool_call_id", text: |record| Cow::from(&record.tool_call_id) },
    Column { name: "step_no", text: |record| record.step_no.map(|no| no.to_string()).unwrap_or_default().into() },
    Column { name: "tool_name", text: |record| Cow::from(&record.tool_name) },
    Column { name: "action", text: |record| Cow::from(&record.action) },
    Column { name: "description", text: |record| Cow::from(&record.description) },
    Column { name: "result", text: |record| or_empty(record.result.map(Ending::name)) },
    Column { name: "permission_mode", text: |record| Cow::from(&record.permission_mode) },
    Column { name: "approval_mode", text: |record| or_empty(record.approval_mode.map(ApprovalMode::name)) },
    Column { name: "approval_surface", text: |record| Cow::from(&record.approval_surface) },
    Column { name: "policy_name", text: |record| or_empty(record.policy_name.as_deref()) },
    Column { name: "reason", text: |record| Cow::from(&record.reason) },
    Column { name: "answered_by", text: |record| or_empty(record.answered_by.as_deref()) },
    Column { name: "duration_ms", text: |record| record.duration_ms.to_string().into() },
    Column { name: "session_cache_written", text: |record| record.session_cache_written.to_string().into() },
    Column { name: "feedback", text: |record| Cow::from(&record.feedback) },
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

fn or_empty(text: Option<&str>) -> Cow<'_, str> {
    text.unwrap_or_default().into()
}

pub(super) fn csv_heading(more_columns: &[&str]) -> Result<Vec<u8>> {
    let usual = CSV_COLUMNS.iter().map(|column| column.name);
    csv_line(usual.chain(more_columns.iter().copied()).map(Cow::from))
}

pub(super) fn csv_row(record: &Record, more_cells: Vec<String>) -> Result<Vec<u8>> {
    let usual = CSV_COLUMNS.iter().map(|column| (column.text)(record));
    csv_line(usual.chain(more_cells.into_iter().map(Cow::from)))
}

/// Every cell is quoted, so that one cannot be split where `;` is the separator.
fn csv_line<'text>(cells: impl Iterator<Item = Cow<'text, str>>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(CSV_BUFFER_BYTES)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(Vec::new());
    for cell in cells {
        writer.write_field(csv_cell(&cell).as_bytes())?;
    }
    // An empty record ends the line.
    writer.write_record(None::<&[u8]>)?;
    Ok(writer.into_inner()?)
}

/// A spreadsheet would run a cell that starts like a formula.
fn csv_cell(text: &str) -> Cow<'_, str> {
    let text = visible(text);
    let is_like_formula = text.starts_with('\t') || text.trim_start().starts_with(FORMULA_STARTS);
    if is_like_formula { format!("'{text}").into() } else { text }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_column_holds_the_field_of_its_name() {
        let mut fields = json!({
            "seq": 1, "time": "2027-01-02T03:04:05.06Z", "kind": "grant", "step_no": 2, "result": "timed_out",
            "approval_mode": "read_only", "duration_ms": 3, "session_cache_written": true,
        });
        for Column { name, .. } in &CSV_COLUMNS {
            fields.as_object_mut().unwrap().entry(*name).or_insert(json!(name));
        }
        for record in [serde_json::from_value(fields).unwrap(), Record::default()] {
            let fields = serde_json::to_value(&record).unwrap();
            for Column { name, text } in &CSV_COLUMNS {
                assert_eq!(text(&record), plain(&fields[name]), "{name}");
            }
        }
    }
}
