//! One rule, and where it came from.

use super::command::CommandPattern;
use super::notation::{self, DIGEST_PREFIX, Parsed, Pattern};
use super::tokens;
use super::wildcard::matches;
use crate::approvers::Demand;
use crate::decision::{RuleRef, Verdict};
use crate::effect::Kind;
use crate::file::digest;
use crate::glossary::Glossary;
use crate::mask::{Secrets, mask_secrets};

/// How much of a bad rule an error quotes.
const MAX_QUOTED_CHARACTERS: usize = 120;
/// What an editor makes of `--` and of quotes.
const LOOK_ALIKES: [char; 6] = ['–', '—', '‘', '’', '“', '”'];
const MAX_READABLE_BYTES: usize = 200;
/// A word as long as this may be a key.
const KEY_BYTES: usize = 32;

/// Why a text is not a rule, with a likely fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{rule}` is not a rule: {fix}")]
pub struct RuleError {
    rule: String,
    fix: String,
}

impl RuleError {
    fn new(text: &str, fix: impl Into<String>) -> Self {
        Self { rule: text.chars().take(MAX_QUOTED_CHARACTERS).collect(), fix: fix.into() }
    }
}

/// A rule such as `Bash(cargo test *)`, with the verdict that it gives.
#[derive(Debug, Clone)]
pub struct Rule {
    pub(crate) text: String,
    pub(crate) verdict: Verdict,
    pub(crate) origin: String,
    pub(crate) reason: Option<String>,
    /// Who must approve what it matches, if not the asker's own person.
    pub(crate) demand: Option<Demand>,
    pub(crate) is_admins: bool,
    pub(crate) pattern: Pattern,
    /// For a rule without a wildcard, the digest of the whole command that it spells.
    pub(crate) digest: Option<String>,
    /// The later `!` rules that take something out of it.
    pub(crate) exceptions: Vec<Self>,
    /// If it is a `!` rule: what it takes out, read as a rule of the opposite verdict.
    pub(super) as_exception: Option<Box<Self>>,
    /// The usual name of its tool.
    tool: String,
    source: Source,
    is_on_trial: bool,
    pub(super) fingerprint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Source {
    /// A policy file.
    Written,
    /// A grant for a project, or for all.
    LastingGrant,
    SessionGrant,
}

/// What a rule names by its digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Digested {
    Command,
    /// A call outside the sandbox.
    Unsandboxed,
}

impl Rule {
    pub fn parse(text: &str, verdict: Verdict, glossary: &Glossary) -> Result<Self, RuleError> {
        let cleaned = tokens::cleaned(text);
        let text = cleaned.trim();
        if let Some(excepted) = notation::without_mark(text) {
            return Self::exception(text, &excepted, verdict, glossary);
        }
        let Parsed { pattern, digest } =
            notation::parse(text, verdict, glossary).map_err(|fix| RuleError::new(text, fix))?;
        Ok(Self {
            text: text.to_owned(),
            verdict,
            origin: String::new(),
            reason: None,
            demand: None,
            is_admins: false,
            pattern,
            digest,
            exceptions: Vec::new(),
            as_exception: None,
            tool: glossary.usual_name(text.split('(').next().unwrap_or(text).trim()).to_owned(),
            source: Source::Written,
            is_on_trial: false,
            fingerprint: None,
        })
    }

    fn exception(text: &str, excepted: &str, verdict: Verdict, glossary: &Glossary) -> Result<Self, RuleError> {
        if notation::without_mark(excepted).is_some() {
            return Err(RuleError::new(text, "an exception takes one `!`"));
        }
        let opposite = if verdict == Verdict::Allow { Verdict::Deny } else { Verdict::Allow };
        let excepted = Self::parse(excepted, opposite, glossary).map_err(|error| RuleError::new(text, error.fix))?;
        let as_exception = Some(Box::new(excepted.clone()));
        Ok(Self { text: text.to_owned(), verdict, pattern: Pattern::Exact, digest: None, as_exception, ..excepted })
    }

    pub(super) fn is_exception_to(&self, earlier: &Self) -> bool {
        earlier.verdict == self.verdict && earlier.tool == self.tool && earlier.as_exception.is_none()
    }

    /// Whether the other rule would add nothing, as `Bash(rm -rf:*)` does not to `Bash(rm -rf *)`.
    pub fn already_says(&self, other: &Self) -> bool {
        let is_same = match (self.command_pattern(), other.command_pattern()) {
            (Some(own), Some(others)) => own.already_says(others),
            _ => self.text == other.text,
        };
        is_same && self.verdict == other.verdict
    }

    pub(super) fn without_exceptions(&self) -> Self {
        Self { exceptions: Vec::new(), ..self.clone() }
    }

    pub(crate) fn command_pattern(&self) -> Option<&CommandPattern> {
        match &self.pattern {
            Pattern::Command(pattern) => Some(pattern),
            _ => None,
        }
    }

    /// An allow rule that a person granted.
    pub fn grant(text: &str, glossary: &Glossary) -> Result<Self, RuleError> {
        let mut rule = Self::standing_alone(text, Verdict::Allow, glossary)?;
        // A grant of an MCP tool that is called `replace` must not come to cover every edit.
        if matches!(rule.pattern, Pattern::Tool(_)) && !rule.is_for_one_tool() {
            rule = Self::parse(text, Verdict::Allow, Glossary::empty())?;
        }
        Ok(Self { source: Source::LastingGrant, ..rule.if_of_use()? })
    }

    /// A deny rule that a person stored with a rejection. It works just like one in a policy file.
    pub fn denial(text: &str, glossary: &Glossary) -> Result<Self, RuleError> {
        let rule = Self::standing_alone(text, Verdict::Deny, glossary)?.if_of_use()?;
        Ok(rule.with_reason(Some("the user has rejected such calls".to_owned())))
    }

    fn standing_alone(text: &str, verdict: Verdict, glossary: &Glossary) -> Result<Self, RuleError> {
        let rule = Self::parse(text, verdict, glossary)?;
        if rule.as_exception.is_some() {
            return Err(RuleError::new(text, "an exception belongs in a policy file"));
        }
        Ok(rule)
    }

    fn if_of_use(self) -> Result<Self, RuleError> {
        match self.never_matches() {
            Some(why) => Err(RuleError { rule: self.text, fix: why.to_owned() }),
            None => Ok(self),
        }
    }

    /// The same grant, for one session alone.
    #[must_use]
    pub fn for_session(self) -> Self {
        Self { source: Source::SessionGrant, ..self }
    }

    /// Marks it as one that is only being tried, which its [`RuleRef`] then tells.
    #[must_use]
    pub fn on_trial(self) -> Self {
        Self { is_on_trial: true, ..self }
    }

    /// With a fingerprint, the rule holds only while the MCP tool stays the same.
    #[must_use]
    pub fn with_fingerprint(self, fingerprint: Option<String>) -> Self {
        Self { fingerprint, ..self }
    }

    /// `origin` tells a person where the rule stands.
    #[must_use]
    pub fn with_origin(self, origin: String) -> Self {
        Self { origin, ..self }
    }

    pub(crate) fn with_reason(self, reason: Option<String>) -> Self {
        Self { reason, ..self }
    }

    pub(crate) fn with_demand(self, demand: Option<Demand>) -> Self {
        Self { demand, ..self }
    }

    pub(crate) fn is_admins_denial(&self) -> bool {
        self.is_admins && self.verdict == Verdict::Deny
    }

    pub(crate) fn is_exception(&self) -> bool {
        self.as_exception.is_some()
    }

    pub(crate) fn is_unsandboxed(&self) -> bool {
        matches!(self.pattern, Pattern::Unsandboxed)
    }

    pub(crate) fn is_grant(&self) -> bool {
        self.source != Source::Written
    }

    pub(crate) fn is_session_grant(&self) -> bool {
        self.source == Source::SessionGrant
    }

    /// The rule for one whole command: readable if it is a few plain words, else its digest.
    pub(crate) fn exact_text(tool: &str, command: &str) -> String {
        let is_readable = (1..=MAX_READABLE_BYTES).contains(&command.len())
            && !command.starts_with(DIGEST_PREFIX)
            && !command.starts_with('!')
            && tokens::cleaned(command) == command
            && !command.contains(|c: char| "*'\"=?".contains(c) || c.is_control())
            && command.split([' ', '/']).all(|word| word.len() < KEY_BYTES)
            && mask_secrets(command) == command;
        if is_readable { format!("{tool}({command})") } else { format!("{tool}({DIGEST_PREFIX}{})", digest(command)) }
    }

    /// Whether it gives its command only as a digest, which tells a reader nothing.
    pub fn is_digest(&self) -> bool {
        self.digest.as_ref().is_some_and(|digest| self.text.contains(digest))
    }

    /// What kind of call the text of a rule stands for, if it is a digest.
    pub fn digested(text: &str) -> Option<Digested> {
        let (tool, inside) = text.split_once('(')?;
        let kind = if tool == "Unsandboxed" { Digested::Unsandboxed } else { Digested::Command };
        inside.starts_with(DIGEST_PREFIX).then_some(kind)
    }

    /// The rule in a form that holds no secret, such as those of the call that it is for, if there is one.
    pub fn storable_text(&self, secrets: &Secrets) -> Option<String> {
        if self.is_digest() || secrets.mask(&self.text) == self.text {
            return Some(self.text.clone());
        }
        Some(format!("{}({DIGEST_PREFIX}{})", self.written_tool(), self.digest.as_ref()?))
    }

    /// The one whole command that it spells, if it has no wildcard.
    pub fn spelled_command(&self) -> Option<&str> {
        self.digest.as_ref()?;
        let (_, rest) = self.text.split_once('(')?;
        rest.strip_suffix(')')
    }

    fn written_tool(&self) -> &str {
        self.text.split_once('(').map_or(&self.text, |(tool, _)| tool)
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn reference(&self) -> RuleRef {
        RuleRef { rule: self.text.clone(), origin: self.origin.clone(), is_on_trial: self.is_on_trial }
    }

    /// Why this rule is of no use on its own, if so.
    pub fn never_matches(&self) -> Option<&'static str> {
        let allows = self.verdict == Verdict::Allow;
        match &self.pattern {
            Pattern::Command(command) if allows && self.digest.is_none() && command.is_sequence() => {
                Some("each command of a chain or pipe is judged alone, so write one rule for each")
            }
            Pattern::Command(command) if command.text.contains(LOOK_ALIKES) && !allows => {
                Some("it holds a typographic dash or quote; type a plain one")
            }
            Pattern::Path { pattern, .. } if pattern.holds_variable() => {
                Some("variables are not expanded; use ~/ for home")
            }
            Pattern::Tool(tool) if tool.asks_for_unseen_argument() => {
                Some("rules see a call's command or path, and none of its other arguments")
            }
            Pattern::Tool(tool) if allows && tool.spans_servers() => {
                Some("in an allow rule, `*` in a tool's name must follow mcp__SERVER__")
            }
            _ => None,
        }
    }

    /// Whether this allow rule's wildcard stops short of some forms of its command.
    pub fn leaves_out_riskier_forms(&self) -> bool {
        self.verdict == Verdict::Allow
            && matches!(&self.pattern, Pattern::Command(command) if command.has_riskier_forms())
    }

    /// Whether this names a single tool, and not a server or every command, read, edit or fetch.
    pub fn is_for_one_tool(&self) -> bool {
        matches!(&self.pattern, Pattern::Tool(tool) if tool.is_for_one_tool())
    }

    /// Whether every call that `other` matches is plainly matched by this rule too.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        if self.text == other.text || self.text == other.written_tool() {
            return true;
        }
        let has_plain_wildcards = self.command_pattern().is_some() || !self.text.contains('(');
        has_plain_wildcards && matches(&self.text, &other.text)
    }

    /// Matches the rules that speak of a whole tool, a host or an action.
    pub(crate) fn names(&self, effect: &Kind<'_>, glossary: &Glossary) -> bool {
        match (&self.pattern, effect) {
            (Pattern::Host(pattern), Kind::Fetch { host, port }) => pattern.matches(host, *port, self.verdict),
            (Pattern::Variable(pattern), Kind::Variable(name)) => matches(pattern, name),
            (Pattern::Action(pattern), Kind::Action(action)) => matches(pattern, action),
            // A tool that is only called `write` may do anything.
            (Pattern::Tool(pattern), Kind::Tool(_)) if self.verdict == Verdict::Allow && pattern.is_for_a_kind() => {
                false
            }
            (Pattern::Tool(pattern), _) => {
                pattern.matches(effect, glossary) && self.never_matches().is_none() && !self.has_lapsed(effect)
            }
            _ => false,
        }
    }

    /// Whether the tool has changed since it was granted.
    fn has_lapsed(&self, effect: &Kind<'_>) -> bool {
        match (&self.fingerprint, effect) {
            (Some(granted), Kind::Tool(tool)) => tool.fingerprint != Some(granted),
            _ => false,
        }
    }
}
