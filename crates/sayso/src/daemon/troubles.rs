//! Asks the daemon for the last error of each of its parts.

use std::time::Duration;

use sayso_gate::Home;
use sayso_relay::socket;
use sayso_wire::Lines;
use serde_json::json;
use tokio::net::UnixStream;

use super::calling::call;
use crate::health::{self, Troubles};

pub(super) const METHOD: &str = "sayso/troubles";
const PATIENCE: Duration = Duration::from_secs(2);

/// If no daemon answers, they are those that the last one saved.
pub async fn of(home: &Home) -> Troubles {
    match tokio::time::timeout(PATIENCE, ask(home)).await {
        Ok(Some(troubles)) => troubles,
        Ok(None) | Err(_) => health::saved(home),
    }
}

async fn ask(home: &Home) -> Option<Troubles> {
    let mut stream = UnixStream::connect(socket::path(home).ok()?).await.ok()?;
    let (input, mut output) = stream.split();
    call(&mut Lines::new(input), &mut output, METHOD, json!({})).await.ok()
}
