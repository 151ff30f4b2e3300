//! Makes what it can of a server's text that is not one sound message, so that no request is left waiting.

use std::borrow::Cow;
use std::collections::HashMap;

use sayso_common::one_line;
use sayso_wire::rpc::{self, Incoming};
use serde_json::value::RawValue;

use crate::output::warn;

/// How much of a text that is not JSON-RPC is looked at, for the warning.
const NOISE_CHARS: usize = 1000;
const NOISE_WIDTH: usize = 200;

/// `None` unless the line can be forwarded as it is.
pub(super) fn sound_message(line: &[u8]) -> Option<Incoming<'_>> {
    str::from_utf8(line).ok()?;
    Incoming::parse(line).ok()
}

/// The sound messages in a line. A batch is taken apart, and a response that cannot be read becomes an error.
pub fn messages_in(line: Vec<u8>) -> Vec<Vec<u8>> {
    if sound_message(&line).is_some() {
        return vec![line];
    }
    if line.trim_ascii().is_empty() {
        return Vec::new();
    }
    let text = String::from_utf8_lossy(&line);
    let was_repaired = matches!(text, Cow::Owned(_));
    let pieces = match serde_json::from_str::<Vec<&RawValue>>(&text) {
        Ok(batch) => batch.into_iter().map(RawValue::get).collect(),
        Err(_) => vec![text.as_ref()],
    };
    let mut messages = Vec::new();
    for piece in pieces {
        let is_damaged = was_repaired && piece.contains(char::REPLACEMENT_CHARACTER);
        if !is_damaged && sound_message(piece.as_bytes()).is_some() {
            messages.push(piece.as_bytes().to_vec());
        } else if let Some(failure) = failure_for(piece, if is_damaged { "UTF-8" } else { "JSON-RPC 2.0" }) {
            messages.push(failure);
        }
    }
    if messages.is_empty() {
        warn_of_noise(&text);
    }
    messages
}

/// An error in place of a response, if it can be told which request that was for.
fn failure_for(piece: &str, standard: &str) -> Option<Vec<u8>> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(piece).ok()?;
    let is_response = fields.contains_key("result") || fields.contains_key("error");
    let id = fields.get("id").filter(|_| is_response)?;
    let why = format!("The server's response is not {standard}. The request may have been carried out");
    let failure = serde_json::to_vec(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, why))).ok()?;
    sound_message(&failure)?;
    Some(failure)
}

fn warn_of_noise(text: &str) {
    let start: String = text.chars().take(NOISE_CHARS).collect();
    let shown = one_line(&start, NOISE_WIDTH);
    warn(format_args!("the server printed a line that is not JSON-RPC, which was dropped: {shown}"));
}
