//! The session of revisions up to 2025-11-25. A client on stdio knows nothing of it, so one that ends is renewed here.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderValue};
use sayso_wire::rpc::{self, Incoming};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Bridge, Outgoing, VERSION_HEADER};
use crate::doors::mcp::oauth::Browser;

const SESSION_HEADER: &str = "mcp-session-id";

#[derive(Clone, Default)]
pub(super) struct Session {
    /// A server that keeps no state gives none.
    pub id: Option<HeaderValue>,
    version: Option<HeaderValue>,
    /// The client's `initialize`.
    opening: Option<Arc<Outgoing>>,
    /// The handshake is over.
    is_ready: bool,
}

/// The result of `initialize`.
#[derive(Deserialize)]
struct Agreed {
    #[serde(rename = "protocolVersion")]
    version: String,
    #[serde(default)]
    capabilities: Value,
}

/// What an `initialize` led to.
struct Opened {
    session: Session,
    response: Vec<u8>,
}

impl Session {
    pub fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(id) = &self.id {
            headers.insert(SESSION_HEADER, id.clone());
        }
        if let Some(version) = &self.version {
            headers.insert(VERSION_HEADER, version.clone());
        }
        headers
    }
}

impl Bridge {
    pub(super) fn session(&self) -> Session {
        self.session.borrow().clone()
    }

    /// The session for a response of the client's. A server may ask something before it answers `initialize`.
    pub(super) fn newest_session(&self) -> Session {
        self.unfinished_session.lock().clone().unwrap_or_else(|| self.session())
    }

    /// Sends the client's `initialize`, and gives the response. If the server agrees, any earlier session is left.
    pub(super) async fn begin_session(&self, opening: Arc<Outgoing>) -> Result<Vec<u8>> {
        let _alone = self.one_handshake_at_a_time.lock().await;
        let Opened { session, response } = self.open(opening).await?;
        if session.version.is_some() {
            self.session.send_replace(session);
        }
        Ok(response)
    }

    pub(super) fn finish_handshake(&self) {
        self.session.send_modify(|session| session.is_ready = true);
    }

    async fn open(&self, opening: Arc<Outgoing>) -> Result<Opened> {
        let opened = self.endpoint.in_time(self.initialize(opening)).await;
        *self.unfinished_session.lock() = None;
        opened
    }

    async fn initialize(&self, opening: Arc<Outgoing>) -> Result<Opened> {
        let id = opening.request_id.clone().unwrap_or_default();
        let reply = self.post(&opening, &Session::default()).await?;
        let session_id = reply.headers().get(SESSION_HEADER).cloned();
        let mut session = Session { id: session_id, opening: Some(opening), ..Session::default() };
        *self.unfinished_session.lock() = Some(session.clone());
        let response = self.response_in(reply, &id, Some(&session)).await?;
        session.version = agreed_in(&response).ok().and_then(|agreed| agreed.version.parse().ok());
        Ok(Opened { session, response })
    }

    /// Gives a session in place of one that the server has ended. Requests that find that out together share it.
    pub(super) async fn renew(&self, ended: &Session) -> Result<Session> {
        let _alone = self.one_handshake_at_a_time.lock().await;
        let current = self.session();
        if current.id != ended.id {
            return Ok(current);
        }
        let opening = current.opening.context("the client never began one")?;
        let Opened { mut session, response } = self.open(opening).await?;
        let agreed = agreed_in(&response)?;
        ensure!(session.version == ended.version, "it now speaks another revision of MCP. Connect to it again");
        let initialized = serde_json::to_vec(&rpc::notification("notifications/initialized", Map::new()))?;
        self.endpoint.in_time(self.post(&Outgoing::read(initialized)?, &session)).await?;
        session.is_ready = true;
        self.session.send_replace(session.clone());
        // The server may be a new version of itself, and grants are bound to what it says of its tools.
        if agreed.capabilities.get("tools").is_some() {
            self.outbox.push(&rpc::notification("notifications/tools/list_changed", Map::new()));
        }
        Ok(session)
    }

    /// Listens to whichever session is the current one. It never ends.
    pub(super) async fn listen_to_sessions(&self) {
        let mut sessions = self.session.subscribe();
        loop {
            let session = sessions.borrow_and_update().clone();
            let listening = async {
                if session.is_ready {
                    self.listen(&session).await;
                }
                std::future::pending().await
            };
            tokio::select! {
                () = listening => {}
                _ = sessions.changed() => {}
            }
        }
    }

    pub(super) async fn end_session(&self) {
        let session = self.session();
        if session.id.is_some() {
            // A server need not allow it.
            let _ = self.endpoint.send(Method::DELETE, session.headers(), None, Browser::StaysShut).await;
        }
    }
}

fn agreed_in(response: &[u8]) -> Result<Agreed, rpc::Error> {
    Incoming::parse(response)?.outcome()
}
