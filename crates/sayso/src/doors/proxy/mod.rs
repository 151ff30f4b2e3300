//! Stands between a client on standard input and output and a server that speaks JSON-RPC.
//!
//! A message that is not gated is forwarded byte for byte, but for any CR. One that cannot be read, or can be read in
//! two ways, is not forwarded at all, since the other side might read a call in it.

pub mod child;
mod one_reading;
mod relay;
mod salvage;
mod unanswered;

use std::future::pending;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::FusedFuture;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use self::child::Child;
pub use self::one_reading::{JudgedKeys, on_one_line, quote_long_numbers};
pub use self::relay::{Door, Relay, key};
use self::relay::{Stop, Work, run_held};
pub use self::salvage::messages_in;
use crate::output::warn;
use crate::process::{Input, Interrupt, Output, SIGNALLED, stdio, termination};

/// After the client's input ends, calls that the policy decides by itself get this long to go through.
const LAST_CALLS: Duration = Duration::from_millis(200);
/// How long one side is waited for, once the other has gone.
const GOODBYE: Duration = Duration::from_secs(2);
const FAILED: u8 = 1;

/// The far side.
pub struct Server {
    pub input: Input,
    pub output: Output,
    pub child: Option<Child>,
}

/// The relay and the door last as long as the process, so they are leaked and need no counting.
pub async fn run<D: Door + 'static>(server: Server, door: impl FnOnce(&'static Relay) -> D) -> Result<ExitCode> {
    let Server { input: from_server, output: to_server, mut child } = server;
    let (from_client, to_client, _flags) = stdio()?;
    let (starting, mut started) = mpsc::unbounded_channel();
    let relay: &'static Relay = Box::leak(Box::new(Relay::new(starting)));
    let door: &'static D = Box::leak(Box::new(door(relay)));

    let mut writing_to_client = std::pin::pin!(relay.client.write_to(to_client).fuse());
    let stop = tokio::select! {
        biased;
        () = serve_client(relay, from_client, door, &mut started) => Stop::Closed,
        stop = relay.read_server(from_server, door) => stop,
        stop = write_to_server(relay, to_server) => stop,
        () = &mut writing_to_client => Stop::Closed,
        () = server_exit(child.as_mut()) => Stop::Closed,
        signal = termination(Interrupt::Ends) => Stop::Signal(signal),
    };

    let server_status = match child {
        Some(child) => child.end().await,
        None => 0,
    };
    report_end(relay, stop, server_status);
    relay.client.close();
    if !writing_to_client.is_terminated() {
        let _ = timeout(GOODBYE, writing_to_client).await;
    }
    Ok(ExitCode::from(match stop {
        Stop::Closed => server_status,
        Stop::Oversized => FAILED,
        Stop::Signal(signal) => SIGNALLED + signal,
    }))
}

/// Ends when the client's input has, and the server has had time for its last words.
async fn serve_client(
    relay: &Relay,
    from_client: Input,
    door: &'static impl Door,
    started: &mut mpsc::UnboundedReceiver<Work>,
) {
    let reading = async {
        relay.read_client(from_client, door).await;
        let grace = if relay.is_holding() { LAST_CALLS } else { Duration::ZERO };
        sleep(grace).await;
    };
    // Ending this drops the held work, which withdraws it.
    tokio::select! {
        biased;
        () = reading => {}
        () = run_held(started) => {}
    }
    relay.server.close();
    sleep(GOODBYE).await;
}

/// Never resolves, since a server that reads no more may still have something to say.
async fn write_to_server(relay: &Relay, to_server: Output) -> Stop {
    relay.server.write_to(to_server).await;
    pending().await
}

/// Never resolves for a server that is no child.
async fn server_exit(child: Option<&mut Child>) {
    let Some(child) = child else { return pending().await };
    child.exited().await;
    // Something that it started may keep its output open.
    sleep(LAST_CALLS).await;
}

/// Tells the client's open requests why the server is gone, and the person too if it failed.
fn report_end(relay: &Relay, stop: Stop, server_status: u8) {
    let why = match stop {
        Stop::Oversized => "sent a message over the limit of 64 MiB, and was stopped".to_owned(),
        Stop::Closed | Stop::Signal(_) => format!("ended with status {server_status}"),
    };
    let has_failed = match stop {
        Stop::Closed => server_status != 0,
        Stop::Oversized => true,
        Stop::Signal(_) => false,
    };
    if has_failed {
        warn(format_args!("the server {why}"));
    }
    relay.fail_unanswered(&format!("The server behind Sayso {why}"));
}
