//! Carries Wire between a WebSocket and the gate: one message for each line.

use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{FutureExt, SinkExt, StreamExt};
use sayso_wire::{Line, Lines, rpc};
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::time::{Interval, timeout};

use super::pairing::{Device, Pairing};
use super::routes::Site;
use crate::process::{Input, Output};

/// The close code that tells a page that its device was revoked. It then clears its text and forgets its token.
const REVOKED: u16 = 4001;
const CLOSING_TIME: Duration = Duration::from_secs(2);
const PAIRING_CHECK: Duration = Duration::from_millis(200);
const PING_EVERY: Duration = Duration::from_secs(15);
/// A phone that has dropped off the network must not count as an open inbox for long.
const SILENCE_LIMIT: Duration = Duration::from_secs(45);

type ToBrowser = SplitSink<WebSocket, Message>;

/// The name that a device's answers are logged under.
#[derive(Serialize)]
struct Identity {
    name: String,
}

/// Ends when either side does, or when the device is unpaired.
pub async fn relay(browser: WebSocket, site: &Site, token: &str) {
    let (mut to_browser, mut from_browser) = browser.split();
    carry(&mut to_browser, &mut from_browser, site, token).await;
    if !site.pairing.is_paired(token) {
        // A page that misses this is turned away when it connects again.
        let _ = timeout(CLOSING_TIME, tell_revoked(to_browser, from_browser)).await;
    }
}

async fn carry(to_browser: &mut ToBrowser, from_browser: &mut SplitStream<WebSocket>, site: &Site, token: &str) {
    let Some(device) = site.pairing.device(token) else { return };
    let Some((from_gate, mut to_gate)) = (site.connect)().await else { return };
    let Ok(()) = identify(&mut to_gate, &device).await else { return };
    tokio::select! {
        _ = carry_to_gate(from_browser, &mut to_gate, &site.pairing, token) => {}
        _ = carry_to_browser(from_gate, to_browser) => {}
        () = until_unpaired(&site.pairing, token) => {}
    }
}

async fn tell_revoked(mut to_browser: ToBrowser, mut from_browser: SplitStream<WebSocket>) -> Result<()> {
    to_browser.send(Message::Close(Some(CloseFrame { code: REVOKED, reason: "revoked".into() }))).await?;
    // Closing with input unread resets the connection, and the browser could lose the code.
    while let Some(Ok(_)) = from_browser.next().await {}
    Ok(())
}

async fn identify(to_gate: &mut Output, device: &Device) -> Result<()> {
    let identity = Identity { name: format!("web ({})", device.name) };
    let message = serde_json::to_string(&rpc::notification("sayso/identify", identity))?;
    send_line(to_gate, message).await
}

async fn send_line(to_gate: &mut Output, mut line: String) -> Result<()> {
    line.push('\n');
    Ok(to_gate.write_all(line.as_bytes()).await?)
}

async fn carry_to_gate(
    from_browser: &mut SplitStream<WebSocket>,
    to_gate: &mut Output,
    pairing: &Pairing,
    token: &str,
) -> Result<()> {
    while let Some(message) = timeout(SILENCE_LIMIT, from_browser.next()).await? {
        let Message::Text(text) = message? else { continue };
        // An unpaired device gets nothing through, even before the next regular check.
        if !pairing.is_paired(token) {
            break;
        }
        send_line(to_gate, text.replace('\n', " ")).await?;
    }
    Ok(())
}

async fn carry_to_browser(from_gate: Input, to_browser: &mut ToBrowser) -> Result<()> {
    let mut lines = Lines::from_gate(from_gate);
    let mut pings = tokio::time::interval(PING_EVERY);
    while let Some(line) = next_line(&mut lines, &mut pings, to_browser).await? {
        let text = match line {
            Line::Whole(bytes) => String::from_utf8(bytes)?,
            Line::TooLong => serde_json::to_string(&rpc::failure((), rpc::Error::lost_message("it is too long")))?,
        };
        to_browser.feed(Message::Text(text.into())).await?;
    }
    Ok(())
}

/// Flushes only when it has to wait, so that a burst is flushed once. While it waits, it pings.
async fn next_line(lines: &mut Lines<Input>, pings: &mut Interval, to_browser: &mut ToBrowser) -> Result<Option<Line>> {
    loop {
        if let Some(ready) = lines.next().now_or_never() {
            return Ok(ready);
        }
        to_browser.flush().await?;
        tokio::select! {
            line = lines.next() => return Ok(line),
            _ = pings.tick() => to_browser.feed(Message::Ping(Bytes::new())).await?,
        }
    }
}

async fn until_unpaired(pairing: &Pairing, token: &str) {
    while pairing.is_paired(token) {
        tokio::time::sleep(PAIRING_CHECK).await;
    }
}
