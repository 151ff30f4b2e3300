//! The ways to answer a request, and their keys.

use sayso_gate::Scope;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Approve,
    Reject,
    /// Reject, with what is typed.
    Feedback,
    /// Approve the command as it is edited.
    Amend,
    Grant(Scope),
    /// A grant for the project that lapses.
    GrantAWhile,
    Deny(Scope),
}

impl Purpose {
    pub fn of_key(letter: char) -> Option<Self> {
        Some(match letter {
            'y' => Self::Approve,
            'n' => Self::Reject,
            'f' => Self::Feedback,
            'e' => Self::Amend,
            's' => Self::Grant(Scope::Session),
            'p' => Self::Grant(Scope::Project),
            'a' => Self::Grant(Scope::Always),
            't' => Self::GrantAWhile,
            'S' => Self::Deny(Scope::Session),
            'P' => Self::Deny(Scope::Project),
            'A' => Self::Deny(Scope::Always),
            _ => return None,
        })
    }

    /// Whether words are likely to follow its key, which must then not be taken for keys themselves.
    pub fn invites_words(self) -> bool {
        self == Self::Feedback
    }

    pub(super) fn grants(self) -> bool {
        matches!(self, Self::Grant(_) | Self::GrantAWhile)
    }

    pub(super) fn stores_rules(self) -> bool {
        self.grants() || matches!(self, Self::Deny(_))
    }
}
