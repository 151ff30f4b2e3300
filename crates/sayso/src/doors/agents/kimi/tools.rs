//! Kimi's tools, and what the gate takes each for.

use std::path::{Path, PathBuf};

use sayso_gate::Call;
use serde::Deserialize;

use crate::doors::tools::{
    Class, OneOrMany, Reading, Replacement, Searched, Tool, Unclear, Use, fetch, listing, search,
};

/// The older CLI names an MCP tool without its server, so only these very names are its own.
#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    Tool { names: &["Bash", "Shell"], class: Class::Shell(bash) },
    Tool { names: &["Read", "ReadFile", "ReadMediaFile"], class: Class::Read(read) },
    Tool { names: &["Glob"], class: Class::Read(glob) },
    Tool { names: &["Grep"], class: Class::Read(grep) },
    Tool { names: &["Write", "WriteFile"], class: Class::Edit(write) },
    Tool { names: &["Edit", "StrReplaceFile"], class: Class::Edit(edit) },
    Tool { names: &["FetchURL"], class: Class::Fetch(fetch) },
    Tool { names: &["Agent", "AgentSwarm", "Task"], class: Class::Subagent(subagent) },
    Tool { names: &["AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "NotifyUser"], class: Class::Question },
    Tool {
        names: &[
            "CreateGoal", "CronList", "GetGoal", "SendDMail", "SetGoalBudget", "SetTodoList", "Skill", "TaskList",
            "TaskOutput", "TaskStop", "Think", "TodoList", "UpdateGoal", "WaitFor",
        ],
        class: Class::Harmless,
    },
    Tool { names: &["CronCreate", "CronDelete", "SearchWeb", "WebSearch"], class: Class::Other },
];

fn bash(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: &'a str,
        cwd: Option<&'a str>,
    }
    let Arguments { command, cwd } = used.arguments()?;
    used.run(command, cwd.filter(|_| used.tool == "Bash"))
}

/// The two Kimis would open different files for a path with a `\`, or one that starts with `~NAME`.
fn path_of(used: &Use<'_>, spelled: &str) -> Result<PathBuf, Unclear> {
    let path = used.path(spelled);
    let for_older_cli = used.folders.with_home(spelled);
    let is_older_only = ["ReadFile", "WriteFile", "StrReplaceFile"].contains(&used.tool);
    let names_a_home = spelled.starts_with('~') && !Path::new(spelled).starts_with("~") && !path.exists();
    if names_a_home || (path != for_older_cli && (is_older_only || for_older_cli.exists())) {
        return Err(Unclear::Refused(format!("`{spelled}` can be read in two ways. Give the plain, whole path")));
    }
    Ok(path)
}

fn read(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
    }
    let Arguments { path } = used.arguments()?;
    used.does(Call::Read { path: path_of(used, path)? })
}

fn glob(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "directory")]
        path: Option<&'a str>,
        #[serde(default)]
        pattern: &'a str,
    }
    let Arguments { path, pattern } = used.arguments()?;
    used.does(listing(&path_of(used, path.unwrap_or_default())?, pattern)?)
}

fn grep(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: Option<&'a str>,
        glob: Option<&'a str>,
        #[serde(default)]
        include_ignored: bool,
    }
    let Arguments { path, glob, include_ignored } = used.arguments()?;
    let files = if include_ignored { Searched::All } else { Searched::Tracked { glob } };
    used.does(search(path_of(used, path.unwrap_or_default())?, files))
}

fn write(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
        content: &'a str,
        mode: Option<&'a str>,
    }
    let Arguments { path, content, mode } = used.arguments()?;
    let path = path_of(used, path)?;
    if mode == Some("append") { used.append(path, content) } else { used.write(path, content) }
}

fn edit(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
    }
    #[derive(Deserialize)]
    struct Edit<'a> {
        #[serde(alias = "old")]
        old_string: &'a str,
        #[serde(alias = "new")]
        new_string: &'a str,
        #[serde(default)]
        replace_all: bool,
    }
    let Arguments { path } = used.arguments()?;
    let path = path_of(used, path)?;
    let given = if used.tool == "StrReplaceFile" { &used.arguments["edit"] } else { used.arguments };
    let Ok(edits) = OneOrMany::<Edit<'_>>::deserialize(given) else { return used.edit_as_given(path) };
    let edits = edits.into_list();
    let replacements: Vec<Replacement<'_>> = edits
        .iter()
        .map(|edit| Replacement { old: edit.old_string, new: edit.new_string, all: edit.replace_all })
        .collect();
    used.replace(path, &replacements)
}

fn subagent(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "subagent_name")]
        subagent_type: Option<&'a str>,
    }
    let Arguments { subagent_type } = used.arguments()?;
    used.subagent(subagent_type.unwrap_or("coder"))
}
