//! What a person needs to know of a request, besides its call.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::binding::BoundFile;
use crate::hazard::Hazard;

/// Its texts are masked, and none of them goes to a webhook.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Context {
    /// The top of the checkout that the call is made in.
    pub worktree: Option<PathBuf>,
    /// Its name, or words such as `detached at 1a2b3c4`.
    pub branch: Option<String>,
    /// The session's.
    pub title: Option<String>,
    /// The user's latest.
    pub prompt: Option<String>,
    /// The agent's own reason for the call, which nothing has checked.
    pub claim: Option<String>,
    pub behind: Vec<Behind>,
    /// The worst commands in the shell scripts, entries and recipes of `behind`, the worst first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hazards: Vec<Hazard>,
    /// The files whose text is in `behind`. If one changes before a person approves, the call is refused.
    #[serde(skip)]
    pub bound_to: Vec<BoundFile>,
    /// When its asker gives up, in milliseconds since 1970.
    pub deadline: Option<i64>,
    /// Its asker can run another command in place of this one.
    pub may_be_amended: bool,
    /// The keys in its quorums that are the asker's own person's, who cannot approve.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_keys: Vec<String>,
}

/// What a part of a command stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Behind {
    /// A script, an entry of `package.json` or a target of make.
    Body {
        /// Such as `npm run build`.
        name: String,
        file: PathBuf,
        text: String,
        /// There is more than `text`.
        is_cut: bool,
        /// The target's own rules could not be picked out, so `text` is the file itself.
        #[serde(default)]
        has_other_rules: bool,
        /// Something that runs before it may change the file.
        #[serde(default)]
        may_change: bool,
    },
    Deletion {
        /// The parts of the command that are counted. Others may remove more. Empty for a tool.
        #[serde(default)]
        commands: Vec<String>,
        files: usize,
        /// Those of them that git cannot bring back as they are. `None` if that cannot be told.
        uncommitted: Option<usize>,
        /// Counting stopped early, so there are at least so many.
        is_cut: bool,
    },
    Push {
        /// Such as `origin/main`.
        destination: String,
        count: usize,
        /// The latest of them, each as its short id and subject.
        commits: Vec<String>,
        /// How many commits of the destination it would drop, as far as they have been fetched.
        dropped: usize,
        /// The command may commit first, and what it commits is not counted.
        #[serde(default)]
        follows_commit: bool,
    },
}
