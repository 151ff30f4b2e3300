//! The headers that repeat parts of a message, from revision 2026-07-28. Earlier servers ignore them.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::doors::mcp::catalogue::has_room_for;

const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";
/// A mark past these limits gets no header.
const MAX_MARKS_PER_TOOL: usize = 32;
/// For its path and its name together.
const MAX_MARK_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Mirror {
    /// By the name of their tool.
    marked: Mutex<HashMap<String, Vec<Marked>>>,
}

/// An argument that its schema marks with `x-mcp-header`.
struct Marked {
    /// The keys that lead to it.
    path: Vec<String>,
    header: HeaderName,
}

impl Mirror {
    /// Takes in a result of `tools/list`.
    pub fn note_tools(&self, page: &Value) {
        let mut marked = self.marked.lock();
        for tool in page["tools"].as_array().into_iter().flatten() {
            if let Some(name) = tool["name"].as_str()
                && has_room_for(name, &marked)
            {
                let mut found = Vec::new();
                find_marks(&tool["inputSchema"], &mut Vec::new(), MAX_MARK_BYTES, &mut found);
                marked.insert(name.to_owned(), found);
            }
        }
    }

    pub fn headers_for(&self, method: &str, params: &Value) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Ok(method) = HeaderValue::from_str(method) {
            headers.insert("mcp-method", method);
        }
        let Some(name) = name_field(method).and_then(|field| params[field].as_str()) else { return headers };
        if let Some(name) = encoded(name) {
            headers.insert("mcp-name", name);
        }
        if method == "tools/call" {
            for marked in self.marked.lock().get(name).into_iter().flatten() {
                if let Some(value) = marked.value_in(&params["arguments"]) {
                    headers.insert(marked.header.clone(), value);
                }
            }
        }
        headers
    }
}

impl Marked {
    fn value_in(&self, arguments: &Value) -> Option<HeaderValue> {
        match self.path.iter().try_fold(arguments, |value, key| value.get(key))? {
            Value::String(text) => encoded(text),
            plain @ (Value::Bool(_) | Value::Number(_)) => encoded(&plain.to_string()),
            Value::Null | Value::Array(_) | Value::Object(_) => None,
        }
    }
}

/// The parameter that `Mcp-Name` repeats.
fn name_field(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" | "resources/subscribe" | "resources/unsubscribe" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

/// A mark counts only along a chain of `properties`, and if it makes a header's name.
fn find_marks<'schema>(
    schema: &'schema Value,
    path: &mut Vec<&'schema str>,
    bytes_left: usize,
    found: &mut Vec<Marked>,
) {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if found.len() == MAX_MARKS_PER_TOOL {
            return;
        }
        let Some(bytes_left) = bytes_left.checked_sub(key.len()) else { continue };
        path.push(key);
        if let Some(name) = property["x-mcp-header"].as_str()
            && (1..=bytes_left).contains(&name.len())
            && let Ok(header) = format!("mcp-param-{name}").parse()
        {
            found.push(Marked { path: path.iter().copied().map(str::to_owned).collect(), header });
        }
        find_marks(property, path, bytes_left, found);
        path.pop();
    }
}

fn encoded(text: &str) -> Option<HeaderValue> {
    let is_printable = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
    let looks_encoded = text.starts_with(ENCODED_START) && text.ends_with(ENCODED_END);
    if is_printable && text.trim() == text && !looks_encoded {
        return text.parse().ok();
    }
    format!("{ENCODED_START}{}{ENCODED_END}", BASE64_STANDARD.encode(text)).parse().ok()
}
