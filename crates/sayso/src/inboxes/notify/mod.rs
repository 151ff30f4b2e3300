//! Tells the person that a request is waiting. A notifier that fails changes no decision.

mod desktop;
mod gist;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::{Stream, StreamExt};
use sayso_common::one_line;
use sayso_gate::{Gate, Home, Request, Update, Watch};
use sayso_policy::mask_secrets;

use super::{view, web};
use crate::health::{self, Part};
use crate::project_files::Project;
use crate::settings::Settings;

/// Requests that come within this time share a notification, and one that is answered within it gets none.
const BURST: Duration = Duration::from_millis(500);
const MOST_LISTED: usize = 3;
const DESCRIPTION_WIDTH: usize = 120;
const NAME_WIDTH: usize = 40;
const LAPSED: &str = "Your trust in the project's rules has lapsed. Run `sayso doctor` there.";

struct Notification {
    title: String,
    text: String,
    /// The web inbox, if there is one.
    link: Option<String>,
}

pub async fn run(gate: &Arc<dyn Gate>, home: &Home) {
    let mut updates = gate.watch(Watch::Quietly);
    while let Some(first) = updates.next().await {
        let waiting = waiting_after_burst(first, &mut updates).await;
        if waiting.is_empty() {
            continue;
        }
        tokio::spawn(send(waiting, gate.clone(), home.clone()));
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
    fn about(waiting: &[Arc<Request>], line: fn(&Request) -> String, settings: &Settings, home: &Home) -> Self {
        let title = match waiting.len() {
            1 => "Sayso: a request is waiting".to_owned(),
            count => format!("Sayso: {count} requests are waiting"),
        };
        let mut lines = Vec::new();
        for request in waiting.iter().take(MOST_LISTED) {
            lines.push(line(request));
            let start = request.session.start.as_ref().unwrap_or(&request.session.cwd);
            let is_said = lines.iter().any(|line| line == LAPSED);
            if !is_said && Project::around(start, home).has_lapsed(home) {
                lines.push(LAPSED.to_owned());
            }
        }
        let link = settings.web.public_url.clone().or_else(|| web::address(home));
        Self { title, text: lines.join("\n"), link }
    }

    fn where_to_answer(&self) -> &str {
        self.link.as_deref().unwrap_or("Run `sayso inbox` to answer.")
    }
}

fn for_desktop(request: &Request) -> String {
    masked_text(&view::asker(request), request)
}

/// It names only the agent: a subagent's task is the model's own words about the work.
fn for_webhook(request: &Request) -> String {
    masked_text(&one_line(&request.session.key.agent, NAME_WIDTH), request)
}

fn masked_text(asker: &str, request: &Request) -> String {
    // Masked before it is cut, so that no half of a secret is left.
    let what = one_line(&sayso_gate::masked_description(&request.ask), DESCRIPTION_WIDTH);
    let project = request.project.file_name().unwrap_or_default().to_string_lossy();
    format!("{} in {}: {what}", mask_secrets(asker), one_line(&project, NAME_WIDTH))
}

fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

async fn send(waiting: Vec<Arc<Request>>, gate: Arc<dyn Gate>, home: Home) {
    let settings = Settings::read(&home).unwrap_or_default();
    let (is_shown, is_posted) =
        tokio::join!(show_on_desktop(&waiting, &settings, &home), post_to_webhook(&waiting, &settings, &home));
    if is_shown || is_posted {
        for request in &waiting {
            gate.person_was_told(&request.id);
        }
    }
}

/// Gives whether it went out.
async fn show_on_desktop(waiting: &[Arc<Request>], settings: &Settings, home: &Home) -> bool {
    if !settings.notify.desktop {
        return false;
    }
    let notification = Notification::about(waiting, for_desktop, settings, home);
    report(Part::Notifier, desktop::show(&settings.notify, &notification).await)
}

/// Gives whether it went out.
async fn post_to_webhook(waiting: &[Arc<Request>], settings: &Settings, home: &Home) -> bool {
    let Some(url) = settings.notify.webhook_url() else { return false };
    // It leaves the machine, and masking can never be complete.
    let line = if settings.notify.webhook_text { for_webhook } else { gist::of };
    let notification = Notification::about(waiting, line, settings, home);
    let posted = match url {
        Ok(url) => webhook::post(url, &notification, settings, home).await,
        Err(why) => Err(why),
    };
    report(Part::Webhook, posted)
}

/// Gives whether it was sent.
fn report(part: Part, sent: Result<()>) -> bool {
    match &sent {
        Ok(()) => health::works(part),
        Err(why) => health::failed(part, &format!("{why:#}")),
    }
    sent.is_ok()
}
