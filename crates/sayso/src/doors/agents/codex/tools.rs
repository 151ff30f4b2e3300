//! Codex's tools, and what the gate takes each for.

use std::path::Path;

use sayso_policy::lexical;
use serde::Deserialize;

use crate::doors::tools::{Class, CommandLine, PatchNames, Reading, Tool, Use};

/// A hook gets a tool's namespace and its name with nothing between them.
#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[
    Tool { names: &["Bash", "exec_command", "shell"], class: Class::Shell(bash) },
    Tool { names: &["view_image"], class: Class::Read(view_image) },
    Tool { names: &["apply_patch"], class: Class::Edit(apply_patch) },
    Tool { names: &["spawn_agent", "collaborationspawn_agent"], class: Class::Subagent(spawn_agent) },
    Tool { names: &["request_user_input", "request_user_input_async", "send_message_to_user_async"], class: Class::Question },
    Tool {
        names: &[
            "clockcurr_time", "clocksleep", "close_agent", "collaborationfollowup_task", "collaborationinterrupt_agent",
            "collaborationlist_agents", "collaborationsend_message", "collaborationwait_agent", "create_goal",
            "get_context_remaining", "get_goal", "list_agent_models", "list_mcp_resource_templates", "list_mcp_resources",
            "memorieslist", "memoriesread", "memoriessearch", "multi_agent_v1close_agent", "multi_agent_v1resume_agent",
            "multi_agent_v1send_input", "multi_agent_v1wait_agent", "new_context", "send_input", "tool_search",
            "update_goal", "update_plan", "wait_agent", "wait_for_environment",
        ],
        class: Class::Harmless,
    },
    Tool { names: &["memoriesadd_ad_hoc_note", "read_mcp_resource", "webrun"], class: Class::Other },
    Tool { names: &["multi_env_copy_file", "request_permissions", "write_stdin"], class: Class::Opaque },
];

fn bash(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "cmd")]
        command: CommandLine,
        #[serde(alias = "cwd")]
        workdir: Option<&'a str>,
    }
    let Arguments { command, workdir } = used.arguments()?;
    let command = command.text()?;
    match ShellPatch::parse(&command) {
        Some(patch) => {
            let folder = lexical(&used.path_or_here(workdir), Path::new(patch.folder));
            used.patch(patch.text, PatchNames::KeepSpaces, &folder)
        }
        None => used.run(&command, workdir),
    }
}

/// `[cd FOLDER &&] apply_patch <<'END'`, for which Codex runs no shell. It makes the patch, as a second event.
pub(super) struct ShellPatch<'a> {
    pub(super) folder: &'a str,
    text: &'a str,
}

impl<'a> ShellPatch<'a> {
    /// Takes only forms in which a real shell would do nothing else either.
    pub(super) fn parse(command: &'a str) -> Option<Self> {
        let (head, rest) = command.trim_matches([' ', '\n']).split_once('\n')?;
        let (text, last) = rest.rsplit_once('\n')?;
        let (program, tag) = head.split_once("<<")?;
        let folder = Self::folder_in(program)?;
        let tag = tag.trim_matches(' ');
        let is_quoted = tag == format!("'{last}'") || tag == format!("\"{last}\"");
        let stays_literal = is_quoted || (tag == last && !text.contains(['$', '`', '\\']));
        let ends_once = !last.is_empty() && text.lines().all(|line| line != last);
        // A shell reads the `-` of `<<-END` as no part of the tag.
        let has_plain_tag = last.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_only_patch = text.trim().starts_with("*** Begin Patch") && text.trim().ends_with("*** End Patch");
        (has_plain_tag && stays_literal && ends_once && is_only_patch).then_some(Self { folder, text })
    }

    /// The folder in `[cd FOLDER &&] apply_patch`, which is empty if there is no `cd`.
    fn folder_in(program: &'a str) -> Option<&'a str> {
        let program = program.trim_matches(' ');
        let before = program.strip_suffix("apply_patch").or(program.strip_suffix("applypatch"))?.trim_end_matches(' ');
        if before.is_empty() {
            return Some("");
        }
        let word = before.strip_prefix("cd ")?.strip_suffix("&&")?.trim_matches(' ');
        let quoted = ['\'', '"'].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
        let is_literal = match quoted {
            Some(folder) => folder.chars().all(|c| is_plain(c) || c == ' '),
            None => word.chars().all(is_plain),
        };
        let folder = quoted.unwrap_or(word);
        (is_literal && !folder.is_empty() && !folder.starts_with('-')).then_some(folder)
    }
}

/// No shell gives it a meaning within a word.
fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-./".contains(c)
}

#[derive(Deserialize)]
#[serde(untagged)]
enum PatchArguments<'a> {
    Bare(&'a str),
    Named {
        #[serde(alias = "input", alias = "patch")]
        command: &'a str,
    },
}

fn apply_patch(used: &Use<'_>) -> Reading {
    let (PatchArguments::Bare(text) | PatchArguments::Named { command: text }) = used.arguments()?;
    used.patch(text, PatchNames::KeepSpaces, used.folders.cwd)
}

fn view_image(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
    }
    let Arguments { path } = used.arguments()?;
    used.read(path)
}

fn spawn_agent(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        agent_type: Option<&'a str>,
    }
    let Arguments { agent_type } = used.arguments()?;
    used.subagent(agent_type.unwrap_or("default"))
}
