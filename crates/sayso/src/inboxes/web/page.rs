//! The files of the page, which are built into the binary.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SVG: &str = "image/svg+xml";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

pub async fn file(uri: Uri) -> Response {
    match uri.path().trim_start_matches('/') {
        "" | "index.html" => respond(HTML, include_str!("page/index.html")),
        "style.css" => respond(CSS, include_str!("page/style.css")),
        "icon.svg" => respond(SVG, include_str!("page/icon.svg")),
        "app.js" => respond(JAVASCRIPT, include_str!("page/app.js")),
        "changes.js" => respond(JAVASCRIPT, include_str!("page/changes.js")),
        "controls.js" => respond(JAVASCRIPT, include_str!("page/controls.js")),
        "detail.js" => respond(JAVASCRIPT, include_str!("page/detail.js")),
        "dom.js" => respond(JAVASCRIPT, include_str!("page/dom.js")),
        "history.js" => respond(JAVASCRIPT, include_str!("page/history.js")),
        "inbox.js" => respond(JAVASCRIPT, include_str!("page/inbox.js")),
        "lines.js" => respond(JAVASCRIPT, include_str!("page/lines.js")),
        "manage.js" => respond(JAVASCRIPT, include_str!("page/manage.js")),
        "settling.js" => respond(JAVASCRIPT, include_str!("page/settling.js")),
        "stats.js" => respond(JAVASCRIPT, include_str!("page/stats.js")),
        "wire.js" => respond(JAVASCRIPT, include_str!("page/wire.js")),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn respond(content_type: &'static str, text: &'static str) -> Response {
    ([(header::CONTENT_TYPE, content_type)], text).into_response()
}
