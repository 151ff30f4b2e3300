//! Tells the person that a request is waiting. A notifier that fails changes nothing.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::{Stream, StreamExt};
use reqwest::RequestBuilder;
use sayso_common::one_line;
use sayso_gate::{ApprovalRuntime, Gate, Home, Request, Update, Watch};
use sayso_policy::mask_secrets;
use serde::Serialize;
use tokio::process::Command;

use super::{view, web};
use crate::settings::{Notify, Settings, WebhookFormat};

/// Requests that come within this time share a notification, and one that is answered within it gets none.
const BURST: Duration = Duration::from_millis(500);
const NOTIFIER_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 3;
const DESCRIPTION_WIDTH: usize = 120;
const PROJECT_WIDTH: usize = 40;

const NOTIFIER_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin:/run/current-system/sw/bin";
const APPLESCRIPT: &str = "\
on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run";

struct Notification {
    title: String,
    text: String,
    /// The web inbox, if there is one.
    link: Option<String>,
}

/// The flags keep Slack from formatting an agent's words, and from fetching the links in them.
#[derive(Serialize)]
struct SlackMessage {
    text: String,
    mrkdwn: bool,
    unfurl_links: bool,
    unfurl_media: bool,
}

pub async fn run(runtime: &ApprovalRuntime, home: &Home) {
    let mut updates = runtime.watch(Watch::Quietly);
    while let Some(first) = updates.next().await {
        let waiting = waiting_after_burst(first, &mut updates).await;
        if waiting.is_empty() {
            continue;
        }
        let settings = Settings::read(home).unwrap_or_default();
        let link = settings.web.public_url.or_else(|| web::address(home));
        let sending = send(settings.notify, Notification::about(&waiting, link));
        tokio::spawn(tokio::time::timeout(NOTIFIER_TIMEOUT, sending));
    }
}

/// The requests that came in a burst and have not ended by its close, the oldest first.
async fn waiting_after_burst(first: Update, updates: &mut (impl Stream<Item = Update> + Unpin)) -> Vec<Arc<Request>> {
    let close = Box::pin(tokio::time::sleep(BURST));
    let mut burst = futures_util::stream::iter([first]).chain(updates).take_until(close);
    let mut by_id = HashMap::new();
    while let Some(update) = burst.next().await {
        match update {
            Update::Requested(request) => by_id.insert(request.id.clone(), request),
            Update::Settled(outcome) => by_id.remove(&outcome.request_id),
        };
    }
    let mut waiting: Vec<Arc<Request>> = by_id.into_values().collect();
    waiting.sort_by_key(|request| request.asked_at);
    waiting
}

impl Notification {
    fn about(waiting: &[Arc<Request>], link: Option<String>) -> Self {
        let title = match waiting.len() {
            1 => "Sayso: a request is waiting".to_owned(),
            count => format!("Sayso: {count} requests are waiting"),
        };
        let lines: Vec<String> = waiting.iter().take(MOST_LISTED).map(|request| line_about(request)).collect();
        Self { title, text: lines.join("\n"), link }
    }

    fn where_to_answer(&self) -> &str {
        self.link.as_deref().unwrap_or("Run `sayso inbox` to answer.")
    }
}

fn line_about(request: &Request) -> String {
    // Masked before it is cut, so that no half of a secret is left.
    let what = one_line(&sayso_gate::masked_description(&request.ask), DESCRIPTION_WIDTH);
    let project = request.project.file_name().unwrap_or_default().to_string_lossy();
    format!("{} in {}: {what}", mask_secrets(&view::asker(request)), one_line(&project, PROJECT_WIDTH))
}

fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

async fn send(settings: Notify, notification: Notification) {
    let _ = tokio::join!(show_on_desktop(&settings, &notification), post_to_webhook(&settings, &notification));
}

async fn show_on_desktop(settings: &Notify, notification: &Notification) -> Result<()> {
    if !settings.desktop {
        return Ok(());
    }
    // The daemon has no session's environment, so it goes to where the user's bus always is.
    let bus = format!("unix:path=/run/user/{}/bus", rustix::process::getuid().as_raw());
    let mut notifier = notifier(settings, notification);
    notifier.env("DBUS_SESSION_BUS_ADDRESS", bus).env("PATH", NOTIFIER_PATH);
    notifier.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    notifier.kill_on_drop(true).status().await?;
    Ok(())
}

/// The person's own command, or else the system's.
fn notifier(settings: &Notify, notification: &Notification) -> Command {
    let Notification { title, text, .. } = notification;
    if let Some((program, arguments)) = settings.command.split_first() {
        let mut command = Command::new(program);
        command.args(arguments).args([title, text]);
        command
    } else if cfg!(target_os = "macos") {
        let mut command = Command::new("osascript");
        command.args(["-e", APPLESCRIPT, title, text]);
        command
    } else {
        // notify-send reads backslash escapes, and the desktop reads markup.
        let escaped = without_markup(text).replace('\\', "\\\\");
        let mut command = Command::new("notify-send");
        command.args(["--app-name=Sayso", "--", title, &escaped]);
        command
    }
}

async fn post_to_webhook(settings: &Notify, notification: &Notification) -> Result<()> {
    let Some(url) = &settings.webhook else { return Ok(()) };
    let guessed = if url.contains("slack") { WebhookFormat::Slack } else { WebhookFormat::Ntfy };
    let post = sayso_common::http_client().build()?.post(url);
    let post = match settings.format.unwrap_or(guessed) {
        WebhookFormat::Slack => for_slack(post, notification),
        WebhookFormat::Ntfy => for_ntfy(post, notification),
    };
    post.send().await?;
    Ok(())
}

fn for_slack(post: RequestBuilder, notification: &Notification) -> RequestBuilder {
    let Notification { title, text, .. } = notification;
    let text = format!("{title}\n{}\n{}", without_markup(text), notification.where_to_answer());
    post.json(&SlackMessage { text, mrkdwn: false, unfurl_links: false, unfurl_media: false })
}

fn for_ntfy(post: RequestBuilder, notification: &Notification) -> RequestBuilder {
    let mut post = post.header("Title", &notification.title);
    if let Some(link) = &notification.link {
        post = post.header("Click", link);
    }
    post.body(format!("{}\n{}", notification.text, notification.where_to_answer()))
}
