//! Claude Code's tools, and what the gate takes each for.

use sayso_gate::Ask;
use serde::Deserialize;
use serde_json::Value;

use crate::doors::tools::{Class, Reading, Replacement, Searched, Tool, Unclear, Use, fetch, listing, search};

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    Tool { names: &["Bash"], class: Class::Shell(bash) },
    Tool { names: &["Monitor"], class: Class::Shell(monitor) },
    Tool { names: &["Read", "NotebookRead", "LSP"], class: Class::Read(read) },
    Tool { names: &["Glob", "LS"], class: Class::Read(glob) },
    Tool { names: &["Grep"], class: Class::Read(grep) },
    Tool { names: &["Write"], class: Class::Edit(write) },
    Tool { names: &["Edit", "MultiEdit"], class: Class::Edit(edit) },
    Tool { names: &["NotebookEdit"], class: Class::Edit(edit_notebook) },
    Tool { names: &["WebFetch"], class: Class::Fetch(fetch) },
    Tool { names: &["Agent", "Task"], class: Class::Subagent(subagent) },
    Tool { names: &["PowerShell"], class: Class::Varies(power_shell) },
    Tool { names: &["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"], class: Class::Question },
    Tool {
        names: &[
            "BashOutput", "CronList", "GetGoal", "ListAgents", "ListMcpResourcesTool", "McpTaskCheck", "ReadNotifications",
            "RefreshMcpTools", "ReportFindings", "ScheduleWakeup", "SendUserMessage", "Skill", "StructuredOutput",
            "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite", "ToolSearch",
            "WaitForMcpServers",
        ],
        class: Class::Harmless,
    },
    Tool {
        names: &[
            "CronCreate", "CronDelete", "EnterWorktree", "ExitWorktree", "ReadMcpResourceDirTool", "ReadMcpResourceTool",
            "SendMessage", "WebSearch", "Workflow",
        ],
        class: Class::Other,
    },
];

fn bash(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: &'a str,
    }
    let Arguments { command } = used.arguments()?;
    Ok(with_sandbox_flag(used, used.run(command, None)?))
}

fn power_shell(used: &Use<'_>) -> Reading {
    Ok(with_sandbox_flag(used, used.opaque()))
}

/// The hook is not told whether the sandbox is on, so the flag always counts.
fn with_sandbox_flag(used: &Use<'_>, ask: Ask) -> Ask {
    if has_sandbox_flag(used.arguments) { ask.unsandboxed() } else { ask }
}

pub(super) fn has_sandbox_flag(arguments: &Value) -> bool {
    !matches!(arguments["dangerouslyDisableSandbox"], Value::Null | Value::Bool(false))
}

fn monitor(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: Option<&'a str>,
        ws: Option<Address<'a>>,
    }
    match used.arguments()? {
        Arguments { command: Some(_), ws: None } => bash(used),
        Arguments { command: None, ws: Some(Address { url }) } => used.fetch(url),
        Arguments { .. } => Err(Unclear::Arguments),
    }
}

#[derive(Deserialize)]
struct Address<'a> {
    url: &'a str,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(alias = "notebook_path", alias = "filePath")]
    file_path: &'a str,
}

fn read(used: &Use<'_>) -> Reading {
    let File { file_path } = used.arguments()?;
    used.read(file_path)
}

fn glob(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: Option<&'a str>,
        #[serde(default)]
        pattern: &'a str,
    }
    let Arguments { path, pattern } = used.arguments()?;
    used.does(listing(&used.path_or_here(path), pattern)?)
}

fn grep(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: Option<&'a str>,
        glob: Option<&'a str>,
    }
    let Arguments { path, glob } = used.arguments()?;
    used.does(search(used.path_or_here(path), Searched::Tracked { glob }))
}

fn write(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        file_path: &'a str,
        content: &'a str,
    }
    let Arguments { file_path, content } = used.arguments()?;
    used.write(used.path(file_path), content)
}

fn edit(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Edit<'a> {
        old_string: &'a str,
        new_string: &'a str,
        #[serde(default)]
        replace_all: bool,
    }
    let File { file_path } = used.arguments()?;
    let edits = match used.arguments.get("edits").filter(|_| used.tool == "MultiEdit") {
        Some(several) => Vec::<Edit<'_>>::deserialize(several),
        None => Edit::deserialize(used.arguments).map(|one| vec![one]),
    };
    let Ok(edits) = edits else { return used.edit_as_given(used.path(file_path)) };
    let replacements: Vec<Replacement<'_>> = edits
        .iter()
        .map(|edit| Replacement { old: edit.old_string, new: edit.new_string, all: edit.replace_all })
        .collect();
    used.replace(used.path(file_path), &replacements)
}

fn edit_notebook(used: &Use<'_>) -> Reading {
    let File { file_path } = used.arguments()?;
    used.edit_as_given(used.path(file_path))
}

fn subagent(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        subagent_type: Option<&'a str>,
        isolation: Option<&'a str>,
    }
    let Arguments { subagent_type, isolation } = used.arguments()?;
    let kind = subagent_type.unwrap_or("general-purpose");
    match isolation {
        None | Some("worktree") => used.subagent(kind),
        // A remote one works where no hook sees it.
        Some(_) => used.unseen_subagent(kind),
    }
}
