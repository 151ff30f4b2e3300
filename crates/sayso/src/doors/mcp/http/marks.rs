//! The arguments that a tool's schema marks with `x-mcp-header`, and what MCP demands of such marks.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use reqwest::header::HeaderName;
use serde_json::Value;

const MARK: &str = "x-mcp-header";
const PLAIN_TYPES: [&str; 3] = ["string", "integer", "boolean"];
/// These keywords of a schema hold values, and no other schemas.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
/// A mark past these limits gets no header.
const MAX_MARKS_PER_TOOL: usize = 32;
/// For its path and its name together.
const MAX_MARK_BYTES: usize = 256;

pub(super) struct Marked {
    /// The keys that lead to the argument.
    pub path: Vec<String>,
    pub header: HeaderName,
}

#[derive(Default)]
struct Search<'schema> {
    path: Vec<&'schema str>,
    headers: HashSet<HeaderName>,
    found: Vec<Marked>,
}

/// An error says why the tool is not valid.
pub(super) fn marked_in(schema: &Value) -> Result<Vec<Marked>> {
    let mut search = Search::default();
    search.visit(schema)?;
    Ok(search.found)
}

impl<'schema> Search<'schema> {
    fn visit(&mut self, schema: &'schema Value) -> Result<()> {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                MARK => self.take_mark(value, &schema["type"])?,
                "properties" => self.visit_properties(value)?,
                _ => ensure!(!hides_mark(keyword, value), "it is not reached by `properties` alone"),
            }
        }
        Ok(())
    }

    fn visit_properties(&mut self, properties: &'schema Value) -> Result<()> {
        for (key, property) in properties.as_object().into_iter().flatten() {
            self.path.push(key);
            self.visit(property)?;
            self.path.pop();
        }
        Ok(())
    }

    fn take_mark(&mut self, mark: &Value, argument_type: &Value) -> Result<()> {
        let name = mark.as_str().filter(|name| !name.is_empty()).context("it gives no name")?;
        let header: HeaderName = format!("mcp-param-{name}").parse().context("its name does not fit a header")?;
        ensure!(!self.path.is_empty() && is_plain(argument_type), "it is not on a string, an integer or a boolean");
        let is_new = self.headers.insert(header.clone());
        ensure!(is_new, "two arguments share its name");
        let bytes = name.len() + self.path.iter().map(|key| key.len()).sum::<usize>();
        if self.found.len() < MAX_MARKS_PER_TOOL && bytes <= MAX_MARK_BYTES {
            self.found.push(Marked { path: self.path.iter().copied().map(str::to_owned).collect(), header });
        }
        Ok(())
    }
}

/// A list of types may have `null` too, for which no header is sent.
fn is_plain(argument_type: &Value) -> bool {
    match argument_type {
        Value::String(name) => PLAIN_TYPES.contains(&name.as_str()),
        Value::Array(types) => types.iter().all(|one| one == "null" || is_plain(one)),
        _ => false,
    }
}

/// Whether there is a mark anywhere under this keyword.
fn hides_mark(keyword: &str, value: &Value) -> bool {
    match value {
        _ if DATA_KEYWORDS.contains(&keyword) => false,
        Value::String(_) => keyword == MARK,
        Value::Array(items) => items.iter().any(|item| hides_mark(keyword, item)),
        Value::Object(fields) => fields.iter().any(|(key, field)| hides_mark(key, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
