//! Serves one connection.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rustix::process::geteuid;
use sayso_gate::Question;
use sayso_relay::HOOK_METHOD;
use sayso_wire::{Route, WireServer};
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::Daemon;
use crate::daemon::caller::Caller;
use crate::daemon::links::Guest;
use crate::daemon::room::Seat;
use crate::doors::hook;
use crate::inboxes::view;

/// Lets a refusal go out, before its connection is closed to make room.
const LAST_REFUSAL: Duration = Duration::from_millis(100);

/// One connection, as far as it decides whether a question is put to the gate.
struct Client {
    caller: Caller,
    seat: Seat,
    must_leave: Notify,
}

impl Client {
    fn screen(&self, question: &Question, route: Route) -> Result<(), String> {
        self.check(question, route).inspect_err(|why| tracing::warn!("refused a call: {why}"))
    }

    fn check(&self, question: &Question, route: Route) -> Result<(), String> {
        if let Err(why) = self.seat.check_may_ask() {
            self.must_leave.notify_one();
            return Err(why);
        }
        self.caller.check_files(question, route)
    }
}

impl Daemon {
    pub(super) async fn serve_client(self: Arc<Self>, mut stream: UnixStream, seat: Seat) {
        let Ok(peer) = stream.peer_cred() else { return };
        if peer.uid() != geteuid().as_raw() {
            return;
        }
        let client = Arc::new(Client { caller: Caller { pid: peer.pid() }, seat, must_leave: Notify::new() });
        let (input, output) = stream.split();
        tokio::select! {
            () = self.server_for(client.clone()).serve(input, output) => {}
            () = client.must_leave.notified().then(|()| sleep(LAST_REFUSAL)) => {}
        }
    }

    fn server_for(self: Arc<Self>, client: Arc<Client>) -> WireServer {
        let daemon = self.clone();
        let hook_client = client.clone();
        let answer_hook = move |call| {
            let client = hook_client.clone();
            let screen = move |question: &Question| client.screen(question, Route::Direct);
            hook::answer(call, daemon.gate.clone(), daemon.home.clone(), screen).boxed()
        };
        let guest = self.runtime.clone().map(|runtime| Guest::new(runtime, self.board.clone()));
        let gate = match &guest {
            Some(guest) => guest.gate.clone(),
            None => self.gate.clone(),
        };
        WireServer::for_gate(gate)
            .with_views(view::of)
            .with_stored_views(view::stored::LAYOUT)
            .with_method(HOOK_METHOD, answer_hook)
            .screening(move |question, route| client.screen(question, route))
            .listing_after(self.restored.clone())
            .intercepting(move |message| self.own_method(message).or_else(|| guest.as_ref()?.own_method(message)))
    }
}
