//! Says why a request to a provider failed, and of what kind the failure is.

use genai::Error;
use serde_json::Value;

use super::waiting;
use crate::model::{Failure, FailureKind, Provider};

const MAX_MESSAGE_BYTES: usize = 2000;
/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const MIN_KEY_BYTES: usize = 6;

/// An error that comes once the stream has begun has a name in place of its status.
const STATUS_BY_NAME: &[(&str, u16)] = &[
    ("invalid_request_error", 400),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("api_error", 500),
    ("server_error", 500),
    ("server_is_overloaded", 503),
    ("timeout_error", 504),
    ("overloaded_error", 529),
];
/// OpenAI and Kimi answer 429 also when the account has no money left, which no waiting mends.
const OUT_OF_CREDIT: &[&str] = &["insufficient_quota", "exceeded_current_quota_error"];

pub(super) fn explain(error: &Error, provider: &Provider) -> Failure {
    let error = unwrapped(error);
    let said = providers_error(error);
    let mut message = describe(error, &said, provider);
    let kind = kind_of(error, &said, &message);
    if provider.api_key.len() >= MIN_KEY_BYTES {
        message = message.replace(&provider.api_key, "[secret]");
    }
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    if let Some(advice) = advice_on(error) {
        message = format!("{}\n{advice}", message.trim_end());
    }
    let retry_after = error.headers().and_then(waiting::in_headers).or_else(|| waiting::in_error(&said));
    Failure { kind, message, retry_after, is_final: is_final(error, &said) }
}

/// A stream's error may hold the provider's own.
fn unwrapped(error: &Error) -> &Error {
    match error {
        Error::WebStream { error: inner, .. } => inner.downcast_ref().unwrap_or(error),
        _ => error,
    }
}

/// The object in which the provider tells of the error, or null. Each vendor has other fields in it.
fn providers_error(error: &Error) -> Value {
    let body = match error {
        Error::HttpError { body, .. } => serde_json::from_str(body).unwrap_or_default(),
        Error::ChatResponse { body, .. } => body.clone(),
        _ => Value::Null,
    };
    body.get("error").cloned().unwrap_or(body)
}

fn describe(error: &Error, said: &Value, provider: &Provider) -> String {
    match (error, said["message"].as_str()) {
        (Error::HttpError { status, body, .. }, message) => {
            format!("The provider answered {}: {}", status.as_u16(), message.unwrap_or(body))
        }
        (Error::WebStream { cause, .. }, _) => format!("The connection to {} failed: {cause}", provider.base_url),
        (_, Some(message)) => format!("The provider broke off its reply: {message}"),
        (other, None) => other.to_string(),
    }
}

fn advice_on(error: &Error) -> Option<&'static str> {
    match error.status()?.as_u16() {
        401 => Some("Check the provider's key, in its variable or in config.toml"),
        404 => Some("Check the model's name, and the provider's address, which often ends in /v1"),
        _ => None,
    }
}

fn kind_of(error: &Error, said: &Value, message: &str) -> FailureKind {
    if let Some(status) = error.status().map(u16::from).or_else(|| status_in(said)) {
        return FailureKind::Status(status);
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

fn status_in(said: &Value) -> Option<u16> {
    if let Some(code) = said["code"].as_u64() {
        return code.try_into().ok();
    }
    let (_, status) = STATUS_BY_NAME.iter().find(|(name, _)| is_named(said, name))?;
    Some(*status)
}

fn is_named(said: &Value, name: &str) -> bool {
    said["type"] == name || said["code"] == name
}

fn is_final(error: &Error, said: &Value) -> bool {
    let advice = error.headers().and_then(|headers| headers.get("x-should-retry"));
    advice.is_some_and(|advice| advice == "false") || OUT_OF_CREDIT.iter().any(|name| is_named(said, name))
}
