//! Translates every agent's tools to the one model of a call.

use std::path::{Path, PathBuf};

use sayso_gate::{Ask, Call};
use serde_json::Value;

use super::{edits, patch};

/// `sayso doctor` sends this, and expects a refusal.
pub const DOCTOR_TOOL: &str = "SaysoDoctor";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Shell,
    Write,
    Replace,
    Patch,
    Read,
    List,
    Search,
    Fetch,
    Inert,
    /// The agent's own questions and plan reviews.
    ForThePerson,
    /// It touches files that its arguments do not plainly name.
    Opaque,
}

#[rustfmt::skip]
fn kind_of(tool: &str) -> Option<Kind> {
    Some(match tool {
        "Bash" | "Shell" | "Monitor" | "bash" | "shell" | "exec_command" | "run_shell_command" => Kind::Shell,
        "Write" | "WriteFile" | "write" | "write_file" => Kind::Write,
        "Edit" | "MultiEdit" | "NotebookEdit" | "StrReplaceFile" | "edit" | "multiedit" | "replace" => Kind::Replace,
        "apply_patch" | "patch" => Kind::Patch,
        "Read" | "ReadFile" | "ReadMediaFile" | "NotebookRead" | "read" | "read_file" | "view_image" => Kind::Read,
        "Glob" | "LS" | "glob" | "list" | "list_directory" => Kind::List,
        "Grep" | "grep" | "grep_search" | "search_file_content" => Kind::Search,
        "WebFetch" | "FetchURL" | "webfetch" | "web_fetch" => Kind::Fetch,
        "Agent" | "Task" | "task" | "spawn_agent" | "invoke_agent" | "wait_agent" | "close_agent" | "send_input"
        | "TodoWrite" | "TodoList" | "SetTodoList" | "todowrite" | "todoread" | "write_todos" | "update_plan"
        | "TaskCreate" | "TaskUpdate" | "TaskGet" | "TaskList" | "TaskOutput" | "TaskStop" | "BashOutput" | "ToolSearch"
        | "ListAgents" | "ReportFindings" | "CronList" | "GetGoal" | "list_agent_models" | "tool_search" | "AgentSwarm"
        | "list_background_processes" | "read_background_output"
        | "Think" | "update_topic" | "complete_task" => Kind::Inert,
        "AskUserQuestion" | "ExitPlanMode" | "EnterPlanMode" | "request_user_input" | "ask_user" | "exit_plan_mode"
        | "enter_plan_mode" | "question" | "plan_exit" | "plan_enter" => Kind::ForThePerson,
        "read_many_files" | "write_stdin" | "PowerShell" => Kind::Opaque,
        _ => return None,
    })
}

/// Whether this is one of the agent's own tools. An MCP tool can have a name that another agent uses for one of its own.
pub fn is_own(agent: &str, tool: &str) -> bool {
    let is_named_like_its_own = match agent {
        "claude" | "kimi" => tool.starts_with(char::is_uppercase),
        "opencode" => !tool.contains('_') || ["apply_patch", "plan_enter", "plan_exit"].contains(&tool),
        _ => true,
    };
    is_named_like_its_own && kind_of(tool).is_some()
}

/// [`translate`] for a name that the agent itself gave.
pub fn translate_for(agent: &str, tool: &str, arguments: &Value, cwd: &Path) -> Ask {
    if kind_of(tool).is_some() && !is_own(agent, tool) {
        return Ask::about(tool, Call::Tool { name: tool.to_owned(), arguments: arguments.clone() });
    }
    translate(tool, arguments, cwd)
}

pub fn is_inert(tool: &str) -> bool {
    kind_of(tool) == Some(Kind::Inert)
}

pub fn is_for_the_person(agent: &str, tool: &str) -> bool {
    is_own(agent, tool) && kind_of(tool) == Some(Kind::ForThePerson)
}

/// The first of these fields that is a string.
pub(super) fn text<'a>(arguments: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| arguments[*name].as_str())
}

/// The one value that these fields have. If two differ, there is no telling which the agent will use.
fn only<'a>(arguments: &'a Value, names: &[&str]) -> Result<Option<&'a str>, ()> {
    let first = text(arguments, names);
    names
        .iter()
        .map(|name| &arguments[*name])
        .all(|value| value.is_null() || first.is_some() && value.as_str() == first)
        .then_some(first)
        .ok_or(())
}

pub fn translate(tool: &str, arguments: &Value, cwd: &Path) -> Ask {
    let (name, whole) = (tool.to_owned(), || arguments.clone());
    let call = match kind_of(tool) {
        None if tool.starts_with("mcp__") => Call::mcp(name, whole()),
        None => Call::Tool { name, arguments: whole() },
        Some(Kind::Inert | Kind::ForThePerson) => Call::Inert { name, arguments: whole() },
        Some(kind) => return understand(kind, tool, arguments, cwd).unwrap_or_else(|| opaque(tool, arguments)),
    };
    Ask::about(tool, call)
}

pub fn opaque(tool: &str, arguments: &Value) -> Ask {
    let call = Call::Opaque {
        name: tool.to_owned(),
        why: "its arguments are not understood".to_owned(),
        arguments: arguments.clone(),
    };
    Ask::about(tool, call)
}

fn understand(kind: Kind, tool: &str, arguments: &Value, cwd: &Path) -> Option<Ask> {
    let path = only(arguments, &["file_path", "filePath", "filepath", "path", "notebook_path", "absolute_path"])
        .ok()?
        .map(PathBuf::from);
    let folder =
        only(arguments, &["dir_path", "directory", "workdir", "cwd"]).ok()?.filter(|folder| !folder.is_empty());
    let root = || path.clone().or(folder.map(PathBuf::from)).unwrap_or_else(|| cwd.to_owned());
    let call = match kind {
        Kind::Shell => {
            let command = match arguments.get("command").or(arguments.get("cmd"))? {
                Value::Array(words) => {
                    shlex::try_join(words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?).ok()?
                }
                other => other.as_str()?.to_owned(),
            };
            match folder.filter(|folder| cwd.join(folder) != cwd) {
                Some(folder) => Call::shell(format!(
                    "cd {} || exit\n{command}",
                    shlex::try_quote(&cwd.join(folder).to_string_lossy()).ok()?
                )),
                None => Call::shell(command),
            }
        }
        Kind::Write => {
            return Some(
                Ask::about(tool, Call::edit(path.as_ref()?)).showing(edits::written(&cwd.join(path?), arguments)?),
            );
        }
        Kind::Replace => {
            return Some(
                Ask::about(tool, Call::edit(path.as_ref()?)).showing(edits::replaced(&cwd.join(path?), arguments)),
            );
        }
        Kind::Patch => {
            let (paths, display) =
                patch::read(text(arguments, &["command", "patchText", "input", "patch"]).or(arguments.as_str())?, cwd)?;
            return Some(Ask::about(tool, Call::Edit { paths }).showing(display));
        }
        Kind::Read => Call::Read { path: path? },
        Kind::List => {
            // A pattern can lead out of its folder.
            let pattern = Path::new(text(arguments, &["pattern"]).unwrap_or_default());
            let fixed: PathBuf =
                pattern.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
            let rest = pattern.strip_prefix(&fixed).ok()?.to_string_lossy();
            (!rest.contains("..") && !rest.contains("{/") && !rest.contains(",/"))
                .then(|| Call::List { path: if fixed.starts_with("~") { fixed } else { root().join(fixed) } })?
        }
        Kind::Search => {
            let glob = text(arguments, &["glob", "include", "include_pattern"]).filter(|glob| !glob.is_empty());
            let takes_ignored = ["no_ignore", "include_ignored"].iter().any(|flag| arguments[*flag] == true);
            // A glob of `*` makes the search take ignored files too. Agents split a list of globs in their own ways.
            let glob = if takes_ignored
                || glob.is_some_and(|glob| glob.contains(' ') || glob.contains(',') && !glob.contains('{'))
            {
                Some("*")
            } else {
                glob
            };
            Call::Search { path: root(), glob: glob.map(str::to_owned), hidden: true }
        }
        Kind::Fetch => {
            let mut in_prompt =
                text(arguments, &["prompt"]).unwrap_or_default().split_whitespace().filter(|word| word.contains("://"));
            let url = text(arguments, &["url"]).or_else(|| in_prompt.next().filter(|_| in_prompt.next().is_none()))?;
            Call::Fetch { url: url.to_owned() }
        }
        Kind::Inert | Kind::ForThePerson | Kind::Opaque => return None,
    };
    Some(Ask::about(tool, call))
}
