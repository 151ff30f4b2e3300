//! Reads the server's replies, and takes up a stream of events where it broke off.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use sayso_wire::MAX_LINE_BYTES;
use sayso_wire::rpc::{self, Incoming};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sse_stream::{Sse, SseStream};

use super::Bridge;
use super::session::Session;
use crate::doors::mcp::oauth::Browser;
use crate::doors::proxy::{messages_in, on_one_line};

const USUAL_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// A request fails after this many attempts in a row to resume its stream.
const MAX_FAILED_RESUMPTIONS: u32 = 3;
/// How long the server is left alone when it cannot be reached for listening.
const LISTEN_AGAIN_AFTER: Duration = Duration::from_secs(5);
const TOO_LONG: &str = "its reply is over the limit of 64 MiB";

/// How far a stream has been read.
#[derive(Default)]
struct Bookmark {
    last_event: Option<HeaderValue>,
    /// What the server wants before the stream is opened again.
    pause: Option<Duration>,
}

/// A JSON-RPC error in the body of an HTTP error.
#[derive(Deserialize)]
struct Complaint<'body> {
    #[serde(borrow)]
    error: &'body RawValue,
}

#[derive(Serialize)]
struct Failure<'a> {
    jsonrpc: &'static str,
    id: &'a Value,
    error: &'a RawValue,
}

impl Bookmark {
    fn note(&mut self, event: &Sse) {
        if let Some(id) = &event.id {
            self.last_event = id.parse().ok().filter(|_| !id.is_empty());
        }
        if let Some(milliseconds) = event.retry {
            self.pause = Some(Duration::from_millis(milliseconds).max(SHORTEST_PAUSE));
        }
    }

    async fn wait(&self) {
        tokio::time::sleep(self.pause.unwrap_or(USUAL_PAUSE)).await;
    }
}

impl Bridge {
    /// Gives the response to `id`, and passes on all else. Only a stream of a `session` can be resumed.
    pub(super) async fn response_in(&self, reply: Response, id: &Value, session: Option<&Session>) -> Result<Vec<u8>> {
        let status = reply.status();
        if status.is_success() && is_stream(&reply) {
            return self.follow_stream(reply, id, session).await;
        }
        let body = read_body(reply).await?;
        if !status.is_success() {
            return error_in(&body, id).with_context(|| format!("it answered with HTTP status {status}"));
        }
        self.sort(body, Some(id)).await.context("its reply holds no JSON-RPC response")
    }

    async fn follow_stream(&self, mut reply: Response, id: &Value, session: Option<&Session>) -> Result<Vec<u8>> {
        let mut bookmark = Bookmark::default();
        loop {
            if let Some(response) = self.read_events(reply, Some(id), &mut bookmark).await? {
                return Ok(response);
            }
            let session = session.filter(|_| bookmark.last_event.is_some());
            let session =
                session.context("its stream ended with no response. The request may have been carried out")?;
            let resumed = self.resume(session, &bookmark).await;
            reply = resumed.context("its stream broke off. The request may have been carried out")?;
        }
    }

    async fn resume(&self, session: &Session, bookmark: &Bookmark) -> Result<Response> {
        let mut failures = 0;
        loop {
            bookmark.wait().await;
            match self.open_stream(session, bookmark).await {
                Ok(stream) => return stream.context("the server would not resume it"),
                Err(error) if failures + 1 == MAX_FAILED_RESUMPTIONS => return Err(error),
                Err(_) => failures += 1,
            }
        }
    }

    /// Takes what the server says unasked, until it refuses the stream.
    pub(super) async fn listen(&self, session: &Session) {
        let mut bookmark = Bookmark::default();
        loop {
            match self.open_stream(session, &bookmark).await {
                Ok(Some(stream)) => {
                    if self.read_events(stream, None, &mut bookmark).await.is_err() {
                        // Resuming would bring the same bad event again.
                        bookmark.last_event = None;
                    }
                    bookmark.wait().await;
                }
                // The server may only have forgotten that event.
                Ok(None) if bookmark.last_event.is_some() => bookmark.last_event = None,
                Ok(None) => return,
                Err(_) => tokio::time::sleep(LISTEN_AGAIN_AFTER).await,
            }
        }
    }

    /// `None` if the server refuses. After an error it is worth trying again.
    async fn open_stream(&self, session: &Session, bookmark: &Bookmark) -> Result<Option<Response>> {
        let mut headers = session.headers();
        if let Some(last_event) = &bookmark.last_event {
            headers.insert("last-event-id", last_event.clone());
        }
        let reply = self.endpoint.send(Method::GET, headers, None, Browser::StaysShut).await?;
        let status = reply.status();
        // A conflict is with the broken stream, whose end the server has not noticed yet.
        let may_pass =
            status.is_server_error() || matches!(status, StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS);
        ensure!(!may_pass, "it answered with HTTP status {status}");
        Ok((status.is_success() && is_stream(&reply)).then_some(reply))
    }

    /// Stops at the response to `id`. `None` if the stream ends or breaks first.
    async fn read_events(&self, reply: Response, id: Option<&Value>, at: &mut Bookmark) -> Result<Option<Vec<u8>>> {
        let bytes_since_event = Arc::new(AtomicUsize::new(0));
        let counter = bytes_since_event.clone();
        let bounded = reply.bytes_stream().take_while(move |chunk| {
            let Ok(bytes) = chunk else { return std::future::ready(false) };
            let size_before = counter.fetch_add(bytes.len(), Ordering::Relaxed);
            std::future::ready(size_before <= MAX_LINE_BYTES)
        });
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(bounded));
        while let Some(event) = events.next().await {
            let event = event.map_err(|why| anyhow!("its stream cannot be read: {why}"))?;
            bytes_since_event.store(0, Ordering::Relaxed);
            at.note(&event);
            let is_message = event.event.as_deref().is_none_or(|kind| matches!(kind, "" | "message"));
            if is_message
                && let Some(data) = event.data
                && let Some(response) = self.sort(data.into_bytes(), id).await
            {
                return Ok(Some(response));
            }
        }
        ensure!(bytes_since_event.load(Ordering::Relaxed) <= MAX_LINE_BYTES, TOO_LONG);
        Ok(None)
    }

    /// Gives the response to `id`, if that is among the messages in `text`, and passes on the others.
    async fn sort(&self, text: Vec<u8>, id: Option<&Value>) -> Option<Vec<u8>> {
        let mut response = None;
        for line in messages_in(on_one_line(text)) {
            if id.is_some_and(|id| is_response_to(id, &line)) {
                response = Some(line);
            } else {
                self.pass_on(&line).await;
            }
        }
        response
    }
}

fn is_stream(reply: &Response) -> bool {
    let content_type = reply.headers().get(CONTENT_TYPE);
    content_type.is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(b"text/event-stream"))
}

async fn read_body(mut reply: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        if body.len() > MAX_LINE_BYTES {
            bail!(TOO_LONG);
        }
    }
    Ok(body)
}

/// The server's own error, as the response to `id`. One that refuses a request unread gives it no id.
fn error_in(body: &[u8], id: &Value) -> Option<Vec<u8>> {
    let Complaint { error } = serde_json::from_slice(body).ok()?;
    serde_json::from_str::<rpc::Error>(error.get()).ok()?;
    serde_json::to_vec(&Failure { jsonrpc: "2.0", id, error }).ok().map(on_one_line)
}

fn is_response_to(id: &Value, line: &[u8]) -> bool {
    Incoming::parse(line).is_ok_and(|message| message.method.is_none() && message.id.as_ref() == Some(id))
}
