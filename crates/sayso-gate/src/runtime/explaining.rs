//! Gives a request that is about to wait its context. Whatever may take a while is done on other threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sayso_policy::{Secrets, checked_out, resolve};

use super::admitting::Candidate;
use super::{ApprovalRuntime, State};
use crate::behind::{self, Findings};
use crate::masking::{excerpt, title_from};
use crate::purpose::Purpose;
use crate::request::Request;
use crate::session::SessionKey;

/// How long a request is kept from the person, at most, while its context is looked up.
const LOOKING_TIME: Duration = Duration::from_secs(1);
/// A look keeps to its deadline by itself, unless the file system hangs.
const OVERTIME: Duration = Duration::from_millis(200);
/// How many requests are looked behind at once, since a look may start git.
pub(super) const MAX_LOOKS: usize = 16;
const MAX_PROMPT_BYTES: usize = 2000;
const MAX_CLAIM_BYTES: usize = 1000;
const MAX_BRANCH_BYTES: usize = 200;
const REMEMBERED_SESSIONS: usize = 512;

impl State {
    /// Takes note of what a door says of its session, and adds what only an earlier question said.
    pub(super) fn recall(&mut self, session: &SessionKey, purpose: Purpose) -> Purpose {
        let earlier = self.purposes.get(session);
        let tells_of_session = purpose.prompt.is_some() || purpose.transcript.is_some();
        if !tells_of_session && purpose.heading().is_none() {
            return purpose.or(earlier.cloned().unwrap_or_default());
        }
        let of_session = purpose.of_session();
        if of_session.heading() != earlier.and_then(Purpose::heading) {
            self.name_session(session, &of_session);
        }
        if self.purposes.len() >= REMEMBERED_SESSIONS {
            self.purposes.clear();
        }
        self.purposes.insert(session.clone(), of_session);
        purpose
    }

    /// Gives the session's title. A prompt makes one only for a session that has none, since it may have been resumed.
    fn name_session(&self, session: &SessionKey, purpose: &Purpose) -> Option<String> {
        let stored = self.store.title(session).unwrap_or_default();
        let may_replace = stored.is_none() || purpose.title.is_some();
        let Some(title) = purpose.heading().filter(|_| may_replace).map(title_from) else { return stored };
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
        context.title = self.state.lock().name_session(&request.session.key, &purpose);
        let shown = |text: Option<String>, limit| {
            text.map(|text| excerpt(text.trim(), &secrets, limit)).filter(|text| !text.is_empty())
        };
        context.prompt = shown(purpose.prompt, MAX_PROMPT_BYTES);
        context.claim = shown(purpose.claim, MAX_CLAIM_BYTES);
        context.behind = findings.behind;
        context.bound_to = findings.files;
        self.add_hazards(request).await;
    }

    async fn look_behind(&self, request: &Request, secrets: &Secrets, deadline: Instant) -> Findings {
        if request.decision.leads.is_empty() {
            return Findings::default();
        }
        let Ok(snapshot) = self.state.lock().snapshot(&request.session) else { return Findings::default() };
        let turn = tokio::time::timeout_at(deadline.into(), Arc::clone(&self.looks).acquire_owned()).await;
        let Ok(Ok(turn)) = turn else { return Findings::default() };
        let leads = request.decision.leads.clone();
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
