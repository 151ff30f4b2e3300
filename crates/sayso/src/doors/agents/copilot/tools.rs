//! Copilot CLI's tools, and what the gate takes each for.

use std::path::PathBuf;

use sayso_gate::Call;
use serde::Deserialize;

use crate::doors::tools::{
    Class, OneOrMany, PatchNames, Reading, Replacement, Searched, Tool, Unclear, Use, fetch, listing, search,
};

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    Tool { names: &["bash"], class: Class::Shell(bash) },
    Tool { names: &["view"], class: Class::Read(view) },
    Tool { names: &["glob"], class: Class::Read(glob) },
    Tool { names: &["grep", "rg"], class: Class::Read(grep) },
    Tool { names: &["create"], class: Class::Edit(create) },
    Tool { names: &["edit"], class: Class::Edit(edit) },
    Tool { names: &["apply_patch"], class: Class::Edit(apply_patch) },
    Tool { names: &["web_fetch"], class: Class::Fetch(fetch) },
    Tool { names: &["task"], class: Class::Subagent(task) },
    Tool { names: &["lsp"], class: Class::Varies(lsp) },
    Tool { names: &["ask_user", "exit_plan_mode"], class: Class::Question },
    Tool {
        names: &[
            "fetch_copilot_cli_documentation", "list_agents", "list_bash", "read_agent", "read_bash", "report_intent",
            "skill", "sql", "stop_bash", "task_complete", "tool_search_tool", "update_todo", "write_agent",
        ],
        class: Class::Harmless,
    },
    Tool { names: &["manage_schedule", "semantic_code_search", "session_store_sql", "web_search"], class: Class::Other },
    Tool {
        names: &["extensions_manage", "extensions_reload", "local_shell", "powershell", "str_replace_editor", "write_bash"],
        class: Class::Opaque,
    },
];

fn bash(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: &'a str,
    }
    let Arguments { command } = used.arguments()?;
    used.run(command, None)
}

fn view(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
    }
    let Arguments { path } = used.arguments()?;
    used.read(path)
}

#[derive(Deserialize)]
struct InFolders<'a> {
    #[serde(borrow)]
    paths: Option<OneOrMany<&'a str>>,
    /// It is in no schema, and is used if there are no `paths`.
    #[serde(borrow)]
    path: Option<OneOrMany<&'a str>>,
    #[serde(default)]
    pattern: &'a str,
    glob: Option<&'a str>,
}

/// Copilot splits a path that is not there at its spaces, and here leaves `..` to the system.
fn roots(used: &Use<'_>, paths: Option<OneOrMany<&str>>, path: Option<OneOrMany<&str>>) -> Vec<PathBuf> {
    let cwd = used.folders.cwd;
    let given = [paths, path].into_iter().flatten().map(OneOrMany::into_list).find(|list| !list.is_empty());
    let mut roots = Vec::new();
    for entry in given.unwrap_or_else(|| vec![""]) {
        let whole = cwd.join(entry);
        if !whole.exists() && entry.contains(char::is_whitespace) {
            roots.extend(entry.split_whitespace().map(|part| cwd.join(part)));
        }
        roots.push(whole);
    }
    roots
}

fn glob(used: &Use<'_>) -> Reading {
    let InFolders { paths, path, pattern, .. } = used.arguments()?;
    let calls = roots(used, paths, path).into_iter().map(|root| listing(&root, pattern));
    used.does_all(calls.collect::<Result<_, _>>()?)
}

fn grep(used: &Use<'_>) -> Reading {
    let InFolders { paths, path, glob, .. } = used.arguments()?;
    used.does_all(roots(used, paths, path).into_iter().map(|root| search(root, Searched::Tracked { glob })).collect())
}

fn create(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
        #[serde(default)]
        file_text: &'a str,
    }
    let Arguments { path, file_text } = used.arguments()?;
    used.write(used.path(path), file_text)
}

fn edit(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
        old_str: &'a str,
        new_str: &'a str,
    }
    let Arguments { path, old_str, new_str } = used.arguments()?;
    used.replace(used.path(path), &[Replacement { old: old_str, new: new_str, all: false }])
}

fn apply_patch(used: &Use<'_>) -> Reading {
    used.patch(used.arguments()?, PatchNames::Trimmed, used.folders.cwd)
}

fn task(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(default)]
        agent_type: &'a str,
    }
    let Arguments { agent_type } = used.arguments()?;
    used.subagent(agent_type)
}

fn lsp(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        operation: &'a str,
        file: Option<&'a str>,
    }
    match used.arguments()? {
        // It writes to files that it does not name.
        Arguments { operation: "rename", .. } => Err(Unclear::Arguments),
        Arguments { file: Some(file), .. } => used.read(file),
        Arguments { file: None, .. } => used.does(Call::List { path: used.folders.cwd.to_owned() }),
    }
}
