//! GitHub's Copilot CLI, as of 1.0.102.

mod purpose;
mod settings;
mod tools;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use sayso_gate::{Conduct, Confinement, Origin, Stage};
use sayso_policy::McpName;
use sayso_relay::HookReply;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use self::settings::{SETTINGS, folder, hook_file};
use self::tools::TOOLS;
use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Heard, HookDialect, Moment, OwnPrompt, Recognised, Rewriting, Shell,
    Start, Surroundings, Telling, Told, Wrapping, parse_input, read_json,
};

pub static AGENT: Agent = Agent {
    name: NAME,
    tools: TOOLS,
    // Its `bash`, `edit`, `apply_patch`, `web_fetch` and `task` are other agents' names too. `view` and `create` are
    // too common among MCP tools to stand for every read and edit.
    other_names: &[],
    spelling: |path, folders| folders.by_text_if_relative(path),
    shell: Shell::Bash,
    files: Files {
        secrets: &["/.copilot/config.json/", "/.copilot/providers.json/", "/.copilot/mcp-"],
        run_later: &[
            "/.copilot/extensions/",
            "/.copilot/installed-plugins/",
            "/.copilot/agents/",
            "/.copilot/permissions-config.json/",
            "/.cache/copilot/",
            "/.github/extensions/",
            "/.github/mcp.json/",
            "/.github/lsp.json/",
        ],
        hook_settings: &["/.copilot/hooks/", "/.copilot/settings", "/.github/hooks/", "/.github/copilot/settings"],
        settings_folders: &["/.copilot/", "/.github/copilot/"],
    },
    hook: HookDialect {
        events: &[],
        after_fields: &["toolResult", "error"],
        hear,
        answer,
        sample: |tool, cwd| json!({ "toolName": tool, "cwd": cwd }),
        usual_deadline: Duration::from_secs(25),
    },
    acp: AcpDialect { recognise, asks_to_leave_sandbox: false, conduct: |_| Conduct::default() },
    settings: SETTINGS,
};

const NAME: &str = "copilot";

static REWRITING: Rewriting = Rewriting {
    reply: |arguments| HookReply::json(&json!({ "modifiedArgs": arguments })),
    checks_paths: true,
    shows_model: true,
};

static AMENDING: Amending = Amending {
    reply: |arguments, _| (REWRITING.reply)(arguments),
    telling: Telling::Afterwards(|_, note| HookReply::json(&json!({ "additionalContext": note }))),
};

/// The input of `preToolUse`. The event `PreToolUse` would give the tools by Claude Code's names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    tool_name: String,
    #[serde(default)]
    tool_args: Value,
    /// In milliseconds since 1970. Any other form must not make the call unreadable.
    #[serde(default)]
    timestamp: Value,
    agent_id: Option<String>,
    agent_type: Option<String>,
    /// A subagent has a session of its own.
    parent_agent_id: Option<String>,
}

fn hear(input: &str, _: Moment, around: &Surroundings) -> Result<Option<Heard>> {
    let input: Input = parse_input(input)?;
    // Its sandbox holds its hooks too, and shows them a home folder with none of the person's rules in it.
    let is_installed = around.variable("COPILOT_HOOK_DIR").is_some() && hook_file(around).exists();
    ensure!(
        !is_installed || around.sayso.hooked_list().exists(),
        "its hook cannot see Sayso's files, as inside Copilot's own sandbox. The user can switch that sandbox off, or \
         run `sayso install copilot` again"
    );
    let cwd = input.cwd.unwrap_or_else(|| around.cwd.clone());
    let session = input.parent_agent_id.or(input.session_id);
    let mut names = mcp_names(&input.tool_name, &cwd, around).into_iter();
    let tool = names.next().unwrap_or_else(|| input.tool_name.clone());
    let plain_id = session.as_ref().filter(|id| !id.is_empty() && !id.contains(['/', '.']));
    let state = plain_id.map(|id| folder(around).join("session-state").join(id));
    let conduct = Conduct {
        confinement: Confinement::Sayso,
        tool_names: names.chain([input.tool_name]).collect(),
        notes_folders: state.iter().cloned().collect(),
        ..Conduct::default()
    };
    Ok(Some(Heard {
        session,
        cwd,
        start: Start::FirstCall,
        added_folders: Vec::new(),
        origin: Origin { agent_id: input.agent_id, subagent_type: input.agent_type, ..Origin::default() },
        purpose: state.map(|state| purpose::of(state, input.timestamp.as_i64())).unwrap_or_default(),
        tool,
        arguments: unquoted(input.tool_args),
        leaves_sandbox: false,
        stage: Stage::Sole,
        own_prompt: OwnPrompt::Uncertain,
        conduct,
        wrapping: Wrapping::Rewriting(&REWRITING),
        amending: Some(&AMENDING),
    }))
}

/// Its documentation gives the arguments as a text of JSON, and this version sends the object itself.
fn unquoted(arguments: Value) -> Value {
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
    parsed.filter(Value::is_object).unwrap_or(arguments)
}

/// Copilot calls an MCP tool `SERVER-TOOL`, and either part may hold a `-`. Gives each name that it may have, with
/// those of configured servers first, and of those the longest.
fn mcp_names(name: &str, cwd: &Path, around: &Surroundings) -> Vec<String> {
    const MOST_SPLITS: usize = 32;
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct McpConfig {
        mcp_servers: HashMap<String, IgnoredAny>,
    }
    let split = |(at, _): (usize, &str)| McpName { server: &name[..at], tool: &name[at + 1..] };
    let mut names: Vec<McpName<'_>> = name.match_indices('-').take(MOST_SPLITS).map(split).collect();
    if names.len() > 1 {
        let files = [folder(around).join("mcp-config.json"), cwd.join(".mcp.json"), cwd.join(".github/mcp.json")];
        let configured = files.iter().flat_map(|file| read_json::<McpConfig>(file).mcp_servers.into_keys());
        let servers: Vec<String> =
            configured.chain(["github-mcp-server".to_owned()]).map(|name| name.replace('.', "-")).collect();
        names.sort_by_key(|name| {
            let configured = servers.iter().find(|server| *server == name.server);
            Reverse(configured.map(String::len))
        });
    }
    names.iter().map(McpName::to_string).collect()
}

/// An "allow", or an "ask" that a person confirms, gets past Copilot's own deny rules. So silence is the only yes.
fn answer(_: Moment, told: &Told) -> HookReply {
    let denial = |why: &str| HookReply::json(&json!({ "permissionDecision": "deny", "permissionDecisionReason": why }));
    match told {
        Told::Allowed(_) | Told::Nothing => HookReply::silence(),
        Told::Refused(why) | Told::MustAsk(why) => denial(why),
        // The model is not shown standard error.
        Told::Failed(why) => HookReply { stdout: denial(why).stdout, ..HookReply::refusal(why) },
    }
}

/// Over ACP it names no tool, but an edit's first update has that tool's arguments.
fn recognise(call: &AcpCall) -> Option<Recognised> {
    let input = call.input.as_ref().filter(|_| call.kind == "edit")?;
    let tool = [("file_text", "create"), ("old_str", "edit")].into_iter().find(|(field, _)| input.contains_key(*field));
    tool.map(|(_, tool)| Recognised { tool: tool.to_owned(), arguments: call.arguments() })
}
