//! The headers that repeat parts of a message, from revision 2026-07-28. Earlier servers ignore them.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use super::marks::{Marked, marked_in};
use crate::doors::mcp::catalogue::has_room_for;

const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

#[derive(Default)]
pub(super) struct Mirror {
    /// By the name of their tool.
    marked: Mutex<HashMap<String, Vec<Marked>>>,
}

impl Mirror {
    /// Takes in a result of `tools/list`. Gives the names of the tools that have a mark which is not valid, and why.
    pub fn note_tools(&self, page: &Value) -> HashMap<String, anyhow::Error> {
        let mut marked = self.marked.lock();
        let mut faulty = HashMap::new();
        for tool in page["tools"].as_array().into_iter().flatten() {
            let Some(name) = tool["name"].as_str() else { continue };
            match marked_in(&tool["inputSchema"]) {
                Ok(found) if has_room_for(name, &marked) => {
                    marked.insert(name.to_owned(), found);
                }
                Ok(_) => {}
                Err(why) => {
                    marked.remove(name);
                    faulty.insert(name.to_owned(), why);
                }
            }
        }
        faulty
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

fn encoded(text: &str) -> Option<HeaderValue> {
    let is_printable = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
    let looks_encoded = text.starts_with(ENCODED_START) && text.ends_with(ENCODED_END);
    if is_printable && text.trim() == text && !looks_encoded {
        return text.parse().ok();
    }
    format!("{ENCODED_START}{}{ENCODED_END}", BASE64_STANDARD.encode(text)).parse().ok()
}
