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

    /// Whether its key is the answer. The others only open a form, so they never come too soon.
    pub fn decides_at_once(self) -> bool {
        matches!(self, Self::Approve | Self::Reject)
    }

    pub(super) fn grants(self) -> bool {
        matches!(self, Self::Grant(_) | Self::GrantAWhile)
    }
}
