//! Says why a request to a provider failed, and of what kind the failure is.

use std::time::Duration;

use genai::Error;
use serde_json::Value;

use crate::model::{Failure, FailureKind, Provider};

const MAX_MESSAGE_BYTES: usize = 2000;
/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const MIN_KEY_BYTES: usize = 6;

pub(super) fn explain(error: &Error, provider: &Provider) -> Failure {
    let error = unwrapped(error);
    let mut message = describe(error, provider);
    let kind = kind_of(error, &message);
    if provider.api_key.len() >= MIN_KEY_BYTES {
        message = message.replace(&provider.api_key, "[secret]");
    }
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    Failure { kind, message, retry_after: retry_after(error) }
}

/// A stream's error may hold the provider's own.
fn unwrapped(error: &Error) -> &Error {
    match error {
        Error::WebStream { error: inner, .. } => inner.downcast_ref().unwrap_or(error),
        _ => error,
    }
}

fn describe(error: &Error, provider: &Provider) -> String {
    match error {
        Error::HttpError { status, body, .. } => {
            let said = message_in(body);
            format!("The provider answered {status}: {}", said.as_ref().unwrap_or(body))
        }
        Error::WebStream { cause, .. } => format!("The connection to {} failed: {cause}", provider.base_url),
        other => other.to_string(),
    }
}

fn message_in(body: &str) -> Option<String> {
    let body: Value = serde_json::from_str(body).ok()?;
    let message = body.pointer("/error/message")?.as_str()?;
    Some(message.to_owned())
}

fn kind_of(error: &Error, message: &str) -> FailureKind {
    if let Some(status) = error.status() {
        return FailureKind::Status(status.as_u16());
    }
    if message.contains("timed out") {
        return FailureKind::Timeout;
    }
    match error {
        Error::WebStream { .. }
        | Error::WebModelCall { .. }
        | Error::StreamParse { .. }
        | Error::ChatResponse { .. } => FailureKind::Connection,
        _ => FailureKind::Other,
    }
}

fn retry_after(error: &Error) -> Option<Duration> {
    let header = error.headers()?.get("retry-after")?;
    let seconds = header.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}
