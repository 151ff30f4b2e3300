//! What the policy is told of agents, since it knows none itself.

/// The names and files of the agents that may call. The default has none.
///
/// Files are given in lower case, as parts of a path: a leading `/` marks the start of a name, and a final `/` its end.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Glossary {
    pub tool_names: Vec<OtherName>,
    /// Files that hold keys.
    pub secrets: Vec<&'static str>,
    /// Files whose contents an agent later runs.
    pub run_later: Vec<&'static str>,
    /// Files that hold a hook, or can switch one off.
    pub hook_settings: Vec<&'static str>,
    /// The folders of those files. Replacing or removing one changes the settings in it.
    pub settings_folders: Vec<&'static str>,
}

/// An agent's name for a tool that rules know by another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct OtherName {
    pub name: &'static str,
    /// Such as `Bash`, `Edit` or `Agent`.
    pub means: &'static str,
}

static EMPTY: Glossary = Glossary {
    tool_names: Vec::new(),
    secrets: Vec::new(),
    run_later: Vec::new(),
    hook_settings: Vec::new(),
    settings_folders: Vec::new(),
};

impl Glossary {
    pub fn empty() -> &'static Self {
        &EMPTY
    }

    /// The name that rules know a tool by.
    pub fn usual_name<'name>(&self, tool: &'name str) -> &'name str {
        let other = self.tool_names.iter().find(|other| other.name == tool);
        other.map_or(tool, |other| other.means)
    }
}
