//! Makes an MCP server on streamable HTTP look like one that speaks in lines.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder};
use sayso_wire::rpc::{self, Incoming};
use sayso_wire::{Line, Lines, MAX_LINE_BYTES, Outbox};
use serde_json::Value;
use tokio::task::JoinSet;

use crate::doors::proxy::Server;

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";

struct Bridge {
    client: reqwest::Client,
    url: url::Url,
    /// The person's own, and those that the handshake adds.
    headers: Mutex<HeaderMap>,
    outbox: Outbox,
}

pub(super) fn connect(url: url::Url, headers: &[String]) -> Result<Server> {
    let header = |text: &String| {
        let (name, value) = text.split_once(':')?;
        Some((HeaderName::try_from(name.trim()).ok()?, value.trim().parse().ok()?))
    };
    let headers =
        headers.iter().map(header).collect::<Option<HeaderMap>>().context("write each header as 'Name: value'")?;
    let bridge = Arc::new(Bridge {
        client: sayso_common::http_client().build()?,
        url,
        headers: headers.into(),
        outbox: Outbox::default(),
    });
    let ((output, their_input), (input, their_output)) = (tokio::io::duplex(64 << 10), tokio::io::duplex(64 << 10));
    tokio::spawn(async move {
        tokio::join!(bridge.post_all(Lines::new(their_input)), bridge.outbox.write_to(their_output))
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

    async fn post_all(self: &Arc<Self>, mut lines: Lines<tokio::io::DuplexStream>) {
        let (mut calls, mut listening) = (JoinSet::new(), JoinSet::new());
        while let Some(Line::Whole(line)) = lines.next().await {
            let Ok(Incoming { id, method, .. }) = Incoming::parse(&line) else { continue };
            let (bridge, method) = (self.clone(), method.map(|method| method.into_owned()));
            // The handshake must be over before anything else is sent. Other calls run side by side.
            if id.is_some() && method.as_ref().is_some_and(|method| method != "initialize") {
                calls.spawn(async move { bridge.post(line, id).await });
            } else {
                self.post(line, id.filter(|_| method.is_some())).await;
                if method.as_deref() == Some("notifications/initialized") {
                    listening.spawn(async move { bridge.listen().await });
                }
            }
            while calls.try_join_next().is_some() {}
        }
        calls.join_all().await;
        if self.headers.lock().contains_key(SESSION) {
            let _ = self.request(Method::DELETE).send().await;
        }
        self.outbox.close();
    }

    /// Takes what the server says unasked. One that has nothing to say refuses the stream.
    async fn listen(&self) {
        while self.exchange(self.request(Method::GET), None).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }

    /// `id` is that of a request, which gets an error if no response comes.
    async fn post(&self, line: Vec<u8>, id: Option<Value>) {
        let message: Value = serde_json::from_slice(&line).unwrap_or_default();
        let params = &message["params"];
        // From version 2026-07-28 these are repeated as headers.
        let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"]
            .as_str()
            .filter(|_| !self.headers.lock().contains_key(VERSION));
        let repeated = [
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", params["name"].as_str().or(params["uri"].as_str())),
            (VERSION, version),
        ];
        let plain = repeated.into_iter().filter_map(|(name, value)| {
            Some((name, value.filter(|value| value.bytes().all(|byte| byte.is_ascii_graphic()))?))
        });
        let post = plain.fold(self.request(Method::POST), |post, (name, value)| post.header(name, value));
        let why = match self.exchange(post.header(CONTENT_TYPE, "application/json").body(line), id.as_ref()).await {
            Ok(true) => return,
            Ok(false) => "it sent no response".to_owned(),
            Err(error) => format!("{error:#}"),
        };
        id.inspect(|id| {
            self.outbox
                .push(&rpc::failure(id, rpc::Error::new(rpc::Error::INTERNAL, format!("The MCP server failed: {why}"))))
        });
    }

    /// Passes on each message of the reply. Returns whether the response to `id` was among them.
    async fn exchange(&self, request: RequestBuilder, id: Option<&Value>) -> Result<bool> {
        let mut response =
            request.send().await.and_then(reqwest::Response::error_for_status).map_err(reqwest::Error::without_url)?;
        if let Some(session) = response.headers().get(SESSION) {
            self.headers.lock().insert(SESSION, session.clone());
        }
        if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                body.extend(chunk);
                ensure!(body.len() <= MAX_LINE_BYTES, "its reply is over the limit of 64 MiB");
            }
            return Ok(self.pass_on(body, id).await);
        }
        let since_event = Arc::new(AtomicUsize::new(0));
        let counter = since_event.clone();
        let bounded = response.bytes_stream().take_while(move |chunk| {
            std::future::ready(
                counter.fetch_add(chunk.as_ref().map_or(0, |chunk| chunk.len()), Ordering::Relaxed) <= MAX_LINE_BYTES,
            )
        });
        let mut events = std::pin::pin!(sse_stream::SseStream::from_bytes_stream(bounded));
        while let Some(event) = events.next().await {
            since_event.store(0, Ordering::Relaxed);
            if self.pass_on(event?.data.unwrap_or_default().into_bytes(), id).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn pass_on(&self, mut message: Vec<u8>, id: Option<&Value>) -> bool {
        #[derive(serde::Deserialize)]
        struct Agreed {
            #[serde(rename = "protocolVersion")]
            version: String,
        }
        // In JSON a line end can only be spacing.
        message.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        let response = Incoming::parse(&message)
            .ok()
            .filter(|parsed| parsed.method.is_none() && id.is_some() && parsed.id.as_ref() == id);
        if let Some(version) =
            response.as_ref().and_then(|response| response.outcome::<Agreed>().ok()?.version.parse().ok())
        {
            self.headers.lock().insert(VERSION, version);
        }
        self.outbox.room().await;
        self.outbox.push_line(&message);
        response.is_some()
    }
}
