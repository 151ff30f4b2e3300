//! Who must approve a call, when that is not the asker's own person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One entry of a group under `[approvers]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Approver {
    /// The public key, as `sayso team key` prints it.
    pub key: String,
    /// What follows the key in the policy file. Keys with one name are one person's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// So many different people of one group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quorum {
    pub group: String,
    pub approvals: usize,
    pub approvers: Vec<Approver>,
}
