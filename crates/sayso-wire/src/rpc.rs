//! JSON-RPC 2.0 messages. Bodies stay raw until somebody needs them.

use std::borrow::Cow;
use std::fmt::Display;

use sayso_gate::GateError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

const VERSION: &str = "2.0";
/// A longer text is parsed on another thread, so that it holds up no other client.
pub(crate) const LONG_TEXT_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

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

    /// Stands in for a message that could not be written, or not be read.
    pub fn lost_message(why: impl Display) -> Self {
        Self::new(Self::INTERNAL, format!("A message from the gate was lost: {why}"))
    }

    pub(crate) fn internal(why: impl Display) -> Self {
        Self::new(Self::INTERNAL, why.to_string())
    }

    pub(crate) fn malformed_reply(why: impl Display) -> Self {
        Self::new(Self::INTERNAL, format!("The reply is malformed: {why}"))
    }

    fn invalid_request() -> Self {
        Self::new(Self::INVALID_REQUEST, "Invalid request")
    }
}

impl From<GateError> for Error {
    fn from(error: GateError) -> Self {
        let code = if matches!(error, GateError::Invalid(_)) { Self::INVALID_PARAMS } else { Self::INTERNAL };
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

/// Tells a result that is null from one that is absent.
fn present<'line, D: Deserializer<'line>>(field: D) -> Result<Option<&'line RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}

impl<'line> Incoming<'line> {
    pub fn parse(line: &'line [u8]) -> Result<Self, Error> {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
        // serde would read an array into the fields too.
        let is_object = line.starts_with(b"{");
        match serde_json::from_slice::<Self>(line) {
            Ok(message) if is_object && message.is_valid() => Ok(message),
            Ok(_) => Err(Error::invalid_request()),
            Err(_) if is_json(line) => Err(Error::invalid_request()),
            Err(_) => Err(Error::new(Error::PARSE, "Invalid JSON format")),
        }
    }

    fn is_valid(&self) -> bool {
        let version_fits = self.jsonrpc.as_deref().is_none_or(|version| version == VERSION);
        let id_fits = self.id.as_ref().is_none_or(|id| id.is_string() || id.is_number());
        let says_something = self.method.is_some() || self.id.is_some() || self.error.is_some();
        version_fits && id_fits && says_something
    }

    /// Absent parameters read as `{}`.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.params_text()).map_err(|why| self.invalid_params(&why))
    }

    /// For parameters that may be long.
    pub(crate) fn params_apart<T: DeserializeOwned + Send + 'static>(
        &self,
    ) -> impl Future<Output = Result<T, Error>> + Send + use<T> {
        let method = self.method.as_deref().unwrap_or_default().to_owned();
        let text = self.params_text().to_owned();
        let is_long = text.len() > LONG_TEXT_BYTES;
        let read = move || serde_json::from_str(&text).map_err(|why| invalid_params(&method, &why));
        async move { if is_long { tokio::task::spawn_blocking(read).await.map_err(Error::internal)? } else { read() } }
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
        invalid_params(self.method.as_deref().unwrap_or_default(), why)
    }

    /// A response's result. One that is malformed is an error.
    pub fn outcome<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if let Some(error) = self.error {
            return Err(serde_json::from_str(error.get()).unwrap_or_else(Error::malformed_reply));
        }
        let result = self.result.ok_or_else(|| Error::malformed_reply("it has no result"))?;
        serde_json::from_str(result.get()).map_err(Error::malformed_reply)
    }
}

fn invalid_params(method: &str, why: &serde_json::Error) -> Error {
    Error::new(Error::INVALID_PARAMS, format!("Invalid parameters for method `{method}`: {why}"))
}

/// A message that was parsed on another thread.
pub(crate) struct LongMessage {
    id: Option<Value>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

impl LongMessage {
    pub async fn parse(line: Vec<u8>) -> Result<Self, Error> {
        let parsing = tokio::task::spawn_blocking(move || {
            let message = Incoming::parse(&line)?;
            Ok(Self {
                id: message.id,
                method: message.method.map(Cow::into_owned),
                params: message.params.map(RawValue::to_owned),
                result: message.result.map(RawValue::to_owned),
                error: message.error.map(RawValue::to_owned),
            })
        });
        parsing.await.map_err(Error::internal)?
    }

    pub fn borrowed(&self) -> Incoming<'_> {
        Incoming {
            jsonrpc: None,
            id: self.id.clone(),
            method: self.method.as_deref().map(Cow::Borrowed),
            params: self.params.as_deref(),
            result: self.result.as_deref(),
            error: self.error.as_deref(),
        }
    }
}

fn is_json(line: &[u8]) -> bool {
    serde_json::from_slice::<&RawValue>(line).is_ok()
}

#[derive(Serialize)]
struct Request<'a, Id, Params> {
    jsonrpc: &'static str,
    method: &'a str,
    id: Id,
    params: Params,
}

pub fn request(id: impl Serialize, method: &str, params: impl Serialize) -> impl Serialize {
    Request { jsonrpc: VERSION, method, id, params }
}

#[derive(Serialize)]
struct TaggedRequest<Call> {
    jsonrpc: &'static str,
    id: u64,
    #[serde(flatten)]
    call: Call,
}

/// A request whose method and parameters come from an enum of methods.
pub(crate) fn tagged_request(id: u64, call: impl Serialize) -> impl Serialize {
    TaggedRequest { jsonrpc: VERSION, id, call }
}

#[derive(Serialize)]
struct Notification<'a, Params> {
    jsonrpc: &'static str,
    method: &'a str,
    params: Params,
}

pub fn notification(method: &str, params: impl Serialize) -> impl Serialize {
    Notification { jsonrpc: VERSION, method, params }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Response<Id, T> {
    Success { jsonrpc: &'static str, id: Id, result: T },
    Failure { jsonrpc: &'static str, id: Id, error: Error },
}

pub fn response<T: Serialize>(id: impl Serialize, outcome: Result<T, Error>) -> impl Serialize {
    match outcome {
        Ok(result) => Response::Success { jsonrpc: VERSION, id, result },
        Err(error) => Response::Failure { jsonrpc: VERSION, id, error },
    }
}

pub fn failure(id: impl Serialize, error: Error) -> impl Serialize {
    response::<()>(id, Err(error))
}
