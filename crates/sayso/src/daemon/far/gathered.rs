//! This machine's gate and the board, as one gate.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, PollNext};
use futures_util::{FutureExt, StreamExt};
use sayso_gate::{
    Answer, Answered, ApprovalRuntime, Away, Call, CallEnd, Departure, Diff, FAR, Filter, Fit, Gate, GateError,
    GateFuture, Grant, History, HistoryQuery, Missed, Mode, ModeSwitch, Outcome, Page, PageQuery, Pick, Preview,
    Question, Record, Reply, Request, Return, Revocation, SessionInfo, SessionKey, Stats, Status, Step, ToolsQuery,
    Undo, Undone, Update, Watch,
};

use super::board::{Board, Shown};

/// Only what waits is gathered. Grants, sessions and the log are this machine's.
pub struct Gathered {
    own: ApprovalRuntime,
    board: Board,
    hides_board: AtomicBool,
}

impl Gathered {
    pub fn new(own: ApprovalRuntime, board: Board) -> Self {
        Self { own, board, hides_board: AtomicBool::new(false) }
    }

    /// From now on it has only this machine's own requests.
    pub fn hide_board(&self) {
        self.hides_board.store(true, Ordering::Relaxed);
    }

    fn board(&self) -> Option<&Board> {
        if self.hides_board.load(Ordering::Relaxed) { None } else { Some(&self.board) }
    }

    /// `None` for an id that is this machine's to deal with.
    fn board_for(&self, id: &str) -> Option<&Board> {
        self.board().filter(|_| id.starts_with(FAR))
    }

    fn far_requests(&self) -> Vec<Shown> {
        self.board().map(Board::all).unwrap_or_default()
    }
}

impl Gate for Gathered {
    fn ask(&self, question: Question) -> BoxFuture<'_, Outcome> {
        self.own.ask(question)
    }

    fn watch(&self, what: Watch) -> BoxStream<'static, Update> {
        let far = match (&what, self.board()) {
            (Watch::Everything | Watch::Quietly, Some(board)) => board.watch(&what),
            (Watch::Session(_), _) | (_, None) => return self.own.watch(what),
        };
        // This machine's go first, so that no flood from afar holds them up.
        stream::select_with_strategy(self.own.watch(what), far, |(): &mut ()| PollNext::Left).boxed()
    }

    fn answer(&self, answer: Answer) -> GateFuture<'_, Answered> {
        if answer.response == Reply::Reject
            && let Some(gate) = self.board().and_then(|board| board.gate_for_rejection(&answer.request_id))
        {
            return async move { gate.answer(answer).await }.boxed();
        }
        let Some(board) = self.board_for(&answer.request_id) else { return self.own.answer(answer) };
        async move {
            match board.gate_of(&answer.request_id) {
                Some(gate) => gate.answer(answer).await,
                None => Ok(Answered { first: false, outcome: board.outcome_of(&answer.request_id)? }),
            }
        }
        .boxed()
    }

    fn preview(&self, answer: Answer) -> GateFuture<'_, Preview> {
        let Some(board) = self.board_for(&answer.request_id) else { return self.own.preview(answer) };
        async move {
            match board.gate_of(&answer.request_id) {
                Some(gate) => gate.preview(answer).await,
                None => Ok(Preview::new(Fit::Refused, "that request is not waiting any more")),
            }
        }
        .boxed()
    }

    fn person_was_told(&self, id: &str) {
        let Some(board) = self.board_for(id) else { return self.own.person_was_told(id) };
        if let Some(gate) = board.gate_of(id) {
            gate.person_was_told(id);
        }
    }

    fn pending(&self) -> GateFuture<'_, Vec<Arc<Request>>> {
        async {
            let mut requests = self.own.pending().await?;
            requests.extend(self.far_requests().into_iter().map(|shown| shown.request));
            requests.sort_by_key(|request| request.asked_at);
            Ok(requests)
        }
        .boxed()
    }

    fn pending_page(&self, query: PageQuery) -> GateFuture<'_, Page> {
        let Some(board) = self.board() else { return self.own.pending_page(query) };
        async move { Ok(board.with_places(|far| self.own.page_with(&query, far))) }.boxed()
    }

    fn set_mode(&self, switch: ModeSwitch) -> GateFuture<'_, Mode> {
        if switch.session.key.session.starts_with(FAR) {
            let why = "that session is on another machine. Set its mode there, with `sayso mode`";
            return std::future::ready(Err(GateError::Invalid(why.to_owned()))).boxed();
        }
        self.own.set_mode(switch)
    }

    fn go_away(&self, departure: Departure) -> GateFuture<'_, Away> {
        async {
            let away = self.own.go_away(departure).await?;
            for Shown { request, gate } in self.far_requests() {
                gate.person_is_away(&request.id);
            }
            Ok(away)
        }
        .boxed()
    }

    fn come_back(&self, comeback: Return) -> GateFuture<'_, Missed> {
        self.own.come_back(comeback)
    }

    fn answered_elsewhere(&self, session: SessionKey, call: Call) -> GateFuture<'_, bool> {
        self.own.answered_elsewhere(session, call)
    }

    fn ended(&self, end: CallEnd) -> GateFuture<'_, bool> {
        self.own.ended(end)
    }

    fn is_in_this_process(&self) -> bool {
        self.own.is_in_this_process()
    }

    fn grants(&self) -> GateFuture<'_, Vec<Grant>> {
        self.own.grants()
    }

    fn revoke(&self, revocation: Revocation) -> GateFuture<'_, Grant> {
        self.own.revoke(revocation)
    }

    fn sessions(&self) -> GateFuture<'_, Vec<SessionInfo>> {
        self.own.sessions()
    }

    fn log(&self, filter: Filter, limit: usize) -> GateFuture<'_, Vec<Record>> {
        self.own.log(filter, limit)
    }

    fn stats(&self, filter: Filter) -> GateFuture<'_, Stats> {
        self.own.stats(filter)
    }

    fn denied_tools(&self, query: ToolsQuery) -> GateFuture<'_, Vec<String>> {
        self.own.denied_tools(query)
    }

    fn history(&self, query: HistoryQuery) -> GateFuture<'_, History> {
        self.own.history(query)
    }

    fn status(&self) -> GateFuture<'_, Status> {
        self.own.status()
    }

    fn changes(&self, folder: PathBuf, limit: usize) -> GateFuture<'_, Vec<Step>> {
        self.own.changes(folder, limit)
    }

    fn diff(&self, pick: Pick) -> GateFuture<'_, Diff> {
        self.own.diff(pick)
    }

    fn undo(&self, undo: Undo) -> GateFuture<'_, Undone> {
        self.own.undo(undo)
    }
}
