//! A program with one tool of its own, behind the gate, for any Wire client.
//!
//! Run `cargo run -p sayso-wire --example embed`, and type
//! `{"jsonrpc":"2.0","id":"1","method":"prompt","params":{"user_input":"staging"}}`.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use sayso_gate::{Approval, ApprovalRuntime, Ask, Origin, Session};
use sayso_wire::{Agent, Content, Event, Turn, TurnEnding, WireServer, rpc};

struct Announcer(Approval);

impl Agent for Announcer {
    fn turn(self: Arc<Self>, input: Content, turn: Turn) -> BoxFuture<'static, Result<TurnEnding, rpc::Error>> {
        Box::pin(async move {
            let news = format!("{} is deployed", input.text());
            let ask = Ask::new("Announce", "announce", format!("Announce that {news}"));
            let announce = async { eprintln!("{news}") };
            let report = match self.0.dispatch(Origin::turn("call-1", 1, &turn.id), ask, announce).await {
                Ok(()) => "Announced.".to_owned(),
                Err(rejection) => rejection.to_string(),
            };
            turn.client.emit(Event::text(report)).await;
            Ok(TurnEnding::Finished)
        })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let session = Session::new("announcer", "session-1", std::env::current_dir()?);
    let approval = Approval::new(ApprovalRuntime::in_memory()?.shared(), session);
    WireServer::new(Arc::new(Announcer(approval.clone())), approval)
        .serve(tokio::io::stdin(), tokio::io::stdout())
        .await;
    Ok(())
}
