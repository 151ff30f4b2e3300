//! The web server, and who may reach what on it.
//!
//! A device's token is not a cookie. Cookies go to every port of a host, so any server that an agent starts on
//! loopback would be sent one.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{ConnectInfo, DefaultBodyLimit, Request, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use url::{Position, Url};

use super::pairing::{Failure, Pairing};
use super::sender::Sender;
use super::{page, socket};
use crate::process::{Input, Output};

const MAX_BODY_BYTES: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 1024 * 1024;
const MOST_FAILURES: usize = 10;
const FAILURES_COUNT_FOR: Duration = Duration::from_secs(60);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const WRONG_NAME: &str = "Sayso is not served under this name. For a tunnel, start it with --public-url.";
const NOT_PAIRED: &str = "This device is not paired. Run `sayso web pair`.";

/// Makes a connection to the gate.
pub type Connect = Box<dyn Fn() -> BoxFuture<'static, Option<(Input, Output)>> + Send + Sync>;

pub struct Site {
    pub pairing: Pairing,
    pub connect: Connect,
    listens_at: SocketAddr,
    /// The addresses that the site may be reached under.
    origins: Vec<Url>,
    /// When the latest pairings failed.
    failures: Mutex<Vec<Instant>>,
}

impl Site {
    pub fn new(
        pairing: Pairing,
        listener: &TcpListener,
        public: Option<Url>,
        connect: Connect,
    ) -> anyhow::Result<Self> {
        let listens_at = listener.local_addr()?;
        let port = listens_at.port();
        let mut origins = Vec::new();
        for host in ["127.0.0.1", "localhost"] {
            origins.push(Url::parse(&format!("http://{host}:{port}"))?);
        }
        origins.extend(public);
        Ok(Self { pairing, connect, listens_at, origins, failures: Mutex::default() })
    }

    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        let site = Arc::new(self);
        let routes = Router::new()
            .route("/pair", post(pair))
            .route("/proof", post(prove))
            .route("/wire", get(wire))
            .fallback(get(page::file))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn_with_state(site.clone(), guard))
            .with_state(site);
        let listener = listener.tap_io(|stream| {
            let _ = stream.set_nodelay(true);
        });
        axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).await
    }

    /// Gives what to tell of it. A good code is never held up: nobody can guess one, and anybody who can reach the
    /// site could then keep its owner out.
    fn count_failure(&self, failure: Failure) -> Failure {
        let mut failures = self.failures.lock();
        failures.retain(|at| at.elapsed() < FAILURES_COUNT_FOR);
        if failures.len() >= MOST_FAILURES {
            return Failure::TooManyTries;
        }
        failures.push(Instant::now());
        failure
    }

    /// The owner's own tunnel carries anybody's requests.
    fn sender(&self, peer: SocketAddr, headers: &HeaderMap) -> Sender {
        let is_to_loopback = headers.get(header::HOST).is_some_and(|host| *host == self.listens_at.to_string());
        let is_forwarded = headers.contains_key(header::FORWARDED) || headers.contains_key("x-forwarded-for");
        if is_to_loopback && !is_forwarded { Sender::of_connection(peer, self.listens_at) } else { Sender::Other }
    }

    fn is_our_host(&self, host: &HeaderValue) -> bool {
        self.origins.iter().any(|url| host == &url[Position::BeforeHost..Position::AfterPort])
    }

    fn is_our_origin(&self, origin: &HeaderValue) -> bool {
        self.origins.iter().any(|url| origin == &url[..Position::AfterPort])
    }

    /// The token of a paired device, from `Authorization` or, since browsers cannot set that, a WebSocket protocol.
    fn token<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let offered = bearer_token(headers).or_else(|| protocol_token(headers));
        offered.filter(|token| self.pairing.is_paired(token))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    authorization.strip_prefix("Bearer ")
}

fn protocol_token(headers: &HeaderMap) -> Option<&str> {
    let protocols = headers.get(header::SEC_WEBSOCKET_PROTOCOL)?.to_str().ok()?;
    protocols.split(',').find_map(|protocol| protocol.trim().strip_prefix("token."))
}

/// Refuses other sites, and names that were pointed at loopback to get round the browser's own checks.
async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let is_to_us = headers.get(header::HOST).is_some_and(|host| site.is_our_host(host));
    let is_from_us = headers.get(header::ORIGIN).is_none_or(|origin| site.is_our_origin(origin));
    if !is_to_us || !is_from_us {
        return with_safety_headers((StatusCode::FORBIDDEN, WRONG_NAME).into_response());
    }
    with_safety_headers(next.run(request).await)
}

fn with_safety_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// What a device sends to be paired.
///
/// A page that has a token must send that too, as `Authorization: Bearer TOKEN`. It is then given the same one back,
/// so that one browser is one entry of `sayso web devices`.
#[derive(Deserialize)]
struct Offer {
    code: String,
    name: String,
}

#[derive(Serialize)]
struct Accepted {
    token: String,
}

/// The body of a pairing that failed, such as `{"reason": "expired", "message": "That link is…"}`. The page shows the
/// message. A token that it had before is as good as it was.
#[derive(Serialize)]
struct Declined {
    reason: Failure,
    message: &'static str,
}

async fn pair(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(offer): Json<Offer>,
) -> Response {
    let sender = site.sender(peer, &headers);
    let reason = match site.pairing.pair(&offer.code, &offer.name, bearer_token(&headers), sender) {
        Ok(token) => return Json(Accepted { token }).into_response(),
        Err(failure) => site.count_failure(failure),
    };
    let status = match reason {
        Failure::Used | Failure::Expired | Failure::Unknown | Failure::OtherUser => StatusCode::FORBIDDEN,
        Failure::TooManyTries => StatusCode::TOO_MANY_REQUESTS,
        Failure::NotStored => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, Json(Declined { reason, message: reason.words() })).into_response()
}

/// What a page asks before it sends its token, since any program may have taken the port.
#[derive(Deserialize)]
struct Challenge {
    device: String,
    nonce: String,
}

/// There is one proof for each of our origins, so a program at another address gains nothing by passing a challenge on.
async fn prove(State(site): State<Arc<Site>>, Json(Challenge { device, nonce }): Json<Challenge>) -> Response {
    let texts: Vec<String> =
        site.origins.iter().map(|url| format!("{nonce} {}", &url[..Position::AfterPort])).collect();
    match site.pairing.proofs(&device, &texts) {
        Ok(Some(proofs)) => Json(proofs).into_response(),
        Ok(None) => (StatusCode::UNAUTHORIZED, NOT_PAIRED).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn wire(
    State(site): State<Arc<Site>>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let Some(token) = site.token(&headers).map(str::to_owned) else {
        return (StatusCode::UNAUTHORIZED, NOT_PAIRED).into_response();
    };
    match upgrade {
        Ok(upgrade) => upgrade
            .protocols(["wire"])
            .max_message_size(MAX_MESSAGE_BYTES)
            .on_upgrade(async move |browser| socket::relay(browser, &site, &token).await),
        Err(rejection) => rejection.into_response(),
    }
}
