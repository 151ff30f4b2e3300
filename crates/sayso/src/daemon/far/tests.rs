//! What a watcher of the board is told.

use std::sync::Arc;

use futures_util::{FutureExt, Stream, StreamExt};
use sayso_gate::{Answer, Answered, GateFuture, Outcome, Preview, Update, Watch};
use serde_json::json;

use super::{Board, FarGate};

struct Mute;

impl FarGate for Mute {
    fn answer(&self, _: Answer) -> GateFuture<'_, Answered> {
        std::future::pending().boxed()
    }

    fn preview(&self, _: Answer) -> GateFuture<'_, Preview> {
        std::future::pending().boxed()
    }
}

fn show(board: &Board, id: &str) {
    let request = json!({
        "id": id,
        "session": { "agent": "a", "session": "s", "cwd": "/" },
        "origin": {},
        "ask": { "sender": "Mailer", "action": "send", "description": "Send it" },
        "project": "/",
        "asked_at": 0,
        "decision": { "verdict": "ask", "basis": "default", "reason": "", "suggested": [], "parts": [] },
    });
    board.show(serde_json::from_value(request).unwrap(), Arc::new(Mute));
}

fn take_down(board: &Board, id: &str) {
    board.take_down(Outcome::error(id, "gone"));
}

fn news(watcher: &mut (impl Stream<Item = Update> + Unpin)) -> Vec<String> {
    let mut news = Vec::new();
    while let Some(Some(update)) = watcher.next().now_or_never() {
        news.push(match update {
            Update::Requested(request) => format!("+{}", request.id),
            Update::Settled(outcome) => format!("-{}", outcome.request_id),
        });
    }
    news
}

#[test]
fn a_watcher_that_stalls_is_owed_only_what_differs() {
    let board = Board::default();
    show(&board, "stays");
    show(&board, "returns");
    let mut watcher = board.watch(&Watch::Quietly);
    assert_eq!(news(&mut watcher), ["+stays", "+returns"]);

    for _ in 0..1000 {
        take_down(&board, "returns");
        show(&board, "returns");
        show(&board, "stays");
        show(&board, "passes");
        take_down(&board, "passes");
    }
    show(&board, "new");
    assert_eq!(news(&mut watcher), ["-returns", "+returns", "+new"]);
}
