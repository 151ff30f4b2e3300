//! The files of the page, which are built into the binary.

use std::borrow::Cow;

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

struct File {
    name: &'static str,
    text: &'static str,
}

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(File { name: $name, text: include_str!(concat!("page/", $name)) }),*]
    };
}

const FILES: &[File] = files![
    "app.js",
    "away.js",
    "icon.svg",
    "inbox/answering.js",
    "inbox/call.js",
    "inbox/card.js",
    "inbox/choices.js",
    "inbox/detail.js",
    "inbox/drafts.js",
    "inbox/endings.js",
    "inbox/form.js",
    "inbox/inbox.css",
    "inbox/inbox.js",
    "inbox/keys.js",
    "inbox/machines.js",
    "inbox/preview.js",
    "inbox/queue.js",
    "inbox/sight.js",
    "inbox/typing.js",
    "index.html",
    "main.js",
    "preact.js",
    "screens/buckets.js",
    "screens/changes.js",
    "screens/charts.js",
    "screens/fresh.js",
    "screens/grants.js",
    "screens/history.js",
    "screens/screen.js",
    "screens/screens.css",
    "screens/sessions.js",
    "screens/stats.js",
    "state/link.js",
    "state/notice.js",
    "state/route.js",
    "state/selection.js",
    "state/store.js",
    "state/waiting.js",
    "style.css",
    "ui/button.js",
    "ui/field.js",
    "ui/lines.js",
    "ui/record.js",
    "ui/shortcuts.js",
    "ui/span-picker.js",
    "ui/steadiness.js",
    "ui/text.js",
    "ui/time.js",
    "vendor/LICENSE",
    "vendor/hooks.mjs",
    "vendor/preact.mjs",
    "wire/connection.js",
    "wire/pairing.js",
    "wire/proof.js",
    "wire/socket.js",
];

pub async fn file(uri: Uri) -> Response {
    let name = match uri.path().trim_start_matches('/') {
        "" => "index.html",
        name => name,
    };
    match FILES.iter().find(|file| file.name == name) {
        Some(file) => ([(header::CONTENT_TYPE, file.content_type())], file.body()).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

impl File {
    fn content_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            Some("js" | "mjs") => "text/javascript; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        }
    }

    /// Preact's hooks import it by its package's name. A browser resolves that only through an import map, which is an
    /// inline script, and the page's policy allows none.
    fn body(&self) -> Cow<'static, str> {
        if self.name == "vendor/hooks.mjs" {
            return self.text.replacen(r#"from"preact""#, r#"from"./preact.mjs""#, 1).into();
        }
        self.text.into()
    }
}
