//! Stands in for a gate whose store cannot be opened.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use sayso_gate::{
    Answer, Answered, Away, Call, Departure, Diff, Filter, Gate, GateError, GateFuture, Grant, History, HistoryQuery,
    Missed, Mode, ModeSwitch, Outcome, Pick, Preview, Question, Record, Request, Return, Revocation, SessionInfo,
    SessionKey, Stats, Status, Step, ToolsQuery, Undo, Undone, Update, Watch,
};

/// Tells each client why there is no gate.
pub struct Broken {
    pub why: String,
}

impl Broken {
    fn fail<T: Send + 'static>(&self) -> GateFuture<'_, T> {
        std::future::ready(Err(GateError::Unavailable(self.why.clone()))).boxed()
    }
}

impl Gate for Broken {
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome> {
        std::future::ready(Outcome::error(&question.id, &self.why)).boxed()
    }

    fn watch(&self, _: Watch) -> BoxStream<'static, Update> {
        futures_util::stream::pending().boxed()
    }

    fn answer(&self, _: Answer) -> GateFuture<'_, Answered> {
        self.fail()
    }

    fn answered_elsewhere(&self, _: SessionKey, _: Call) -> GateFuture<'_, bool> {
        self.fail()
    }

    fn pending(&self) -> GateFuture<'_, Vec<Arc<Request>>> {
        self.fail()
    }

    fn grants(&self) -> GateFuture<'_, Vec<Grant>> {
        self.fail()
    }

    fn revoke(&self, _: Revocation) -> GateFuture<'_, Grant> {
        self.fail()
    }

    fn sessions(&self) -> GateFuture<'_, Vec<SessionInfo>> {
        self.fail()
    }

    fn set_mode(&self, _: ModeSwitch) -> GateFuture<'_, Mode> {
        self.fail()
    }

    fn log(&self, _: Filter, _: usize) -> GateFuture<'_, Vec<Record>> {
        self.fail()
    }

    fn stats(&self, _: Filter) -> GateFuture<'_, Stats> {
        self.fail()
    }

    fn changes(&self, _: PathBuf, _: usize) -> GateFuture<'_, Vec<Step>> {
        self.fail()
    }

    fn diff(&self, _: Pick) -> GateFuture<'_, Diff> {
        self.fail()
    }

    fn undo(&self, _: Undo) -> GateFuture<'_, Undone> {
        self.fail()
    }

    fn preview(&self, _: Answer) -> GateFuture<'_, Preview> {
        self.fail()
    }

    fn denied_tools(&self, _: ToolsQuery) -> GateFuture<'_, Vec<String>> {
        self.fail()
    }

    fn history(&self, _: HistoryQuery) -> GateFuture<'_, History> {
        self.fail()
    }

    fn status(&self) -> GateFuture<'_, Status> {
        self.fail()
    }

    fn go_away(&self, _: Departure) -> GateFuture<'_, Away> {
        self.fail()
    }

    fn come_back(&self, _: Return) -> GateFuture<'_, Missed> {
        self.fail()
    }
}
