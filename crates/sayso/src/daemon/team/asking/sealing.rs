//! Makes the message that approvers are shown.

use anyhow::{Result, ensure};
use sayso_gate::Request;

use crate::daemon::team::key::Key;
use crate::daemon::team::message::{self, Asked, Notice, Signed};
use crate::daemon::team::subjects::MAX_REQUEST_BYTES;
use crate::daemon::team::user_at_host;

/// A broker counts a message's headers too.
const HEADER_BYTES: usize = 128;

/// The request is sent whole or not at all. The error says why not, for its asker.
pub fn seal(request: &Request, key: &Key, max_payload: usize) -> Result<Signed> {
    let limit = max_payload.min(MAX_REQUEST_BYTES).saturating_sub(HEADER_BYTES);
    let unmasked = serde_json::to_vec(&(&request.ask, &request.context.bound_to))?;
    // Masking a huge call would take long, to no end.
    check_size(unmasked.len(), limit)?;
    let mut masked = request.masked()?;
    masked.context.deadline = None;
    let asked = Asked { machine: user_at_host(), request: masked, seal: key.private_digest(&unmasked) };
    let signed = message::sign(&Notice::Asked(asked.into()), key)?;
    check_size(signed.bytes.len(), limit)?;
    Ok(signed)
}

fn check_size(bytes: usize, limit: usize) -> Result<()> {
    ensure!(bytes <= limit, "it is larger than the {} KiB that the broker carries. Split it up", limit.div_ceil(1024));
    Ok(())
}
