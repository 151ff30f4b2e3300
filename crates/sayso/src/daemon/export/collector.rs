//! Posts records to the collector, and reads its answer as the OTLP specification says.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceResponse;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use sayso_gate::{Home, Record};
use url::Url;

use super::encode;
use crate::network::Route;
use crate::settings::{Network, Otlp};

const LOGS_PATH: &str = "/v1/logs";
const PROTOBUF: &str = "application/x-protobuf";
const MOST_REPLY_BYTES: usize = 64 << 10;
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);

pub(super) struct Collector {
    route: Route,
    url: Url,
    headers: HeaderMap,
}

pub(super) enum Answer {
    Taken,
    /// It took the request, but for so many records. OTLP forbids sending it again.
    PartlyTaken {
        rejected: i64,
        reply: String,
    },
    /// The same request may be sent again, after `wait` if that is given.
    Later {
        why: String,
        wait: Option<Duration>,
    },
    /// These records will never be taken together.
    BadRecords(StatusCode),
    /// It takes no records at this address, or none with these headers.
    WrongDoor(String),
    /// Either of those two. A firewall answers 403 to a command that it dislikes, and a server 500 to anything.
    Unclear(StatusCode),
}

impl Collector {
    pub async fn new(otlp: &Otlp, network: &Network, home: &Home) -> Result<Self> {
        let mut url = otlp.url()?;
        let base = url.path().trim_end_matches('/').trim_end_matches(LOGS_PATH);
        url.set_path(&format!("{base}{LOGS_PATH}"));
        let mut headers = otlp.header_map()?;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROTOBUF));
        let route = Route::to(&url, network, home).await.context("nothing can be sent")?;
        Ok(Self { route, url, headers })
    }

    pub async fn send(&self, records: &[Record]) -> Answer {
        let post = self.route.client.post(self.url.clone()).headers(self.headers.clone());
        match post.body(encode::request(records)).send().await {
            Ok(response) => read(response).await,
            Err(error) => Answer::Later { why: self.route.explain(error), wait: None },
        }
    }
}

pub(super) fn answered(status: StatusCode) -> String {
    format!("the collector answered {status}")
}

async fn read(response: Response) -> Answer {
    let status = response.status();
    match status.as_u16() {
        200..=299 => read_success(response).await,
        429 | 502 | 503 | 504 => {
            let wait = header(&response, RETRY_AFTER).and_then(|value| retry_after(value, Timestamp::now()));
            Answer::Later { why: answered(status), wait }
        }
        400 | 413 | 422 => Answer::BadRecords(status),
        300..=399 | 401 | 404 | 405 | 407 | 415 => Answer::WrongDoor(answered(status)),
        _ => Answer::Unclear(status),
    }
}

async fn read_success(mut response: Response) -> Answer {
    if header(&response, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) {
        return Answer::WrongDoor("a web page answered, and not a collector".to_owned());
    }
    let mut body = Vec::new();
    while body.len() < MOST_REPLY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let reply = ExportLogsServiceResponse::decode(body.as_slice()).unwrap_or_default();
    match reply.partial_success {
        Some(partial) if partial.rejected_log_records > 0 => {
            Answer::PartlyTaken { rejected: partial.rejected_log_records, reply: partial.error_message }
        }
        _ => Answer::Taken,
    }
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// The header gives seconds or a date.
fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    let wait = match value.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(now).try_into().ok()?,
    };
    Some(wait.min(LONGEST_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2027-01-01T00:00:00Z".parse().unwrap();
        assert_eq!(retry_after("7", now), Some(Duration::from_secs(7)));
        assert_eq!(retry_after("Fri, 01 Jan 2027 00:01:00 GMT", now), Some(Duration::from_secs(60)));
        assert_eq!(retry_after("Thu, 31 Dec 2026 00:00:00 GMT", now), None);
        assert_eq!(retry_after("soon", now), None);
        assert_eq!(retry_after("18446744073709551615", now), Some(LONGEST_RETRY_AFTER));
    }
}
