//! Posts a request to the collector.

use std::time::Duration;

use anyhow::Result;
use reqwest::{Client, StatusCode};
use sayso_gate::Record;

use super::encode;
use crate::settings::Otlp;

const TIMEOUT: Duration = Duration::from_secs(10);
const LOGS_PATH: &str = "/v1/logs";

pub(super) struct Collector {
    client: Client,
}

impl Collector {
    pub fn new() -> Result<Self> {
        // Proxy variables are an agent's, like the `OTEL_*` ones.
        Ok(Self { client: sayso_common::http_client().no_proxy().timeout(TIMEOUT).build()? })
    }

    pub async fn send(&self, otlp: &Otlp, records: &[Record]) -> Result<StatusCode> {
        let mut post = self.client.post(logs_url(&otlp.endpoint));
        for (name, value) in &otlp.headers {
            post = post.header(name, value);
        }
        let post = post.header("content-type", "application/x-protobuf").body(encode::request(records));
        Ok(post.send().await?.status())
    }
}

fn logs_url(endpoint: &str) -> String {
    let base = endpoint.trim_end_matches('/');
    if base.ends_with(LOGS_PATH) { base.to_owned() } else { format!("{base}{LOGS_PATH}") }
}
