//! The methods that are about the daemon itself.

use sayso_gate::ApprovalRuntime;
use sayso_relay::VERSION;
use sayso_wire::Initialize;
use sayso_wire::rpc::Incoming;
use semver::Version;
use serde_json::{Value, json};

use super::Daemon;
use crate::daemon::control::{Method, Status};
use crate::daemon::team::standing;
use crate::daemon::troubles;
use crate::health;

impl Daemon {
    /// `None` for a message that is the gate's to answer.
    pub(super) fn own_method(&self, message: &Incoming<'_>) -> Option<Value> {
        let method = message.method.as_deref()?;
        if method == "initialize" {
            let needed = message.params::<Initialize>().ok()?.capabilities?.sayso?.needs_version?;
            if is_later_than_ours(&needed) {
                self.exit();
            }
            return None;
        }
        if let Some(result) = self.links.as_ref().and_then(|links| links.own_method(message)) {
            return Some(result);
        }
        if method == standing::METHOD {
            return Some(json!(self.standing.report()));
        }
        if method == troubles::METHOD {
            return Some(json!(health::troubles()));
        }
        if method.parse::<Method>().ok()? == Method::Stop {
            self.stop.notify_one();
        }
        let pending = self.runtime.as_ref().map_or(0, ApprovalRuntime::pending_count) + self.board.count();
        Some(json!(Status { running: true, pid: std::process::id(), version: VERSION.to_owned(), pending }))
    }
}

/// An earlier client is served, since its own daemon might not open the store.
fn is_later_than_ours(version: &str) -> bool {
    match (Version::parse(version), Version::parse(VERSION)) {
        (Ok(theirs), Ok(ours)) => theirs > ours,
        _ => false,
    }
}
