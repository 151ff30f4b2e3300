//! What the asking agent does about a call by itself. The gate never makes it less careful than that.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::effect::Access;
use crate::footprint::Cover;
use crate::place::{Place, Target, resolve};
use crate::sensitive::Folded;
use crate::shell::Dialect;

/// What would hold a command in, under `default = "sandbox"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// Nothing, so the default is to ask.
    #[default]
    None,
    /// Sayso's sandbox: the door promises to run the command within the bounds that it is given.
    Sayso,
    /// The agent's own sandbox.
    Agent,
    /// Nothing: a command in Sayso's sandbox asks to run this program outside, as one that acts as the user.
    Leaving,
}

/// What an agent does about a call by itself. The default is an agent with no checks of its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conduct {
    pub confinement: Confinement,
    /// The agent has its own reason to ask, which only a person or a grant for this session may answer.
    pub agent_insists: bool,
    /// Why only a person may let it do more than read, as in its own plan mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_person: Option<String>,
    /// Files that it asks about before it changes them, as parts of a path in lower case, such as `/.vscode/`. Only a
    /// person, or a grant that names one, lets it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protected: Vec<String>,
    /// Parts of a path that do not count towards `protected`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unprotected: Vec<String>,
    /// Folders of its own, which it reads unasked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_folders: Vec<PathBuf>,
    /// Folders of its own, in which it also writes Markdown files unasked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes_folders: Vec<PathBuf>,
    /// It can type into a running command, and no door sees that.
    pub types_unseen: bool,
    /// The shells that may run its commands.
    pub shell: Dialect,
    /// More names of the tool that makes the call. A deny or ask rule on one of them holds too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_names: Vec<String>,
    #[serde(skip)]
    pub cover: Cover,
    /// Have the decision suggest `denials`. Few answers need them, and they take a third of its time.
    #[serde(skip)]
    pub wants_denials: bool,
}

impl Conduct {
    /// Whether the agent does this unasked, in a folder of its own.
    pub(crate) fn is_own_business(&self, access: Access, target: &Target) -> bool {
        let is_in = |folders: &[PathBuf], path: &Path| folders.iter().any(|folder| path.starts_with(resolve(folder)));
        match access {
            Access::List | Access::Read => {
                is_in(&self.own_folders, &target.real) || is_in(&self.notes_folders, &target.real)
            }
            Access::Write => target.all_reached(access, |path| {
                path.extension().is_some_and(|ending| ending == "md") && is_in(&self.notes_folders, path)
            }),
            Access::Mention | Access::WorkIn => false,
        }
    }

    /// The name by which the agent protects a file from this access, if it does.
    pub(crate) fn protected_name(&self, access: Access, target: &Target, place: &Place) -> Option<String> {
        if access != Access::Write || self.protected.is_empty() {
            return None;
        }
        [&target.real, &target.entry, &target.written].into_iter().find_map(|path| {
            // The folders above the workspace say nothing of the files in it.
            let path = place.roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path);
            let folded = Folded::of(path).without(&self.unprotected);
            folded.name_matching(&self.protected).map(str::to_owned)
        })
    }
}
