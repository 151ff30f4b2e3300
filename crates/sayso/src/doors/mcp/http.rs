//! Makes an MCP server on streamable HTTP look like one that speaks in lines.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder, Response};
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines, MAX_LINE_BYTES, Outbox};
use serde::Deserialize;
use serde_json::Value;
use sse_stream::SseStream;
use tokio::io::DuplexStream;
use tokio::task::JoinSet;

use super::oauth::Authoriser;
use crate::doors::proxy::Server;

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const PIPE_BYTES: usize = 64 << 10;
const LISTEN_AGAIN_AFTER: Duration = Duration::from_secs(1);

struct Bridge {
    client: reqwest::Client,
    authoriser: Arc<Authoriser>,
    url: url::Url,
    /// The person's own, and those that the handshake adds.
    headers: Mutex<HeaderMap>,
    outbox: Outbox,
}

/// The result of `initialize`.
#[derive(Deserialize)]
struct Agreed {
    #[serde(rename = "protocolVersion")]
    version: String,
}

pub(super) fn connect(url: url::Url, headers: HeaderMap, authoriser: Arc<Authoriser>) -> Result<Server> {
    let client = sayso_common::http_client().build()?;
    let bridge = Arc::new(Bridge { client, authoriser, url, headers: Mutex::new(headers), outbox: Outbox::default() });
    let (output, their_input) = tokio::io::duplex(PIPE_BYTES);
    let (input, their_output) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(async move {
        tokio::join!(bridge.post_all(Lines::new(their_input)), bridge.outbox.write_to(their_output));
    });
    Ok(Server { input: Box::new(input), output: Box::new(output), child: None })
}

impl Bridge {
    fn request(&self, method: Method) -> RequestBuilder {
        let headers = self.headers.lock().clone();
        self.client
            .request(method, self.url.clone())
            .headers(headers)
            .header(ACCEPT, "application/json, text/event-stream")
    }

    fn has_header(&self, name: &str) -> bool {
        self.headers.lock().contains_key(name)
    }

    async fn post_all(self: &Arc<Self>, mut lines: Lines<DuplexStream>) {
        let mut calls = JoinSet::new();
        let mut listening = JoinSet::new();
        while let Some(Line::Whole(line)) = lines.next().await {
            let Ok(message) = Incoming::parse(&line) else { continue };
            let method = message.method.as_deref();
            let begins_handshake = method == Some("initialize");
            let ends_handshake = method == Some("notifications/initialized");
            let request_id = if method.is_some() { message.id } else { None };
            let bridge = self.clone();
            // The handshake must be over before anything else is sent. Other calls run side by side.
            if request_id.is_some() && !begins_handshake {
                calls.spawn(async move { bridge.post(line, request_id).await });
            } else {
                self.post(line, request_id).await;
                if ends_handshake {
                    listening.spawn(async move { bridge.listen().await });
                }
            }
            // Calls that have ended are let go, so that the set stays small.
            while calls.try_join_next().is_some() {}
        }
        calls.join_all().await;
        if self.has_header(SESSION) {
            let _ = self.exchange(self.request(Method::DELETE), None).await;
        }
        self.outbox.close();
    }

    /// Takes what the server says unasked. One that has nothing to say refuses the stream.
    async fn listen(&self) {
        while self.exchange(self.request(Method::GET), None).await.is_ok() {
            tokio::time::sleep(LISTEN_AGAIN_AFTER).await;
        }
    }

    /// `id` is that of a request, which gets an error if no response comes.
    async fn post(&self, line: Vec<u8>, id: Option<Value>) {
        let request = self.post_with_headers(&line).header(CONTENT_TYPE, "application/json").body(line);
        let exchanged = self.exchange(request, id.as_ref()).await;
        let Some(id) = id else { return };
        let why = match exchanged {
            Ok(true) => return,
            Ok(false) => "it sent no response".to_owned(),
            Err(error) => format!("{error:#}"),
        };
        let error = rpc::Error::new(rpc::Error::INTERNAL, format!("The MCP server failed: {why}"));
        self.outbox.push(&rpc::failure(id, error));
    }

    /// From version 2026-07-28 some fields of a message are repeated as headers.
    fn post_with_headers(&self, line: &[u8]) -> RequestBuilder {
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        let params = &message["params"];
        let name = params["name"].as_str().or(params["uri"].as_str());
        let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let mut post = self.request(Method::POST);
        post = with_plain_header(post, "mcp-method", message["method"].as_str());
        post = with_plain_header(post, "mcp-name", name);
        if !self.has_header(VERSION) {
            post = with_plain_header(post, VERSION, version);
        }
        post
    }

    /// Passes on each message of the reply. Returns whether the response to `id` was among them.
    async fn exchange(&self, request: RequestBuilder, id: Option<&Value>) -> Result<bool> {
        let sent = self.authoriser.execute(&self.client, request.build()?).await?;
        let reply = sent.error_for_status().map_err(reqwest::Error::without_url)?;
        if let Some(session) = reply.headers().get(SESSION) {
            self.headers.lock().insert(SESSION, session.clone());
        }
        let content_type = reply.headers().get(CONTENT_TYPE);
        if content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return self.pass_on_events(reply, id).await;
        }
        let body = read_body(reply).await?;
        Ok(self.pass_on(body, id).await)
    }

    /// Stops at the response to `id`, and returns whether that came.
    async fn pass_on_events(&self, reply: Response, id: Option<&Value>) -> Result<bool> {
        let bytes_since_event = Arc::new(AtomicUsize::new(0));
        let counter = bytes_since_event.clone();
        let bounded = reply.bytes_stream().take_while(move |chunk| {
            let size = chunk.as_ref().map_or(0, |bytes| bytes.len());
            let size_before = counter.fetch_add(size, Ordering::Relaxed);
            std::future::ready(size_before <= MAX_LINE_BYTES)
        });
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(bounded));
        while let Some(event) = events.next().await {
            bytes_since_event.store(0, Ordering::Relaxed);
            let message = event?.data.unwrap_or_default().into_bytes();
            let is_the_response = self.pass_on(message, id).await;
            if is_the_response {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns whether it is the response to `id`.
    async fn pass_on(&self, mut message: Vec<u8>, id: Option<&Value>) -> bool {
        // In JSON a line end can only be spacing.
        for byte in &mut message {
            if matches!(byte, b'\n' | b'\r') {
                *byte = b' ';
            }
        }
        let response = id.and_then(|id| response_to(id, &message));
        if let Some(response) = &response {
            self.note_version(response);
        }
        self.outbox.room().await;
        self.outbox.push_line(&message);
        response.is_some()
    }

    fn note_version(&self, response: &Incoming<'_>) {
        if let Ok(agreed) = response.outcome::<Agreed>()
            && let Ok(version) = agreed.version.parse()
        {
            self.headers.lock().insert(VERSION, version);
        }
    }
}

/// A value that a header cannot hold as it is, is left out.
fn with_plain_header(request: RequestBuilder, name: &'static str, value: Option<&str>) -> RequestBuilder {
    match value {
        Some(value) if value.bytes().all(|byte| byte.is_ascii_graphic()) => request.header(name, value),
        _ => request,
    }
}

async fn read_body(mut reply: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_LINE_BYTES, "its reply is over the limit of 64 MiB");
    }
    Ok(body)
}

fn response_to<'line>(id: &Value, line: &'line [u8]) -> Option<Incoming<'line>> {
    let message = Incoming::parse(line).ok()?;
    let is_its_response = message.method.is_none() && message.id.as_ref() == Some(id);
    is_its_response.then_some(message)
}
