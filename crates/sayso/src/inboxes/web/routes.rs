//! The web server, and who may reach what on it.
//!
//! A device's token is not a cookie. Cookies go to every port of a host, so any server that an agent starts on
//! loopback would be sent one.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State, WebSocketUpgrade};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;
use url::{Position, Url};

use super::pairing::Pairing;
use crate::process::{Input, Output};

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! pages {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}
const PAGES: &[(&str, &str)] = pages![
    "index.html",
    "style.css",
    "icon.svg",
    "app.js",
    "wire.js",
    "dom.js",
    "inbox.js",
    "detail.js",
    "history.js",
    "manage.js",
    "stats.js"
];

pub type Connect = Box<dyn Fn() -> BoxFuture<'static, Option<(Input, Output)>> + Send + Sync>;

pub struct Site {
    pub pairing: Pairing,
    pub connect: Connect,
    origins: Vec<Url>,
}

impl Site {
    pub fn new(
        pairing: Pairing,
        listener: &TcpListener,
        public: Option<Url>,
        connect: Connect,
    ) -> anyhow::Result<Self> {
        let port = listener.local_addr()?.port();
        let local = ["127.0.0.1", "localhost"].map(|host| Url::parse(&format!("http://{host}:{port}")));
        Ok(Self { pairing, connect, origins: local.into_iter().chain(public.map(Ok)).collect::<Result<_, _>>()? })
    }

    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        let site = Arc::new(self);
        let routes = Router::new()
            .route("/pair", post(pair))
            .route("/paired", get(paired))
            .route("/wire", get(wire))
            .fallback(get(page));
        let routes =
            routes.layer(DefaultBodyLimit::max(4096)).layer(middleware::from_fn_with_state(site.clone(), guard));
        axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), routes.with_state(site)).await
    }

    /// The token of a paired device, from `Authorization` or, since browsers cannot set that, a WebSocket protocol.
    fn token(&self, headers: &HeaderMap) -> Option<String> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let as_protocol = || {
            text(header::SEC_WEBSOCKET_PROTOCOL)?.split(',').find_map(|protocol| protocol.trim().strip_prefix("token."))
        };
        let token = text(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")).or_else(as_protocol)?;
        self.pairing.device(token).map(|_| token.to_owned())
    }
}

/// Refuses other sites, and names that were pointed at loopback to get round the browser's own checks.
async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let is_ours =
        |value: &HeaderValue, from: Position| site.origins.iter().any(|url| value == &url[from..Position::AfterPort]);
    let is_allowed = request.headers().get(header::HOST).is_some_and(|host| is_ours(host, Position::BeforeHost))
        && request.headers().get(header::ORIGIN).is_none_or(|origin| is_ours(origin, Position::BeforeScheme));
    let refusal =
        (StatusCode::FORBIDDEN, "Sayso is not served under this name. For a tunnel, start it with --public-url.");
    let mut response = if is_allowed { next.run(request).await } else { refusal.into_response() };
    response.headers_mut().extend(
        [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-store"),
        ]
        .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    response
}

async fn page(uri: Uri) -> Response {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let Some((_, text)) = PAGES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *text).into_response()
}

#[derive(Deserialize)]
struct Offer {
    code: String,
    name: String,
}

async fn pair(State(site): State<Arc<Site>>, Json(offer): Json<Offer>) -> Response {
    match site.pairing.pair(&offer.code, &offer.name) {
        Some(token) => Json(json!({ "token": token })).into_response(),
        None => {
            (StatusCode::FORBIDDEN, "That link was used already, or is too old. Run `sayso web pair`.").into_response()
        }
    }
}

/// A browser is not told why a WebSocket was refused, so the page asks here.
async fn paired(State(site): State<Arc<Site>>, headers: HeaderMap) -> StatusCode {
    if site.token(&headers).is_some() { StatusCode::NO_CONTENT } else { StatusCode::UNAUTHORIZED }
}

async fn wire(
    State(site): State<Arc<Site>>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, axum::extract::ws::rejection::WebSocketUpgradeRejection>,
) -> Response {
    match (site.token(&headers), upgrade) {
        (None, _) => (StatusCode::UNAUTHORIZED, "This device is not paired. Run `sayso web pair`.").into_response(),
        (_, Err(rejection)) => rejection.into_response(),
        (Some(token), Ok(upgrade)) => upgrade
            .protocols(["wire"])
            .max_message_size(MAX_MESSAGE_BYTES)
            .on_upgrade(async move |socket| _ = super::socket::relay(socket, &site, &token).await),
    }
}
