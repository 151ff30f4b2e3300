//! Which shells may run a text. Sayso parses it as bash, and must know where another shell would read it otherwise.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The shells that may run a command. It is understood only as far as it is for each of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    Bash,
    Zsh,
    Dash,
    /// A person's own shell.
    #[default]
    BashOrZsh,
    /// What `sh` is.
    BashOrDash,
    /// Any of the three, or a relative such as ksh.
    Any,
}

impl Dialect {
    /// That of the shell with this name.
    pub fn of_program(name: &str) -> Self {
        match name {
            "bash" => Self::Bash,
            "zsh" => Self::Zsh,
            "dash" => Self::Dash,
            "sh" => Self::BashOrDash,
            _ => Self::Any,
        }
    }

    pub(crate) fn may_be_zsh(self) -> bool {
        matches!(self, Self::Zsh | Self::BashOrZsh | Self::Any)
    }

    pub(crate) fn may_be_dash(self) -> bool {
        matches!(self, Self::Dash | Self::BashOrDash | Self::Any)
    }

    /// The others, if it is zsh or others.
    pub(crate) fn besides_zsh(self) -> Option<Self> {
        match self {
            Self::BashOrZsh => Some(Self::Bash),
            Self::Any => Some(Self::BashOrDash),
            Self::Bash | Self::Zsh | Self::Dash | Self::BashOrDash => None,
        }
    }
}
