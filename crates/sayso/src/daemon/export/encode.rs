//! Turns audit records into an OTLP request.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use sayso_gate::Record;
use serde_json::Value;

/// The request's body, in protobuf.
pub(super) fn request(records: &[Record]) -> Vec<u8> {
    let scope = ScopeLogs { log_records: records.iter().map(log_record).collect(), ..ScopeLogs::default() };
    let logs = ResourceLogs { resource: Some(service()), scope_logs: vec![scope], ..ResourceLogs::default() };
    ExportLogsServiceRequest { resource_logs: vec![logs] }.encode_to_vec()
}

fn service() -> Resource {
    let name = attribute("service.name", Any::StringValue("sayso".to_owned()));
    let version = attribute("service.version", Any::StringValue(sayso_relay::VERSION.to_owned()));
    Resource { attributes: vec![name, version], ..Resource::default() }
}

/// Each plain field of the record becomes an attribute, under the name that `sayso log --json` gives it.
fn log_record(record: &Record) -> LogRecord {
    let fields = serde_json::to_value(record).unwrap_or_default();
    let mut attributes = Vec::new();
    for (key, value) in fields.as_object().into_iter().flatten() {
        if let Some(value) = plain(value) {
            attributes.push(attribute(key, value));
        }
    }
    LogRecord {
        time_unix_nano: record.time.as_nanosecond().try_into().unwrap_or_default(),
        severity_number: SeverityNumber::Info.into(),
        event_name: format!("sayso.{}", fields["kind"].as_str().unwrap_or_default()),
        body: Some(AnyValue { value: Some(Any::StringValue(record.description.clone())) }),
        attributes,
        ..LogRecord::default()
    }
}

/// `None` for what is empty or nested.
fn plain(value: &Value) -> Option<Any> {
    match value {
        Value::String(text) if !text.is_empty() => Some(Any::StringValue(text.clone())),
        Value::Bool(flag) => Some(Any::BoolValue(*flag)),
        Value::Number(number) => number.as_i64().map(Any::IntValue),
        _ => None,
    }
}

fn attribute(key: &str, value: Any) -> KeyValue {
    KeyValue { key: key.to_owned(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}
