//! Rules that a person stored with an answer, and whom they are for.

use std::path::{Path, PathBuf};

use sayso_policy::{Glossary, Rule, RuleError, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::session::SessionKey;
use crate::wording::rule_in_words;

/// How far a grant reaches.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    #[default]
    Session,
    /// The project, in all its worktrees.
    Project,
    Always,
}

impl Scope {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// An allow rule that a person granted, or a deny rule that they stored with a rejection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub id: String,
    pub rule: String,
    #[serde(flatten)]
    #[schemars(with = "WrittenHolder")]
    pub holder: Holder,
    /// For an MCP tool, the digest of its description and schema when it was granted.
    pub fingerprint: Option<String>,
    /// Milliseconds since 1970.
    pub granted_at: i64,
    /// The rule refuses calls, in place of allowing them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub denies: bool,
    /// When it ends by itself, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapses_at: Option<i64>,
    /// For a rule that is a digest, the masked text of its command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<String>,
}

impl Grant {
    pub(crate) fn as_rule(&self, glossary: &Glossary) -> Result<Rule, RuleError> {
        let scope = self.holder.scope();
        let (verdict, noun) = if self.denies { (Verdict::Deny, "denial") } else { (Verdict::Allow, "grant") };
        let rule = rule_of(&self.rule, verdict, glossary)?
            .with_origin(format!("{} {noun} {}", scope.name(), self.id))
            .with_fingerprint(self.fingerprint.clone());
        Ok(if scope == Scope::Session && !self.denies { rule.for_session() } else { rule })
    }

    /// Its rule, or what that stands for if it is a digest.
    pub fn words(&self) -> String {
        rule_in_words(&self.rule, self.stands_for.as_deref())
    }

    /// How the log names it.
    pub(crate) fn title(&self) -> String {
        format!("{} ({}, id {})", self.words(), self.holder.scope().name(), self.id)
    }
}

pub(crate) fn rule_of(text: &str, verdict: Verdict, glossary: &Glossary) -> Result<Rule, RuleError> {
    if verdict == Verdict::Allow { Rule::grant(text, glossary) } else { Rule::denial(text, glossary) }
}

/// Whose calls a grant covers.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "WrittenHolder", try_from = "WrittenHolder")]
pub enum Holder {
    /// One session, while it works in this project.
    Session {
        key: SessionKey,
        project: PathBuf,
    },
    Project(PathBuf),
    Everyone,
}

impl Holder {
    /// The holder of a grant that is made for a call of this session.
    pub fn new(scope: Scope, session: &SessionKey, project: &Path) -> Self {
        match scope {
            Scope::Session => Self::Session { key: session.clone(), project: project.to_owned() },
            Scope::Project => Self::Project(project.to_owned()),
            Scope::Always => Self::Everyone,
        }
    }

    pub fn scope(&self) -> Scope {
        match self {
            Self::Session { .. } => Scope::Session,
            Self::Project(_) => Scope::Project,
            Self::Everyone => Scope::Always,
        }
    }

    pub(crate) fn includes(&self, session: &SessionKey, project: &Path) -> bool {
        match self {
            Self::Session { key, project: own } => key == session && own == project,
            Self::Project(own) => own == project,
            Self::Everyone => true,
        }
    }
}

/// A holder as Wire and the store give it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct WrittenHolder {
    pub scope: Scope,
    /// The project's folder, or for a session the JSON list of agent, session and that folder. Empty for a grant that
    /// holds always.
    pub holder: String,
}

impl From<Holder> for WrittenHolder {
    fn from(holder: Holder) -> Self {
        let text = match &holder {
            Holder::Session { key, project } => {
                serde_json::json!([key.agent, key.session, project.to_string_lossy()]).to_string()
            }
            Holder::Project(project) => project.to_string_lossy().into_owned(),
            Holder::Everyone => String::new(),
        };
        Self { scope: holder.scope(), holder: text }
    }
}

impl TryFrom<WrittenHolder> for Holder {
    type Error = serde_json::Error;

    fn try_from(written: WrittenHolder) -> serde_json::Result<Self> {
        Ok(match written.scope {
            Scope::Session => {
                let (agent, session, project) = serde_json::from_str(&written.holder)?;
                Self::Session { key: SessionKey { agent, session }, project }
            }
            Scope::Project => Self::Project(written.holder.into()),
            Scope::Always => Self::Everyone,
        })
    }
}

/// Withdraws a grant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revocation {
    pub id: String,
    /// Who withdraws it, and from where.
    #[serde(default)]
    pub by: String,
}

impl Revocation {
    pub fn of(id: impl Into<String>) -> Self {
        Self { id: id.into(), by: String::new() }
    }
}
