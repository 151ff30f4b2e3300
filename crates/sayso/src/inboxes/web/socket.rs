//! Carries Wire between a WebSocket and the gate: one message for each line.

use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use futures_util::{FutureExt, SinkExt, StreamExt};
use sayso_wire::{Line, Lines, rpc};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::routes::Site;

const PAIRING_CHECK: Duration = Duration::from_millis(500);
const PING_EVERY: Duration = Duration::from_secs(15);
/// A phone that has dropped off the network must not count as an open inbox for long.
const SILENCE_LIMIT: Duration = Duration::from_secs(45);

/// Ends when either side does, or when the device is unpaired.
pub async fn relay(socket: WebSocket, site: &Site, token: &str) -> Option<()> {
    let (device, (from_gate, mut to_gate)) = (site.pairing.device(token)?, (site.connect)().await?);
    let identity = rpc::notification("sayso/identify", json!({ "name": format!("web ({})", device.name) }));
    to_gate.write_all(format!("{}\n", json!(identity)).as_bytes()).await.ok()?;
    let (mut to_browser, mut from_browser) = socket.split();
    let inward = async {
        loop {
            if let Message::Text(text) = tokio::time::timeout(SILENCE_LIMIT, from_browser.next()).await.ok()??.ok()? {
                site.pairing.device(token)?;
                to_gate.write_all((text.replace('\n', " ") + "\n").as_bytes()).await.ok()?;
            }
        }
    };
    let outward = async {
        let (mut lines, mut pings) = (Lines::new(from_gate), tokio::time::interval(PING_EVERY));
        loop {
            // A burst is flushed once.
            let line = match lines.next().now_or_never() {
                Some(line) => line,
                None => {
                    to_browser.flush().await.ok()?;
                    tokio::select! {
                        line = lines.next() => line,
                        _ = pings.tick() => { to_browser.feed(Message::Ping(Default::default())).await.ok()?; continue }
                    }
                }
            };
            if let Line::Whole(line) = line? {
                to_browser.feed(Message::Text(String::from_utf8(line).ok()?.into())).await.ok()?;
            }
        }
    };
    let unpaired = async {
        while site.pairing.device(token).is_some() {
            tokio::time::sleep(PAIRING_CHECK).await;
        }
    };
    tokio::select! {
        ended = inward => ended,
        ended = outward => ended,
        () = unpaired => None,
    }
}
