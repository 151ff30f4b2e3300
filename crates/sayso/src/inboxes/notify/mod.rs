//! Tells the person that a request is waiting. A notifier that fails changes no decision.

mod desktop;
mod gist;
mod told;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::{Stream, StreamExt};
use sayso_common::one_line;
use sayso_gate::{Gate, Home, Request, Update, Watch};
use sayso_policy::mask_secrets;

use self::told::Told;
use super::view::{self, far};
use super::web;
use crate::health::{self, Part};
use crate::output::call_line;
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

/// How much a notification says of each request.
struct Wording {
    call: fn(&Request) -> String,
    machine: fn(&Request) -> Option<String>,
}

const DESKTOP: Wording = Wording { call: for_desktop, machine: far::machine };
const WEBHOOK_TEXT: Wording = Wording { call: for_webhook, machine: far::machine };
const WEBHOOK_GIST: Wording = Wording { call: gist::of, machine: gist::machine };

pub async fn run(gate: &Arc<dyn Gate>, home: &Home) {
    let mut updates = gate.watch(Watch::Quietly);
    let told = Told::default();
    while let Some(first) = updates.next().await {
        let mut waiting = waiting_after_burst(first, &mut updates, &told).await;
        for request in waiting.extract_if(.., |request| told.has(request)) {
            // Its gate may have restarted, or missed this.
            gate.person_was_told(&request.id);
        }
        if waiting.is_empty() {
            continue;
        }
        tokio::spawn(send(waiting, told.clone(), gate.clone(), home.clone()));
    }
}

/// The requests that came in a burst and have not ended by its close, the oldest first.
async fn waiting_after_burst(
    first: Update,
    updates: &mut (impl Stream<Item = Update> + Unpin),
    told: &Told,
) -> Vec<Arc<Request>> {
    let close = Box::pin(tokio::time::sleep(BURST));
    let mut burst = futures_util::stream::iter([first]).chain(updates).take_until(close);
    let mut by_id = HashMap::new();
    while let Some(update) = burst.next().await {
        match update {
            Update::Requested(request) => by_id.insert(request.id.clone(), request),
            Update::Settled(outcome) => {
                told.take_outcome(&outcome);
                by_id.remove(&outcome.request_id)
            }
        };
    }
    let mut waiting: Vec<Arc<Request>> = by_id.into_values().collect();
    waiting.sort_by_key(|request| request.asked_at);
    waiting
}

impl Notification {
    fn about(waiting: &[Arc<Request>], wording: &Wording, settings: &Settings, home: &Home) -> Self {
        let has_far = waiting.iter().any(|request| request.machine.is_some());
        let mut lines = Vec::new();
        for request in waiting.iter().take(MOST_LISTED) {
            let line = (wording.call)(request);
            if has_far {
                // Each line then starts with our own words, so none can pass for another machine's.
                let machine = (wording.machine)(request).unwrap_or_else(|| far::HERE.to_owned());
                lines.push(format!("[{machine}] {line}"));
            } else {
                lines.push(line);
            }
            let is_said = lines.iter().any(|line| line == LAPSED);
            if !is_said && has_trust_lapsed(request, home) {
                lines.push(LAPSED.to_owned());
            }
        }
        let link = settings.web.public_url.clone().or_else(|| web::address(home));
        Self { title: title(waiting), text: lines.join("\n"), link }
    }

    fn where_to_answer(&self) -> &str {
        self.link.as_deref().unwrap_or("Run `sayso inbox` to answer.")
    }
}

/// It has no text of any request, so that none can imitate where it waits.
fn title(waiting: &[Arc<Request>]) -> String {
    let what = match waiting.len() {
        1 => "a request is waiting".to_owned(),
        count => format!("{count} requests are waiting"),
    };
    let machine = match waiting.first() {
        Some(first) if far::share_a_machine(waiting) => gist::machine(first),
        _ => Some("on several machines".to_owned()),
    };
    match machine {
        Some(machine) => format!("Sayso: {what} {machine}"),
        None => format!("Sayso: {what}"),
    }
}

/// A far request's folders mean nothing here.
fn has_trust_lapsed(request: &Request, home: &Home) -> bool {
    let start = request.session.start.as_ref().unwrap_or(&request.session.cwd);
    request.machine.is_none() && Project::around(start, home).has_lapsed(home)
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
    let what = call_line(&sayso_gate::masked_description(&request.ask), DESCRIPTION_WIDTH);
    let project = request.project.file_name().unwrap_or_default().to_string_lossy();
    format!("{} in {}: {what}", mask_secrets(asker), one_line(&project, NAME_WIDTH))
}

fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

async fn send(waiting: Vec<Arc<Request>>, told: Told, gate: Arc<dyn Gate>, home: Home) {
    let settings = Settings::read(&home).unwrap_or_default();
    let (is_shown, is_posted) =
        tokio::join!(show_on_desktop(&waiting, &settings, &home), post_to_webhook(&waiting, &settings, &home));
    if is_shown || is_posted {
        for request in &waiting {
            told.add(request);
            gate.person_was_told(&request.id);
        }
    }
}

/// Gives whether it went out.
async fn show_on_desktop(waiting: &[Arc<Request>], settings: &Settings, home: &Home) -> bool {
    if !settings.notify.desktop {
        return false;
    }
    let notification = Notification::about(waiting, &DESKTOP, settings, home);
    report(Part::Notifier, desktop::show(&settings.notify, &notification).await)
}

/// Gives whether it went out.
async fn post_to_webhook(waiting: &[Arc<Request>], settings: &Settings, home: &Home) -> bool {
    let Some(url) = settings.notify.webhook_url() else { return false };
    // It leaves the machine, and masking can never be complete.
    let wording = if settings.notify.webhook_text { &WEBHOOK_TEXT } else { &WEBHOOK_GIST };
    let notification = Notification::about(waiting, wording, settings, home);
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

#[cfg(test)]
mod tests {
    use sayso_common::is_hidden;

    use super::*;
    use crate::inboxes::view::tests::samples::{arbitrary, linked, local};

    #[test]
    fn a_title_says_where_its_requests_wait() {
        let here = Arc::new(local("a", "make"));
        let there = Arc::new(linked("b", "box", "make"));
        assert_eq!(title(&[there.clone(), there.clone()]), "Sayso: 2 requests are waiting on box");
        assert_eq!(title(&[there, here]), "Sayso: 2 requests are waiting on several machines");
    }

    #[test]
    fn any_request_takes_one_plain_line() {
        for seed in 0..200 {
            let request = arbitrary(seed);
            for wording in [DESKTOP, WEBHOOK_TEXT, WEBHOOK_GIST] {
                let line = (wording.machine)(&request).unwrap() + &(wording.call)(&request);
                assert!(!line.contains(is_hidden) && !line.contains('\n'), "seed {seed}: {line:?}");
            }
        }
    }
}
