//! The ways to answer a request, and their keys.

use sayso_gate::{Request, Scope};
use sayso_wire::view::Answers;

use crate::inboxes::view::far;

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

    /// Why a request cannot be answered so, because of whose it is.
    pub fn objection(self, request: &Request) -> Option<&'static str> {
        match (far::answers(request), self) {
            (Answers::Any, _) | (_, Self::Reject | Self::Feedback) | (Answers::YesOrNo, Self::Approve) => None,
            (Answers::YesOrNo, _) => Some("A request from the team takes only yes or no."),
            (Answers::OnlyNo, _) => Some("Others must approve that. You can only reject it, with n or f."),
        }
    }

    pub(super) fn stores_rules(self) -> bool {
        self.grants() || matches!(self, Self::Deny(_))
    }

    pub(super) fn grants(self) -> bool {
        matches!(self, Self::Grant(_) | Self::GrantAWhile)
    }
}
