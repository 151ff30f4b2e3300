//! The address on this machine to which the browser brings the authorisation server's answer.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use sayso_common::one_line;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

const PATH: &str = "/callback";
const LONGEST_REASON: usize = 300;

pub(super) struct Redirect {
    listener: TcpListener,
    pub address: String,
}

/// The query that the browser came back with.
pub(super) struct Answer(String);

#[derive(Clone)]
struct Awaited {
    state: String,
    answers: mpsc::Sender<Answer>,
}

impl Redirect {
    /// With no `port`, it takes a free one.
    pub async fn listen(port: Option<u16>) -> Result<Self> {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0))).await;
        let listener = bound.context("cannot listen for the browser. Give a free port as --callback-port")?;
        let address = format!("http://{}{PATH}", listener.local_addr()?);
        Ok(Self { listener, address })
    }

    /// Any page can call this address, so whatever lacks `state` is turned away and ends nothing.
    pub async fn answer_with(self, state: String) -> Result<Answer> {
        let (answers, mut answered) = mpsc::channel(1);
        let routes = Router::new().route(PATH, get(receive)).with_state(Awaited { state, answers });
        let answer = tokio::select! {
            answer = answered.recv() => answer,
            _ = axum::serve(self.listener, routes).into_future() => None,
        };
        answer.context("the browser's answer could not be received")
    }
}

async fn receive(State(awaited): State<Awaited>, uri: Uri) -> (StatusCode, &'static str) {
    let answer = Answer(uri.query().unwrap_or_default().to_owned());
    let is_awaited = answer.field("state") == Some(awaited.state);
    if is_awaited && awaited.answers.try_send(answer).is_ok() {
        return (StatusCode::OK, "Sayso has your answer. You can close this tab.\n");
    }
    (StatusCode::BAD_REQUEST, "Sayso is not waiting for this login.\n")
}

impl Answer {
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = url::form_urlencoded::parse(self.0.as_bytes());
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// The code to trade for tokens. An error's words are repeated only if no other issuer claims them.
    pub fn code(&self, issuer: Option<&str>) -> Result<String> {
        let is_from_issuer = self.field("iss").is_none_or(|named| Some(named.as_str()) == issuer);
        ensure!(is_from_issuer, "the answer came from another issuer than the one that was asked");
        if let Some(error) = self.field("error") {
            let reason = format!("{error} {}", self.field("error_description").unwrap_or_default());
            bail!("the login was refused: {}", one_line(reason.trim_end(), LONGEST_REASON));
        }
        self.field("code").context("the authorisation server's answer has no code")
    }
}
