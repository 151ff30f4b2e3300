//! Sends the audit log to an OpenTelemetry collector, over OTLP/HTTP.
//!
//! It reads from the store and keeps its place there, so a collector that is down costs nothing and loses nothing.

use std::time::Duration;

use anyhow::Result;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use reqwest::StatusCode;
use sayso_gate::{Filter, Home, Record, Store};
use serde_json::Value;

use crate::settings::{Otlp, Settings};

pub const EXPORT_CURSOR: &str = "otlp";
const BATCH: usize = 256;
const PAUSE: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub async fn run(home: &Home) {
    let (mut pause, mut exporter) = (PAUSE, None);
    loop {
        tokio::time::sleep(pause).await;
        let Some(otlp) = Settings::read(home).ok().and_then(|settings| settings.otlp) else {
            pause = Duration::from_secs(1);
            continue;
        };
        exporter = exporter.or_else(|| Exporter::new(home).ok());
        pause = match async { exporter.as_mut()?.send_batch(&otlp).await.ok() }.await {
            Some(true) => Duration::ZERO,
            Some(false) => PAUSE,
            None => (pause * 2).clamp(PAUSE, LONGEST_PAUSE),
        };
    }
}

struct Exporter {
    store: Store,
    client: reqwest::Client,
    batch: usize,
}

impl Exporter {
    fn new(home: &Home) -> Result<Self> {
        // Proxy variables are an agent's, like the `OTEL_*` ones.
        let client = sayso_common::http_client().no_proxy().timeout(Duration::from_secs(10)).build()?;
        Ok(Self { store: Store::open(&home.store_file())?, client, batch: BATCH })
    }

    /// Returns whether there may be more to send.
    async fn send_batch(&mut self, otlp: &Otlp) -> Result<bool> {
        let mut records = Vec::new();
        self.store.each(
            &Filter { after: self.store.cursor(EXPORT_CURSOR)?, all_kinds: true, ..Filter::default() },
            |record| {
                records.push(record);
                records.len() < self.batch
            },
        )?;
        let Some(last) = records.last().map(|record| record.seq) else { return Ok(false) };
        let base = otlp.endpoint.trim_end_matches('/');
        let post =
            self.client.post(if base.ends_with("/v1/logs") { base.to_owned() } else { format!("{base}/v1/logs") });
        let post = otlp.headers.iter().fold(post, |post, (name, value)| post.header(name, value));
        let response = post
            .header("content-type", "application/x-protobuf")
            .body(request(&records).encode_to_vec())
            .send()
            .await?;
        if response.status() == StatusCode::PAYLOAD_TOO_LARGE {
            self.batch = self.batch.div_ceil(2);
        }
        anyhow::ensure!(response.status().is_success(), "the collector answered {}", response.status());
        self.store.set_cursor(EXPORT_CURSOR, last)?;
        Ok(records.len() == self.batch)
    }
}

fn any(value: Any) -> Option<AnyValue> {
    Some(AnyValue { value: Some(value) })
}

fn attribute(key: &str, value: &Value) -> Option<KeyValue> {
    let value = match value {
        Value::String(text) if !text.is_empty() => Any::StringValue(text.clone()),
        Value::Bool(flag) => Any::BoolValue(*flag),
        Value::Number(number) => Any::IntValue(number.as_i64()?),
        _ => return None,
    };
    Some(KeyValue { key: key.to_owned(), value: any(value), ..KeyValue::default() })
}

fn log_record(record: &Record) -> LogRecord {
    let fields = serde_json::to_value(record).unwrap_or_default();
    LogRecord {
        time_unix_nano: record.time.as_nanosecond().try_into().unwrap_or_default(),
        severity_number: SeverityNumber::Info.into(),
        event_name: format!("sayso.{}", fields["kind"].as_str().unwrap_or_default()),
        body: any(Any::StringValue(record.description.clone())),
        attributes: fields.as_object().into_iter().flatten().filter_map(|(key, value)| attribute(key, value)).collect(),
        ..LogRecord::default()
    }
}

fn request(records: &[Record]) -> ExportLogsServiceRequest {
    let service = [("service.name", "sayso"), ("service.version", sayso_relay::VERSION)];
    let attributes = service.into_iter().filter_map(|(key, value)| attribute(key, &value.into())).collect();
    let resource = Some(Resource { attributes, ..Resource::default() });
    let scope_logs = vec![ScopeLogs { log_records: records.iter().map(log_record).collect(), ..ScopeLogs::default() }];
    ExportLogsServiceRequest { resource_logs: vec![ResourceLogs { resource, scope_logs, ..ResourceLogs::default() }] }
}
