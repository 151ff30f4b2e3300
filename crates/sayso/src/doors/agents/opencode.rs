//! OpenCode, as of 1.19.5. It has no command hook, so it gets a plugin that runs ours.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sayso_gate::{Conduct, Confinement, Origin, Purpose, Stage};
use sayso_policy::McpName;
use sayso_relay::HookReply;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Gap, Heard, HookDialect, Installed, Moment, OwnPrompt, Recognised,
    Rewriting, Sandboxing, Settings, Shell, Start, Surroundings, Telling, Told, Wrapping, other_name, parse_input,
};
use crate::doors::tools::{Class, PatchNames, Reading, Replacement, Searched, Tool, Use, fetch, listing, search};

pub static AGENT: Agent = Agent {
    name: "opencode",
    tools: TOOLS,
    other_names: &[
        other_name("bash", "Bash"),
        other_name("read", "Read"),
        other_name("edit", "Edit"),
        other_name("write", "Edit"),
        other_name("webfetch", "WebFetch"),
        other_name("task", "Agent"),
        other_name("websearch", "WebSearch"),
    ],
    spelling: |path, folders| folders.by_text_if_relative(path),
    shell: Shell::Users,
    files: Files {
        secrets: &["/opencode/auth.json/", "/opencode/mcp-auth.json/"],
        run_later: &["/.opencode/tool", "/.opencode/command", "/.config/opencode/tool"],
        hook_settings: &["/opencode/plugin", "/.opencode/plugin", "/opencode.json"],
        settings_folders: &["/.opencode/", "/.config/opencode/"],
    },
    hook: HookDialect {
        events: &[],
        after_fields: &["ended"],
        hear,
        answer,
        sample: |tool, cwd| json!({ "tool": tool, "cwd": cwd }),
        usual_deadline: Duration::from_secs(3500),
    },
    acp: AcpDialect { recognise, asks_to_leave_sandbox: false, conduct: |_| Conduct::default() },
    settings: Settings {
        folder,
        hook_files: |around| vec![folder(around).join("plugins/sayso.js")],
        owns_files: true,
        reads_byte_order_mark: true,
        switch_files: |_| Vec::new(),
        // It leaves a hook running after Esc.
        timeout: Duration::from_secs(3600),
        always_waits: true,
        runs_if_hook_dies: false,
        with_hook: |_, hook| Ok(hook.map(plugin).unwrap_or_default()),
        hook_in: |text| Ok(command_in(text)),
        gaps,
        advice_if_waiting: None,
        sandboxing: Sandboxing::Rewriting,
    },
};

// Tools

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    Tool { names: &["bash"], class: Class::Shell(bash) },
    Tool { names: &["read", "lsp"], class: Class::Read(read) },
    Tool { names: &["glob", "list"], class: Class::Read(glob) },
    Tool { names: &["grep"], class: Class::Read(grep) },
    Tool { names: &["write"], class: Class::Edit(write) },
    Tool { names: &["edit", "multiedit"], class: Class::Edit(edit) },
    Tool { names: &["apply_patch", "patch"], class: Class::Edit(apply_patch) },
    Tool { names: &["webfetch"], class: Class::Fetch(fetch) },
    Tool { names: &["task"], class: Class::Subagent(task) },
    Tool { names: &["plan_enter", "plan_exit", "question"], class: Class::Question },
    Tool {
        names: &["invalid", "list_mcp_resource_templates", "list_mcp_resources", "skill", "todoread", "todowrite"],
        class: Class::Harmless,
    },
    Tool { names: &["execute", "read_mcp_resource", "websearch"], class: Class::Other },
];

fn bash(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: &'a str,
        workdir: Option<&'a str>,
    }
    let Arguments { command, workdir } = used.arguments()?;
    used.run(command, workdir)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    file_path: &'a str,
}

fn read(used: &Use<'_>) -> Reading {
    let File { file_path } = used.arguments()?;
    used.read(file_path)
}

#[derive(Deserialize)]
struct InFolder<'a> {
    path: Option<&'a str>,
    #[serde(default)]
    pattern: &'a str,
    include: Option<&'a str>,
}

fn glob(used: &Use<'_>) -> Reading {
    let InFolder { path, pattern, .. } = used.arguments()?;
    used.does(listing(&used.path_or_here(path), pattern)?)
}

/// Given a file, or a path that is not there, OpenCode searches the whole folder above it.
fn grep(used: &Use<'_>) -> Reading {
    let InFolder { path, include, .. } = used.arguments()?;
    let path = used.path_or_here(path);
    let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
    used.does(search(folder.to_owned(), Searched::Tracked { glob: include }))
}

fn write(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Arguments<'a> {
        file_path: &'a str,
        content: &'a str,
    }
    let Arguments { file_path, content } = used.arguments()?;
    used.write(used.path(file_path), content)
}

fn edit(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Edit<'a> {
        old_string: &'a str,
        new_string: &'a str,
        #[serde(default)]
        replace_all: bool,
    }
    let File { file_path } = used.arguments()?;
    let path = used.path(file_path);
    match used.arguments() {
        Ok(Edit { old_string, new_string, replace_all }) if used.tool == "edit" => {
            used.replace(path, &[Replacement { old: old_string, new: new_string, all: replace_all }])
        }
        _ => used.edit_as_given(path),
    }
}

fn apply_patch(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Arguments<'a> {
        patch_text: &'a str,
    }
    let Arguments { patch_text } = used.arguments()?;
    used.patch(patch_text, PatchNames::Trimmed, used.folders.cwd)
}

fn task(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(default)]
        subagent_type: &'a str,
    }
    let Arguments { subagent_type } = used.arguments()?;
    used.subagent(subagent_type)
}

// The hook

static REWRITING: Rewriting = Rewriting {
    reply: |arguments| HookReply::json(&json!({ "args": arguments })),
    checks_paths: false,
    shows_model: false,
};

static AMENDING: Amending = Amending {
    reply: |arguments, _| (REWRITING.reply)(arguments),
    telling: Telling::Afterwards(|_, note| HookReply::json(&json!({ "note": note }))),
};

/// What `opencode-plugin.js` sends.
#[derive(Deserialize)]
struct Input {
    /// An object in an event of OpenCode's own prompt.
    #[serde(default)]
    tool: Value,
    #[serde(default)]
    args: Value,
    #[serde(rename = "sessionID")]
    session_id: Option<String>,
    #[serde(default, rename = "callID")]
    call_id: String,
    cwd: Option<PathBuf>,
    agent_id: Option<String>,
    mcp_servers: Option<Vec<String>>,
    #[serde(default)]
    purpose: Purpose,
    /// The plugin acts on a reply with new arguments, which earlier ones do not.
    #[serde(default)]
    rewrites: bool,
    /// Only OpenCode's own events have these.
    permission: Option<IgnoredAny>,
    reply: Option<IgnoredAny>,
}

fn hear(input: &str, _: Moment, around: &Surroundings) -> Result<Option<Heard>> {
    let input: Input = parse_input(input)?;
    if input.permission.is_some() || input.reply.is_some() {
        return Ok(None);
    }
    let tool = input.tool.as_str().context("its input names no tool")?;
    let data = around.folder("XDG_DATA_HOME", ".local/share").join("opencode");
    let conduct = Conduct {
        confinement: if input.rewrites { Confinement::Sayso } else { Confinement::None },
        tool_names: vec![tool.to_owned()],
        own_folders: vec![data.join("tool-output")],
        ..Conduct::default()
    };
    Ok(Some(Heard {
        session: input.session_id,
        cwd: input.cwd.unwrap_or_else(|| around.cwd.clone()),
        start: Start::FirstCall,
        added_folders: Vec::new(),
        origin: Origin { tool_call_id: input.call_id, agent_id: input.agent_id, ..Origin::default() },
        purpose: input.purpose,
        tool: mcp_name(tool, input.mcp_servers.as_deref()).unwrap_or_else(|| tool.to_owned()),
        arguments: input.args,
        leaves_sandbox: false,
        stage: Stage::Sole,
        own_prompt: OwnPrompt::Uncertain,
        conduct,
        wrapping: if input.rewrites { Wrapping::Rewriting(&REWRITING) } else { Wrapping::None },
        amending: input.rewrites.then_some(&AMENDING),
    }))
}

/// OpenCode calls an MCP tool `SERVER_TOOL`. Without a list of servers, the first `_` is taken for the one between.
fn mcp_name(name: &str, servers: Option<&[String]>) -> Option<String> {
    let fitting = servers
        .into_iter()
        .flatten()
        .filter_map(|server| Some(McpName { server, tool: name.strip_prefix(server.as_str())?.strip_prefix('_')? }));
    let found = match servers {
        // A server's tool can take the name of one of OpenCode's own, as `list` and `mcp_resources` would.
        Some(_) => fitting.max_by_key(|name| name.server.len()),
        None if AGENT.class_of(name).is_some() => None,
        None => name.split_once('_').map(|(server, tool)| McpName { server, tool }),
    };
    found.map(|name| name.to_string())
}

/// The plugin stops the tool unless the hook exits with 0.
fn answer(_: Moment, told: &Told) -> HookReply {
    match told {
        Told::Allowed(_) | Told::Nothing => HookReply::silence(),
        Told::Refused(why) | Told::MustAsk(why) | Told::Failed(why) => HookReply::refusal(why),
    }
}

/// Over ACP the first title is the tool's name.
fn recognise(call: &AcpCall) -> Option<Recognised> {
    let name = call.tool()?;
    let tool = match AGENT.class_of(name) {
        Some(_) => name.to_owned(),
        None if call.kind == "other" && McpName::parse(name).is_none() => mcp_name(name, None)?,
        None => return None,
    };
    Some(Recognised { tool, arguments: Some(call.arguments()?) })
}

// Settings

const PLUGIN: &str = include_str!("opencode-plugin.js");
const COMMAND_LINE: &str = "const COMMAND = ";
const PLACEHOLDER: &str = "\"sayso hook opencode --wait\"";

fn folder(around: &Surroundings) -> PathBuf {
    around.folder("XDG_CONFIG_HOME", ".config").join("opencode")
}

fn plugin(hook: &Installed) -> String {
    PLUGIN.replacen(PLACEHOLDER, &json!(hook.command).to_string(), 1)
}

fn command_in(plugin: &str) -> Option<String> {
    let quoted = plugin.lines().find_map(|line| line.strip_prefix(COMMAND_LINE)?.strip_suffix(';'))?;
    serde_json::from_str(quoted).ok()
}

fn gaps(_: &Path, around: &Surroundings) -> Vec<Gap> {
    match around.variable("OPENCODE_PURE") {
        None | Some("0" | "false") => Vec::new(),
        Some(_) => vec![Gap::Off("with OPENCODE_PURE set, OpenCode loads no plugins. Unset it".to_owned())],
    }
}
