//! Posts a notification to Slack or ntfy.

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::RequestBuilder;
use sayso_gate::Home;
use serde::Serialize;

use super::{Notification, without_markup};
use crate::network::{Route, web_url};
use crate::settings::{Settings, WebhookFormat};

/// The flags keep Slack from formatting an agent's words, and from fetching the links in them.
#[derive(Serialize)]
struct SlackMessage {
    text: String,
    mrkdwn: bool,
    unfurl_links: bool,
    unfurl_media: bool,
}

pub(super) async fn post(address: &str, notification: &Notification, settings: &Settings, home: &Home) -> Result<()> {
    let url = web_url(address).context("`notify.webhook`")?;
    let route = Route::to(&url, &settings.network, home).await?;
    let guessed = if address.contains("slack") { WebhookFormat::Slack } else { WebhookFormat::Ntfy };
    let post = route.client.post(url);
    let post = match settings.notify.format.unwrap_or(guessed) {
        WebhookFormat::Slack => for_slack(post, notification),
        WebhookFormat::Ntfy => for_ntfy(post, notification),
    };
    let status = post.send().await.map_err(|error| anyhow!(route.explain(error)))?.status();
    ensure!(status.is_success(), "it answered {status}");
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
