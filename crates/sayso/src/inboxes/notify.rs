//! Tells the person that a request is waiting. A notifier that fails changes nothing.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use crate::inboxes::view::asker;
use futures_util::StreamExt;
use sayso_common::one_line;
use sayso_gate::{ApprovalRuntime, Gate, Home, Request, Update, Watch};
use sayso_policy::mask_secrets;
use serde_json::json;

use crate::settings::{Notify, Settings, WebhookFormat};

/// Requests that come within this time share a notification, and one that is answered within it gets none.
const BURST: Duration = Duration::from_millis(500);
const NOTIFIER_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 3;

pub async fn run(runtime: &ApprovalRuntime, home: &Home) {
    let mut updates = runtime.watch(Watch::Quietly);
    while let Some(first) = updates.next().await {
        let mut waiting = HashMap::new();
        let mut burst =
            futures_util::stream::iter([first]).chain(&mut updates).take_until(Box::pin(tokio::time::sleep(BURST)));
        while let Some(update) = burst.next().await {
            match update {
                Update::Requested(request) => waiting.insert(request.id.clone(), request),
                Update::Settled(outcome) => waiting.remove(&outcome.request_id),
            };
        }
        if !waiting.is_empty() {
            let settings = Settings::read(home).unwrap_or_default();
            let link = settings.web.public_url.or_else(|| crate::inboxes::web::address(home));
            let (title, text) = words(waiting.into_values().collect());
            let sending = async move {
                tokio::join!(desktop(&settings.notify, &title, &text), webhook(&settings.notify, &title, &text, link))
            };
            tokio::spawn(tokio::time::timeout(NOTIFIER_TIMEOUT, sending));
        }
    }
}

fn words(mut waiting: Vec<Arc<Request>>) -> (String, String) {
    waiting.sort_by_key(|request| request.asked_at);
    let title = match waiting.len() {
        1 => "Sayso: a request is waiting".to_owned(),
        count => format!("Sayso: {count} requests are waiting"),
    };
    // Masked before it is cut, so that no half of a secret is left.
    let line = |request: &Arc<Request>| {
        let what = one_line(&sayso_gate::masked_description(&request.ask), 120);
        let project = request.project.file_name().unwrap_or_default().to_string_lossy();
        format!("{} in {}: {what}", mask_secrets(&asker(request)), one_line(&project, 40))
    };
    (title, waiting.iter().take(MOST_LISTED).map(line).collect::<Vec<_>>().join("\n"))
}

fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

async fn desktop(notify: &Notify, title: &str, text: &str) -> Option<()> {
    let script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
    let (command, text): (Vec<&str>, _) = match notify.command.is_empty() {
        _ if !notify.desktop => return None,
        false => (notify.command.iter().map(String::as_str).collect(), text.to_owned()),
        true if cfg!(target_os = "macos") => (vec!["osascript", "-e", script], text.to_owned()),
        // notify-send reads backslash escapes, and the desktop reads markup.
        true => (vec!["notify-send", "--app-name=Sayso", "--"], without_markup(text).replace('\\', "\\\\")),
    };
    // The daemon has no session's environment, so it goes to where the user's bus always is.
    let bus = format!("unix:path=/run/user/{}/bus", rustix::process::getuid().as_raw());
    let mut notifier = tokio::process::Command::new(command.first()?);
    notifier.args(&command[1..]).args([title, &text]).env("DBUS_SESSION_BUS_ADDRESS", bus);
    notifier.env("PATH", "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin:/run/current-system/sw/bin");
    notifier
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .status()
        .await
        .ok()
        .map(drop)
}

async fn webhook(notify: &Notify, title: &str, text: &str, link: Option<String>) -> Option<()> {
    let url = notify.webhook.as_ref()?;
    let post = sayso_common::http_client().build().ok()?.post(url);
    let where_to = link.as_deref().unwrap_or("Run `sayso inbox` to answer.");
    let guessed = if url.contains("slack") { WebhookFormat::Slack } else { WebhookFormat::Ntfy };
    let post = match notify.format.unwrap_or(guessed) {
        WebhookFormat::Slack => {
            post.json(&json!({ "text": format!("{title}\n{}\n{where_to}", without_markup(text)), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false }))
        }
        WebhookFormat::Ntfy => link.iter().fold(post.header("Title", title), |post, link| post.header("Click", link)).body(format!("{text}\n{where_to}")),
    };
    post.send().await.ok().map(drop)
}
