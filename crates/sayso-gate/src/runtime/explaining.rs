//! Gives a request that is about to wait its context. Whatever may take a while is done on other threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sayso_policy::{Lead, Secrets, checked_out, resolve};
use tokio::sync::OwnedSemaphorePermit;

use super::admitting::Candidate;
use super::{ApprovalRuntime, State};
use crate::ask::Ask;
use crate::behind::{self, Findings};
use crate::masking::{excerpt, is_masked_from, title_from};
use crate::purpose::Purpose;
use crate::request::Request;
use crate::session::SessionKey;

/// How long a request is kept from the person, at most, while its context is looked up.
const LOOKING_TIME: Duration = Duration::from_secs(1);
/// A look keeps to its deadline by itself, unless the file system hangs.
const OVERTIME: Duration = Duration::from_millis(200);
/// How many looks may start programs or walk folders at once.
pub(super) const MAX_LOOKS: usize = 16;
const MAX_PROMPT_BYTES: usize = 2000;
const MAX_CLAIM_BYTES: usize = 1000;
const MAX_BRANCH_BYTES: usize = 200;
const REMEMBERED_SESSIONS: usize = 512;

impl State {
    /// Takes note of what a door says of its session, and adds what only an earlier question said.
    pub(super) fn recall(&mut self, session: &SessionKey, ask: &Ask, purpose: Purpose) -> Purpose {
        let earlier = self.purposes.get(session);
        let tells_of_session = purpose.prompt.is_some() || purpose.transcript.is_some();
        if !tells_of_session && purpose.heading().is_none() {
            return purpose.or(earlier.cloned().unwrap_or_default());
        }
        let of_session = purpose.of_session();
        if of_session.heading() != earlier.and_then(Purpose::heading) {
            self.name_session(session, &of_session, &Secrets::of(&ask.call()));
        }
        if self.purposes.len() >= REMEMBERED_SESSIONS {
            self.purposes.clear();
        }
        self.purposes.insert(session.clone(), of_session);
        purpose
    }

    /// Gives the session's title. A prompt makes one only for a session that has none, since it may have been resumed.
    fn name_session(&self, session: &SessionKey, purpose: &Purpose, secrets: &Secrets) -> Option<String> {
        let stored = self.store.title(session).unwrap_or_default();
        let title = title_from(source_of_title(stored.as_deref(), purpose)?, secrets);
        if stored.as_ref() != Some(&title) {
            // A failure loses only the title in the list of sessions.
            let _ = self.store.write(|writer| writer.set_title(session, &title));
        }
        Some(title)
    }
}

impl ApprovalRuntime {
    pub(super) async fn explain(&self, candidate: &mut Candidate, purpose: Purpose) {
        let deadline = Instant::now() + LOOKING_TIME;
        let request = &mut candidate.request;
        let secrets = Secrets::of(&request.ask.call());
        let (purpose, mut findings) =
            tokio::join!(with_transcript(purpose, deadline), self.look_behind(request, &secrets, deadline));
        if candidate.was_noted {
            findings.outdate_if_changed_since(request.asked_at);
        }

        let context = &mut request.context;
        let cwd = resolve(&request.session.cwd);
        context.branch = checked_out(&cwd).map(|branch| excerpt(&branch, &secrets, MAX_BRANCH_BYTES));
        context.title = self.state.lock().name_session(&request.session.key, &purpose, &secrets);
        let shown = |text: Option<String>, limit| {
            text.map(|text| excerpt(text.trim(), &secrets, limit)).filter(|text| !text.is_empty())
        };
        context.prompt = shown(purpose.prompt, MAX_PROMPT_BYTES);
        context.claim = shown(purpose.claim, MAX_CLAIM_BYTES);
        context.behind = findings.behind;
        context.bound_to = findings.files;
        self.add_hazards(request, findings.runnables).await;
    }

    async fn look_behind(&self, request: &Request, secrets: &Secrets, deadline: Instant) -> Findings {
        let (costly, bodies): (Vec<Lead>, Vec<Lead>) =
            request.decision.leads.iter().cloned().partition(behind::is_costly);
        let mut findings = self.follow_leads(bodies, None, request, secrets, deadline).await;
        if costly.is_empty() {
            return findings;
        }
        let turn = tokio::time::timeout_at(deadline.into(), Arc::clone(&self.looks).acquire_owned()).await;
        if let Ok(Ok(turn)) = turn {
            findings.behind.extend(self.follow_leads(costly, Some(turn), request, secrets, deadline).await.behind);
        }
        findings
    }

    async fn follow_leads(
        &self,
        leads: Vec<Lead>,
        turn: Option<OwnedSemaphorePermit>,
        request: &Request,
        secrets: &Secrets,
        deadline: Instant,
    ) -> Findings {
        if leads.is_empty() {
            return Findings::default();
        }
        let Ok(snapshot) = self.state.lock().snapshot(&request.session) else { return Findings::default() };
        let session = request.session.clone();
        let secrets = secrets.clone();
        aside(deadline, move || {
            let _until_done = turn;
            let found = snapshot.with_judge(&session, |judge| behind::find(&leads, judge, &secrets, deadline));
            found.unwrap_or_default()
        })
        .await
    }
}

/// The stored title stays if it hides a secret that an earlier call gave away.
fn source_of_title<'a>(stored: Option<&'a str>, purpose: &'a Purpose) -> Option<&'a str> {
    let Some(heading) = purpose.heading() else { return stored };
    let Some(stored) = stored else { return Some(heading) };
    let is_renamed = purpose.title.is_some() && !is_masked_from(stored, heading);
    // The heading has the whole of a secret that the title's end cuts in two.
    let is_same = stored == title_from(heading, &Secrets::default());
    Some(if is_renamed || is_same { heading } else { stored })
}

async fn with_transcript(purpose: Purpose, deadline: Instant) -> Purpose {
    let Some(transcript) = purpose.transcript.clone() else { return purpose };
    purpose.or(aside(deadline, move || transcript.read()).await)
}

/// A look that crashes or hangs finds nothing.
pub(super) async fn aside<T: Default + Send + 'static>(
    deadline: Instant,
    look: impl FnOnce() -> T + Send + 'static,
) -> T {
    match tokio::time::timeout_at((deadline + OVERTIME).into(), tokio::task::spawn_blocking(look)).await {
        Ok(Ok(found)) => found,
        Ok(Err(_)) | Err(_) => T::default(),
    }
}
