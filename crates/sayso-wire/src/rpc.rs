//! JSON-RPC 2.0 messages. Bodies stay raw until somebody needs them.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: i64,
    pub message: String,
    #[serde(default)]
    pub data: Value,
}

impl Error {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const UNKNOWN_METHOD: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// A turn is running, or none is.
    pub const INVALID_STATE: i64 = -32000;
    pub const NO_MODEL: i64 = -32001;
    pub const MODEL_LACKS_CAPABILITY: i64 = -32002;
    pub const PROVIDER_FAILED: i64 = -32003;

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: Value::Null }
    }

    pub fn too_long() -> Self {
        Self::new(Self::INVALID_REQUEST, "The line is longer than the limit of 64 MiB")
    }
}

impl From<sayso_gate::GateError> for Error {
    fn from(error: sayso_gate::GateError) -> Self {
        let code =
            if matches!(error, sayso_gate::GateError::Invalid(_)) { Self::INVALID_PARAMS } else { Self::INTERNAL };
        Self::new(code, error.to_string())
    }
}

/// A request, a notification or a response, as it came.
#[derive(Debug, Deserialize)]
pub struct Incoming<'line> {
    #[serde(borrow)]
    jsonrpc: Option<Cow<'line, str>>,
    pub id: Option<Value>,
    #[serde(borrow)]
    pub method: Option<Cow<'line, str>>,
    #[serde(borrow)]
    pub params: Option<&'line RawValue>,
    #[serde(borrow, default, deserialize_with = "present")]
    pub result: Option<&'line RawValue>,
    #[serde(borrow)]
    pub error: Option<&'line RawValue>,
}

fn present<'line, D: Deserializer<'line>>(field: D) -> Result<Option<&'line RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}

impl<'line> Incoming<'line> {
    pub fn parse(line: &'line [u8]) -> Result<Self, Error> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let invalid = || Error::new(Error::INVALID_REQUEST, "Invalid request");
        let message: Self =
            serde_json::from_slice(line).map_err(|_| match serde_json::from_slice::<&RawValue>(line) {
                Ok(_) => invalid(),
                Err(_) => Error::new(Error::PARSE, "Invalid JSON format"),
            })?;
        let is_valid = line.starts_with(b"{")
            && message.jsonrpc.as_deref().is_none_or(|version| version == "2.0")
            && message.id.as_ref().is_none_or(|id| id.is_string() || id.is_number())
            && (message.method.is_some() || message.id.is_some() || message.error.is_some());
        if is_valid { Ok(message) } else { Err(invalid()) }
    }

    /// Absent parameters read as `{}`.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.params_text()).map_err(|why| self.invalid_params(&why))
    }

    /// Reads an enum whose variants are methods.
    pub(crate) fn method_and_params<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let both = serde_json::json!({ "method": self.method, "params": self.params::<Value>()? });
        serde_json::from_value(both).map_err(|why| self.invalid_params(&why))
    }

    fn params_text(&self) -> &str {
        self.params.map_or("{}", RawValue::get)
    }

    fn invalid_params(&self, why: &serde_json::Error) -> Error {
        let method = self.method.as_deref().unwrap_or_default();
        Error::new(Error::INVALID_PARAMS, format!("Invalid parameters for method `{method}`: {why}"))
    }

    /// A response's result. One that is malformed is an error.
    pub fn outcome<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let malformed =
            |why: &dyn std::fmt::Display| Error::new(Error::INTERNAL, format!("The reply is malformed: {why}"));
        match (self.error, self.result) {
            (Some(error), _) => Err(serde_json::from_str(error.get()).unwrap_or_else(|why| malformed(&why))),
            (None, Some(result)) => serde_json::from_str(result.get()).map_err(|why| malformed(&why)),
            (None, None) => Err(malformed(&"it has no result")),
        }
    }
}

#[derive(Serialize)]
struct Outgoing<'a, Id, Params, Outcome> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<Params>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

pub fn request(id: impl Serialize, method: &str, params: impl Serialize) -> impl Serialize {
    Outgoing {
        jsonrpc: "2.0",
        method: Some(method),
        id: Some(id),
        params: Some(params),
        result: None::<()>,
        error: None,
    }
}

/// A request whose method and parameters come from an enum of methods.
pub(crate) fn tagged_request(id: u64, call: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Tagged<Call> {
        jsonrpc: &'static str,
        id: u64,
        #[serde(flatten)]
        call: Call,
    }
    Tagged { jsonrpc: "2.0", id, call }
}

pub fn notification(method: &str, params: impl Serialize) -> impl Serialize {
    Outgoing {
        jsonrpc: "2.0",
        method: Some(method),
        id: None::<()>,
        params: Some(params),
        result: None::<()>,
        error: None,
    }
}

pub fn response<T: Serialize>(id: impl Serialize, outcome: Result<T, Error>) -> impl Serialize {
    let (result, error) = outcome.map_or_else(|error| (None, Some(error)), |result| (Some(result), None));
    Outgoing { jsonrpc: "2.0", method: None, id: Some(id), params: None::<()>, result, error }
}

pub fn failure(id: impl Serialize, error: Error) -> impl Serialize {
    response::<()>(id, Err(error))
}
