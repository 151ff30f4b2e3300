//! All that must be known of an agent. Nothing here has a default, so the compiler refuses one that leaves a part out.

mod acp;
mod amending;
mod hook;
pub mod json_hooks;
mod replies;
mod settings;
mod surroundings;
pub mod transcript;
mod wrapping;

pub use acp::{AcpCall, AcpContent, AcpDialect, AcpUpdate, Recognised};
pub use amending::{Amending, Telling};
pub use hook::{Heard, HookDialect, HookEvent, Moment, OwnPrompt, Start, Told, event_name, parse_input};
pub use replies::{Permission, additional_context, allow_updated, at_prompt, permission};
use sayso_gate::{Ask, Dialect};
use sayso_policy::OtherName;
use serde_json::Value;
pub use settings::{Gap, Installed, Settings, read_json, read_toml};
pub use surroundings::Surroundings;
pub use wrapping::{PrefixSetting, Rewriting, Sandboxing, Wrapping, command_in, set_command};

use super::tools::{Class, Folders, Spelling, Tool, Use};

pub struct Agent {
    /// On the command line, and in the log. Its program has the same name.
    pub name: &'static str,
    /// Every tool of its own. One that is not listed needs a rule that names it.
    pub tools: &'static [Tool],
    /// Its names for the tools that rules know by another. In a rule, each stands for that tool of every agent.
    pub other_names: &'static [OtherName],
    pub spelling: Spelling,
    pub shell: Shell,
    pub files: Files,
    pub hook: HookDialect,
    pub acp: AcpDialect,
    pub settings: Settings,
}

/// Which shell runs an agent's commands.
#[derive(Clone, Copy)]
pub enum Shell {
    Bash,
    /// The person's own.
    Users,
    /// The person's own, or one that the model picks without a door being told.
    Picked,
}

impl Shell {
    /// An agent's settings can name another shell than `users_shell`, so that is never taken for sure.
    pub fn dialect(self, users_shell: &str) -> Dialect {
        match self {
            Self::Bash => Dialect::Bash,
            Self::Users if matches!(users_shell, "bash" | "zsh") => Dialect::BashOrZsh,
            Self::Users | Self::Picked => Dialect::Any,
        }
    }
}

/// The files of an agent's that the policy must know, in the form of a [`Glossary`](sayso_policy::Glossary).
pub struct Files {
    pub secrets: &'static [&'static str],
    pub run_later: &'static [&'static str],
    pub hook_settings: &'static [&'static str],
    pub settings_folders: &'static [&'static str],
}

pub const fn other_name(name: &'static str, means: &'static str) -> OtherName {
    OtherName { name, means }
}

impl Agent {
    /// `None` for a tool that is not its own.
    pub fn class_of(&self, tool: &str) -> Option<Class> {
        self.tools.iter().find(|listed| listed.names.contains(&tool)).map(|listed| listed.class)
    }

    /// The reason that the model gave among a tool's arguments. For other tools, such a word names their own data.
    pub fn claim_in(&self, tool: &str, arguments: &Value) -> Option<String> {
        let key = match self.class_of(tool)? {
            Class::Shell(_) => "description",
            Class::Edit(_) => "instruction",
            _ => return None,
        };
        Some(arguments.get(key)?.as_str()?.to_owned())
    }

    pub fn using<'a>(
        &self,
        tool: &'a str,
        arguments: &'a Value,
        folders: Folders<'a>,
        users_shell: &'a str,
    ) -> Use<'a> {
        let shell = match self.shell {
            Shell::Bash => "bash",
            Shell::Users | Shell::Picked => users_shell,
        };
        Use { tool, arguments, folders, spelling: self.spelling, shell, is_over: false }
    }

    /// An error says why the call is refused outright.
    pub fn describe(&self, used: &Use<'_>) -> Result<Ask, String> {
        used.ask(self.class_of(used.tool))
    }
}
