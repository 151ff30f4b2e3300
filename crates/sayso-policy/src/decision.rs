//! A verdict with its reasons.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::bounds::Bounds;
use crate::footprint::Footprint;
use crate::leads::Lead;
use crate::quorum::Quorum;

/// Ordered from the most to the least permissive.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

/// What decided. Among parts with one verdict, the last in this order speaks for the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// It does nothing that needs leave.
    NoEffect,
    ReadOnly,
    /// Nothing else fits.
    Default,
    AllowRule,
    Grant,
    Yolo,
    Afk,
    /// A sandbox holds it in, or it is an edit in the workspace under `default = "sandbox"`.
    Sandbox,
    /// The agent has a check of its own, or a way round the gate, that only a person may answer for.
    AgentsOwn,
    /// A deny or ask rule might match, and that cannot be told.
    Doubt,
    AskRule,
    /// It changes Sayso's files or a hook's settings, or answers a request.
    ChangesGate,
    BrokenPolicy,
    /// Plan mode, in which only reads run.
    Plan,
    DenyRule,
}

/// A rule and where it stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RuleRef {
    pub rule: String,
    /// `file:line`, or the name of a grant.
    pub origin: String,
    /// It is not in force, but is being tried for a preview.
    #[serde(skip)]
    pub is_on_trial: bool,
}

impl fmt::Display for RuleRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.rule, self.origin)
    }
}

/// How much harm a part may do, the least first. It orders what a person is told, and decides nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Danger {
    #[default]
    Usual,
    /// It is not understood, or reaches another machine or a file outside the workspace.
    Notable,
    /// It is a riskier form of its program, or leaves a sandbox.
    Risky,
    /// It may do what cannot be taken back, reads a secret file, or changes the gate.
    Grave,
}

impl Danger {
    fn is_usual(&self) -> bool {
        *self == Self::Usual
    }
}

/// An effect on a path, for those who spell the path their own way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PathEffect {
    /// Such as `reads files under`.
    pub verb: String,
    /// With no link in it.
    pub path: PathBuf,
}

/// A path of a tool's call that leads elsewhere than it seems to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub written: PathBuf,
    /// With no link in it.
    pub real: PathBuf,
}

/// One effect of a call, and how it was judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    /// The piece of the command that has this effect. Empty for other tools.
    pub source: String,
    pub effect: String,
    pub verdict: Verdict,
    pub basis: Basis,
    pub reason: String,
    pub rule: Option<RuleRef>,
    /// Where it stands in the command, in bytes. For a part of a nested text, such as a substitution or the script of
    /// `bash -c`, that is the command around it. Like the fields below, it is left out of an allowed part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Range<usize>>,
    #[serde(default, skip_serializing_if = "Danger::is_usual")]
    pub danger: Danger,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_path: Option<PathEffect>,
}

impl Part {
    /// It is greater for a part that a person should hear of sooner.
    pub fn gravity(&self) -> impl Ord + use<> {
        (self.verdict, self.danger == Danger::Grave, self.basis, self.danger)
    }
}

/// The verdict on a whole call: that of its strictest part.
#[must_use]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub verdict: Verdict,
    pub basis: Basis,
    pub reason: String,
    pub rule: Option<RuleRef>,
    /// Rules that would together cover the call. Empty unless it asks and a grant could help.
    pub suggested: Vec<String>,
    /// Rules that would deny the worst of what makes it ask. A preview of a denial gives them.
    #[serde(skip)]
    pub denials: Vec<String>,
    pub parts: Vec<Part>,
    /// Empty for a command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    /// One for each group that a matching rule names with `by`. All must be met, and nobody else can approve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quorums: Vec<Quorum>,
    /// If it runs, a sandbox holds it in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
    /// Those of Sayso's sandbox, with all opened that the call plainly needs. They hold only if the call is allowed.
    #[serde(skip)]
    pub bounds: Option<Arc<Bounds>>,
    /// `None` if it needs no checkpoint.
    #[serde(skip)]
    pub footprint: Option<Arc<Footprint>>,
    /// Empty unless it asks.
    #[serde(skip)]
    pub leads: Vec<Lead>,
}

impl Decision {
    pub(crate) fn new(verdict: Verdict, basis: Basis, reason: impl Into<String>) -> Self {
        Self {
            verdict,
            basis,
            reason: reason.into(),
            rule: None,
            suggested: Vec::new(),
            denials: Vec::new(),
            parts: Vec::new(),
            links: Vec::new(),
            quorums: Vec::new(),
            sandboxed: false,
            bounds: None,
            footprint: None,
            leads: Vec::new(),
        }
    }

    /// For a call that could not be judged.
    pub fn doubt(why: &str) -> Self {
        Self::new(Verdict::Ask, Basis::Doubt, why)
    }

    /// Whether a person must answer every time, whatever grants and modes say.
    pub fn once_only(&self) -> bool {
        self.verdict == Verdict::Ask && self.basis >= Basis::AgentsOwn
    }

    /// Whether it must not be left to the agent, which might run it unasked.
    pub fn is_guarded(&self) -> bool {
        self.verdict == Verdict::Ask && self.basis >= Basis::Doubt
    }
}
