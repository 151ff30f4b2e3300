//! Tells each front-end what is pending, without ever waiting for one.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::broadcast::{self, error::RecvError};

use super::{ApprovalRuntime, State};
use crate::gate::{Update, Watch};
use crate::outcome::Outcome;
use crate::record::Record;
use crate::session::SessionKey;

struct Watcher {
    runtime: ApprovalRuntime,
    what: Watch,
    live: broadcast::Receiver<Update>,
    /// What must be delivered before the live stream goes on.
    backlog: VecDeque<Update>,
    /// Requests that this watcher has been given, and not yet the end of.
    shown: HashSet<Arc<str>>,
}

pub(super) fn watch(runtime: ApprovalRuntime, what: Watch) -> BoxStream<'static, Update> {
    let live = {
        let mut state = runtime.state.lock();
        match &what {
            Watch::Everything => state.inboxes += 1,
            Watch::Session(key) => state.watched.push(key.clone()),
            Watch::Quietly => {}
        }
        state.hub.subscribe()
    };
    let mut watcher = Watcher { runtime, what, live, backlog: VecDeque::new(), shown: HashSet::new() };
    watcher.resynchronise();
    futures_util::stream::unfold(watcher, async |mut watcher| Some((watcher.next().await?, watcher))).boxed()
}

impl Watcher {
    async fn next(&mut self) -> Option<Update> {
        loop {
            if let Some(update) = self.backlog.pop_front() {
                return Some(update);
            }
            // Unconstrained, so that "nothing is ready" is true when a front-end asks without waiting.
            match tokio::task::unconstrained(self.live.recv()).await {
                Ok(update) if self.is_news(&update) => return Some(update),
                Ok(_) => {}
                Err(RecvError::Lagged(_)) => self.resynchronise(),
                Err(RecvError::Closed) => return None,
            }
        }
    }

    fn is_news(&mut self, update: &Update) -> bool {
        match update {
            Update::Requested(request) => {
                self.what.includes(&request.session.key) && self.shown.insert(request.id.as_str().into())
            }
            Update::Settled(outcome) => self.shown.remove(outcome.request_id.as_str()),
        }
    }

    /// Works out what changed from what is pending now, and joins the live stream under the same lock.
    fn resynchronise(&mut self) {
        let mut state = self.runtime.state.lock();
        state.commit();
        self.live = state.hub.subscribe();
        for id in self.shown.extract_if(|id| !state.pending.contains_key(id)) {
            let stored = state.store.decision(&id).ok().flatten().and_then(Record::outcome);
            let outcome = stored.unwrap_or_else(|| Outcome::error(&id, "its record could not be stored"));
            self.backlog.push_back(Update::Settled(outcome.into()));
        }
        let mut new = Vec::new();
        for (id, pending) in &state.pending {
            if self.what.includes(&pending.request.session.key) && !self.shown.contains(id) {
                self.shown.insert(id.clone());
                new.push(pending);
            }
        }
        new.sort_unstable_by_key(|pending| pending.seniority());
        self.backlog.extend(new.into_iter().map(|pending| Update::Requested(pending.request.clone())));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        match &self.what {
            Watch::Everything => self.runtime.state.lock().inboxes -= 1,
            Watch::Session(key) => self.runtime.state.lock().stop_watching(key),
            Watch::Quietly => {}
        }
    }
}

impl State {
    fn stop_watching(&mut self, session: &SessionKey) {
        if let Some(at) = self.watched.iter().position(|watched| watched == session) {
            self.watched.swap_remove(at);
        }
    }
}
