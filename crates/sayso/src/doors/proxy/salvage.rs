//! Makes what it can of a server's text that is not one sound message, so that no request is left waiting.

use std::borrow::Cow;

use sayso_common::one_line;
use sayso_wire::rpc::{self, Incoming};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::output::warn;

/// How much of a text that is not JSON-RPC is looked at, for the warning.
const NOISE_CHARS: usize = 1000;
const NOISE_WIDTH: usize = 200;

/// What is wrong with a response.
#[derive(Clone, Copy, strum::Display)]
pub(super) enum Fault {
    #[strum(to_string = "is not UTF-8")]
    NotUtf8,
    #[strum(to_string = "is cut off, or is not JSON")]
    NotJson,
    #[strum(to_string = "is not JSON-RPC 2.0")]
    NotJsonRpc,
}

/// What an object says of itself, as far as it can be read.
#[derive(Default)]
struct Envelope {
    id: Option<Value>,
    has_result: bool,
    has_error: bool,
    is_json: bool,
}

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
        } else if let Some(failure) = failure_in_place_of(piece, is_damaged) {
            messages.push(failure);
        }
    }
    if messages.is_empty() {
        warn_of_noise(&text);
    }
    messages
}

/// Whether it is a response that breaks off before its id, which the TypeScript SDK writes after the result.
pub(super) fn is_response_without_id(line: &[u8]) -> bool {
    let envelope = Envelope::of(&String::from_utf8_lossy(line));
    envelope.has_result && envelope.id.is_none() && !envelope.is_json
}

/// `None` unless it is a response, and tells which request it was for. If it `is_damaged`, it was not UTF-8.
fn failure_in_place_of(piece: &str, is_damaged: bool) -> Option<Vec<u8>> {
    let envelope = Envelope::of(piece);
    if !envelope.has_result && !envelope.has_error {
        return None;
    }
    let fault = if !envelope.is_json {
        Fault::NotJson
    } else if is_damaged {
        Fault::NotUtf8
    } else {
        Fault::NotJsonRpc
    };
    fault.failure_for(&envelope.id?)
}

impl Fault {
    /// `None` if no request can have that id.
    pub fn failure_for(self, id: &Value) -> Option<Vec<u8>> {
        let why = format!("The server's response {self}. The request may have been carried out");
        let failure = serde_json::to_vec(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, why))).ok()?;
        sound_message(&failure)?;
        Some(failure)
    }
}

impl Envelope {
    fn of(text: &str) -> Self {
        let mut envelope = Self::default();
        let mut reader = serde_json::Deserializer::from_str(text);
        let read = reader.deserialize_map(&mut envelope).and_then(|()| reader.end());
        Self { is_json: read.is_ok(), ..envelope }
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<Fields: MapAccess<'de>>(self, mut fields: Fields) -> Result<(), Fields::Error> {
        let mut id = None;
        loop {
            let key = fields.next_key::<String>()?;
            // Only what follows a number shows that it has all its digits.
            if id.is_some() {
                self.id = id.take();
            }
            let Some(key) = key else { return Ok(()) };
            self.has_result |= key == "result";
            self.has_error |= key == "error";
            if key == "id" {
                id = Some(fields.next_value()?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
    }
}

fn warn_of_noise(text: &str) {
    let start: String = text.chars().take(NOISE_CHARS).collect();
    let shown = one_line(&start, NOISE_WIDTH);
    warn(format_args!("the server printed a line that is not JSON-RPC, which was dropped: {shown}"));
}
