//! Posts a notification to Slack or ntfy.

use anyhow::{Result, anyhow, ensure};
use reqwest::header::AUTHORIZATION;
use reqwest::{RequestBuilder, StatusCode};
use sayso_gate::Home;
use serde::Serialize;
use url::Url;

use super::{Notification, without_markup};
use crate::network::Route;
use crate::settings::{Settings, WebhookFormat};

/// The flags keep Slack from formatting an agent's words, and from fetching the links in them.
#[derive(Serialize)]
struct SlackMessage {
    text: String,
    mrkdwn: bool,
    unfurl_links: bool,
    unfurl_media: bool,
}

pub(super) async fn post(url: Url, notification: &Notification, settings: &Settings, home: &Home) -> Result<()> {
    let route = Route::to(&url, &settings.network, home).await?;
    let guessed = if url.as_str().contains("slack") { WebhookFormat::Slack } else { WebhookFormat::Ntfy };
    let mut post = route.client.post(url);
    if let Some(token) = &settings.notify.webhook_token {
        post = post.header(AUTHORIZATION, token.header());
    }
    let post = match settings.notify.format.unwrap_or(guessed) {
        WebhookFormat::Slack => for_slack(post, notification),
        WebhookFormat::Ntfy => for_ntfy(post, notification),
    };
    let status = post.send().await.map_err(|error| anyhow!(route.explain(error)))?.status();
    let is_shut_out = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    ensure!(!is_shut_out, "it answered {status}. Check `notify.webhook_token`, and that it may write there");
    ensure!(status.is_success(), "it answered {status}. Check `notify.webhook` and `notify.format`");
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
