//! The runtime as a [`Gate`].

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use sayso_policy::{Call, Mode};

use super::{ApprovalRuntime, State, hub};
use crate::answer::{Answer, Answered, Preview};
use crate::changes::{Diff, Pick, Step, Undo, Undone};
use crate::gate::{Gate, GateError, GateFuture, ToolsQuery, Update, Watch};
use crate::grant::{Grant, Revocation};
use crate::history::{History, HistoryQuery};
use crate::home::Home;
use crate::outcome::Outcome;
use crate::paging::{Cursor, Page, PageQuery, Placed};
use crate::presence::{Away, Departure, Missed, Return, Status};
use crate::record::{Record, RecordKind};
use crate::request::{Question, Request};
use crate::session::{ModeSwitch, SessionInfo, SessionKey};
use crate::step::CallEnd;
use crate::store::{Filter, Stats, Store};

const MAX_PAGE: usize = 10_000;

impl Gate for ApprovalRuntime {
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome> {
        self.decide(question).boxed()
    }

    fn watch(&self, what: Watch) -> BoxStream<'static, Update> {
        hub::watch(self.clone(), what)
    }

    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered> {
        self.take_answer(answer).boxed()
    }

    fn answered_elsewhere(&self, session: SessionKey, call: Call) -> GateFuture<'_, bool> {
        async move { Ok(self.state.lock().answered_elsewhere(&session, &call)) }.boxed()
    }

    fn ended(&self, end: CallEnd) -> GateFuture<'_, bool> {
        self.end_call(end).map(Ok).boxed()
    }

    fn person_was_told(&self, id: &str) {
        self.hold_until_answered(id);
    }

    fn is_in_this_process(&self) -> bool {
        true
    }

    fn pending(&self) -> GateFuture<'_, Vec<Arc<Request>>> {
        async { Ok(self.state.lock().waiting_requests()) }.boxed()
    }

    fn pending_page(&self, query: PageQuery) -> GateFuture<'_, Page> {
        async move { Ok(self.page_with(&query, Vec::new())) }.boxed()
    }

    fn grants(&self) -> GateFuture<'_, Vec<Grant>> {
        async { self.state.lock().store.grants() }.boxed()
    }

    fn revoke(&self, revocation: Revocation) -> GateFuture<'_, Grant> {
        async move { self.state.lock().revoke(&revocation) }.boxed()
    }

    fn sessions(&self) -> GateFuture<'_, Vec<SessionInfo>> {
        let waiting = self.state.lock().pending.values().map(|pending| pending.request.session.key.clone()).collect();
        self.read(move |store| store.sessions_with(&waiting)).boxed()
    }

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview> {
        async move { self.preview_answer(&answer).await }.boxed()
    }

    fn denied_tools(&self, query: ToolsQuery) -> GateFuture<'_, Vec<String>> {
        async move { self.always_denied(query) }.boxed()
    }

    fn status(&self) -> GateFuture<'_, Status> {
        async { self.state.lock().status() }.boxed()
    }

    fn go_away(&self, departure: Departure) -> GateFuture<'_, Away> {
        async move { self.state.lock().go_away(&departure) }.boxed()
    }

    fn come_back(&self, comeback: Return) -> GateFuture<'_, Missed> {
        self.end_absence(comeback).boxed()
    }

    fn set_mode(&self, switch: ModeSwitch) -> GateFuture<'_, Mode> {
        async move { self.state.lock().set_mode(&switch) }.boxed()
    }

    fn log(&self, filter: Filter, limit: usize) -> GateFuture<'_, Vec<Record>> {
        self.read(move |store| store.latest(&filter, limit.min(MAX_PAGE))).boxed()
    }

    fn history(&self, query: HistoryQuery) -> GateFuture<'_, History> {
        self.read(move |store| store.history(&query)).boxed()
    }

    fn stats(&self, filter: Filter) -> GateFuture<'_, Stats> {
        self.read(move |store| store.stats(&filter)).boxed()
    }

    fn changes(&self, folder: PathBuf, limit: usize) -> GateFuture<'_, Vec<Step>> {
        self.list_steps(folder, limit.min(MAX_PAGE)).boxed()
    }

    fn diff(&self, pick: Pick) -> GateFuture<'_, Diff> {
        self.show_steps(pick).boxed()
    }

    fn undo(&self, undo: Undo) -> GateFuture<'_, Undone> {
        self.take_back(undo).boxed()
    }
}

impl ApprovalRuntime {
    /// A page of its own waiting requests and of `others`, as one list.
    pub fn page_with(&self, query: &PageQuery, others: Vec<Placed<'_>>) -> Page {
        let state = self.state.lock();
        let own = state.pending.values().map(|pending| Placed {
            place: Cursor { asked_at: pending.request.asked_at, arrival: pending.arrival },
            request: &pending.request,
        });
        query.page_of(own.chain(others))
    }

    /// When the oldest of the waiting requests was asked.
    pub fn first_asked_at(&self) -> Option<i64> {
        self.state.lock().pending.values().map(|pending| pending.request.asked_at).min()
    }

    /// Reads the log on another thread, so that a long search delays no decision.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store) -> Result<T, GateError> + Send + 'static,
    ) -> Result<T, GateError> {
        let file = self.state.lock().home.as_ref().map(Home::store_file);
        let Some(file) = file else { return read(&self.state.lock().store) };
        let reading = tokio::task::spawn_blocking(move || read(&Store::open(&file)?));
        reading.await.map_err(|error| GateError::Unavailable(error.to_string()))?
    }
}

impl State {
    pub(super) fn waiting_requests(&self) -> Vec<Arc<Request>> {
        let mut pending: Vec<_> = self.pending.values().collect();
        pending.sort_unstable_by_key(|pending| pending.seniority());
        pending.into_iter().map(|pending| pending.request.clone()).collect()
    }

    fn revoke(&mut self, Revocation { id, by }: &Revocation) -> Result<Grant, GateError> {
        let grant = self.store.write(|writer| {
            let Some(grant) = writer.remove_grant(id)? else {
                return Err(GateError::Invalid(format!("no grant has the id {id}. `sayso grants` lists them")));
            };
            let description = format!("Revoke {}{}", if grant.denies { "the denial of " } else { "" }, grant.title());
            writer.append(&mut Record::change(RecordKind::Revoke, description, by))?;
            Ok(grant)
        })?;
        self.policies.forget_grants(&grant.holder);
        Ok(grant)
    }
}
