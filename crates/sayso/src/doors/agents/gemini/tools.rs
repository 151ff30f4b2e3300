//! Gemini CLI's tools, and what the gate takes each for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use sayso_gate::Call;
use sayso_policy::{lexical, resolve};
use serde::Deserialize;
use serde_json::Value;

use crate::doors::tools::{Class, Folders, Reading, Replacement, Searched, Tool, Unclear, Use, listing, search};

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    Tool { names: &["run_shell_command"], class: Class::Shell(run_shell_command) },
    Tool { names: &["read_file"], class: Class::Read(read_file) },
    Tool { names: &["list_directory"], class: Class::Read(list_directory) },
    Tool { names: &["glob"], class: Class::Read(glob) },
    Tool { names: &["grep_search", "search_file_content"], class: Class::Read(grep_search) },
    Tool { names: &["write_file"], class: Class::Edit(write_file) },
    Tool { names: &["replace"], class: Class::Edit(replace) },
    Tool { names: &["web_fetch"], class: Class::Fetch(web_fetch) },
    Tool { names: &["invoke_agent"], class: Class::Subagent(invoke_agent) },
    Tool { names: &["ask_user", "enter_plan_mode", "exit_plan_mode"], class: Class::Question },
    Tool {
        names: &[
            "activate_skill", "complete_task", "get_internal_docs", "list_background_processes", "list_mcp_resources",
            "read_background_output", "tracker_add_dependency", "tracker_create_task", "tracker_get_task",
            "tracker_list_tasks", "tracker_update_task", "tracker_visualize", "update_topic", "write_todos",
        ],
        class: Class::Harmless,
    },
    Tool { names: &["google_web_search", "read_mcp_resource"], class: Class::Other },
    Tool { names: &["read_many_files"], class: Class::Opaque },
];

pub(super) fn spelling(path: &str, folders: &Folders<'_>) -> PathBuf {
    decoded(&folders.by_text(&without_at(path, folders)))
}

/// Gemini drops NULs, and a leading `@` unless something has that name.
fn without_at(path: &str, folders: &Folders<'_>) -> String {
    let path = path.replace('\0', "");
    let Some(after) = path.strip_prefix('@') else { return path };
    let rest = after.trim_start_matches(['/', '\\']);
    if rest.is_empty() || folders.by_text(&path).exists() {
        return path;
    }
    let first_name = path.split(['/', '\\']).next().unwrap_or_default();
    let names_a_folder = rest.len() == after.len() && folders.by_text(first_name).exists();
    if names_a_folder { path } else { rest.to_owned() }
}

/// As `decodeURIComponent` on the whole path, which changes nothing if any escape in it is bad.
fn decoded(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    let is_escape =
        |after: &str| after.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    match percent_decode_str(&text).decode_utf8() {
        Ok(plain) if text.split('%').skip(1).all(is_escape) => lexical(Path::new("/"), Path::new(&*plain)),
        _ => path.to_owned(),
    }
}

/// Gemini decodes a path up to twice more on its way to writing, and also the names that links lead to.
fn written_path(path: PathBuf) -> Result<PathBuf, Unclear> {
    let real = resolve(&path);
    if decoded(&real) == real && decoded(&path) == path {
        return Ok(path);
    }
    Err(Unclear::Refused(format!("{} would be decoded again, into another file. Give the plain path", path.display())))
}

fn run_shell_command(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: &'a str,
        #[serde(alias = "directory")]
        dir_path: Option<&'a str>,
        additional_permissions: Option<HashMap<String, Value>>,
    }
    let Arguments { command, dir_path, additional_permissions } = used.arguments()?;
    let ask = used.run(command, dir_path)?;
    let widens_sandbox = additional_permissions.is_some_and(|wanted| !wanted.is_empty());
    Ok(if widens_sandbox { ask.unsandboxed() } else { ask })
}

fn read_file(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "absolute_path")]
        file_path: &'a str,
    }
    let Arguments { file_path } = used.arguments()?;
    used.read(file_path)
}

#[derive(Deserialize)]
struct InFolder<'a> {
    #[serde(default, alias = "path")]
    dir_path: &'a str,
    #[serde(default)]
    pattern: &'a str,
    #[serde(alias = "include")]
    include_pattern: Option<&'a str>,
    #[serde(default)]
    no_ignore: bool,
}

/// This tool alone decodes nothing.
fn list_directory(used: &Use<'_>) -> Reading {
    let InFolder { dir_path, .. } = used.arguments()?;
    used.does(Call::List { path: used.folders.by_text(dir_path) })
}

fn glob(used: &Use<'_>) -> Reading {
    let InFolder { dir_path, pattern, .. } = used.arguments()?;
    used.does(listing(&decoded(&used.folders.by_text(dir_path)), pattern)?)
}

fn grep_search(used: &Use<'_>) -> Reading {
    let InFolder { dir_path, include_pattern, no_ignore, .. } = used.arguments()?;
    let files = if no_ignore { Searched::All } else { Searched::Tracked { glob: include_pattern } };
    used.does(search(decoded(&used.folders.by_text(dir_path)), files))
}

fn write_file(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        file_path: &'a str,
        content: &'a str,
    }
    let Arguments { file_path, content } = used.arguments()?;
    used.write(written_path(used.path(file_path))?, content)
}

fn replace(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        file_path: &'a str,
        old_string: &'a str,
        new_string: &'a str,
        #[serde(default)]
        allow_multiple: bool,
        expected_replacements: Option<u64>,
    }
    let Arguments { file_path, old_string, new_string, allow_multiple, expected_replacements } = used.arguments()?;
    let path = written_path(used.path(file_path))?;
    // Gemini would edit any one file whose path ends like this, in folders that a hook is not told of.
    if !file_path.starts_with('/') && !old_string.is_empty() && !path.exists() {
        return Err(Unclear::Refused(format!("there is no {}. Give the file's whole path", path.display())));
    }
    let all = allow_multiple || expected_replacements.is_some_and(|count| count > 1);
    used.replace(path, &[Replacement { old: old_string, new: new_string, all }])
}

/// It fetches every URL in the prompt or, by a setting, the one in `url`.
fn web_fetch(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(default)]
        prompt: &'a str,
        url: Option<&'a str>,
    }
    let Arguments { prompt, url } = used.arguments()?;
    let in_prompt = prompt.split(|c: char| c.is_whitespace() || c == '\u{feff}').filter(|word| word.contains("://"));
    used.does_all(url.into_iter().chain(in_prompt).map(|url| Call::Fetch { url: url.to_owned() }).collect())
}

fn invoke_agent(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(default)]
        agent_name: &'a str,
    }
    let Arguments { agent_name } = used.arguments()?;
    used.subagent(agent_name)
}
