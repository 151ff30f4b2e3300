//! What a member of a team says to a request.

use sayso_policy::Approver;

use crate::outcome::Outcome;

/// Whoever passes one to the gate has checked that it comes from `approver`, and is for the request as it was shown.
#[derive(Debug, Clone, PartialEq)]
pub struct Vote {
    pub request_id: String,
    /// This gate's own public key.
    pub asker: String,
    /// The public key of the member who answers.
    pub approver: String,
    pub approves: bool,
    pub feedback: Option<String>,
}

/// Where a request stands after a vote.
#[derive(Debug, Clone, PartialEq)]
pub enum Counted {
    /// It needs more approvals than these.
    Waiting { approved_by: Vec<Approver> },
    /// By this vote, or before it.
    Ended(Outcome),
}
