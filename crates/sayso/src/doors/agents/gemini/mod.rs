//! Gemini CLI, as of 0.72.0.

mod purpose;
mod settings;
mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sayso_gate::{Conduct, Confinement, Origin, Stage};
use sayso_policy::{McpName, resolve};
use sayso_relay::HookReply;
use serde::Deserialize;
use serde_json::{Value, json};

use self::settings::{SETTINGS, folder};
use self::tools::TOOLS;
use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Heard, HookDialect, HookEvent, Moment, OwnPrompt, Recognised,
    Rewriting, Shell, Start, Surroundings, Telling, Told, Wrapping, additional_context, other_name, parse_input,
};

pub static AGENT: Agent = Agent {
    name: "gemini",
    tools: TOOLS,
    other_names: &[
        other_name("run_shell_command", "Bash"),
        other_name("read_file", "Read"),
        other_name("write_file", "Edit"),
        other_name("replace", "Edit"),
        other_name("web_fetch", "WebFetch"),
        other_name("invoke_agent", "Agent"),
        other_name("google_web_search", "WebSearch"),
    ],
    spelling: tools::spelling,
    shell: Shell::Bash,
    files: Files {
        secrets: &[
            "/.gemini/gemini-credentials.json/",
            "/.gemini/mcp-oauth-tokens.json/",
            "/.gemini/a2a-oauth-tokens.json/",
        ],
        run_later: &["/.gemini/commands/", "/.gemini/extensions/"],
        hook_settings: &["/.gemini/settings.json/", "/.gemini/policies/", "/.gemini/trustedfolders.json/"],
        settings_folders: &["/.gemini/"],
    },
    hook: HookDialect {
        events: &[
            HookEvent { name: BEFORE, moment: Moment::Before },
            HookEvent { name: AFTER, moment: Moment::After },
            // The name in settings that were brought over from Claude Code.
            HookEvent { name: "PreToolUse", moment: Moment::Before },
        ],
        after_fields: &[],
        hear,
        answer,
        sample: |tool, cwd| json!({ "hook_event_name": BEFORE, "cwd": cwd, "tool_name": tool }),
        usual_deadline: Duration::from_secs(55),
    },
    acp: AcpDialect { recognise, asks_to_leave_sandbox: false, conduct: |_| Conduct::default() },
    settings: SETTINGS,
};

const BEFORE: &str = "BeforeTool";
const AFTER: &str = "AfterTool";

static REWRITING: Rewriting = Rewriting {
    reply: |input| HookReply::json(&json!({ "hookSpecificOutput": { "hookEventName": BEFORE, "tool_input": input } })),
    checks_paths: false,
    shows_model: false,
};

static AMENDING: Amending =
    Amending { reply: |arguments, _| (REWRITING.reply)(arguments), telling: Telling::Afterwards(additional_context) };

#[derive(Deserialize)]
struct Input {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    mcp_context: Option<McpContext>,
}

/// The names as the server gives them. The tool's own name has them run together.
#[derive(Deserialize)]
struct McpContext {
    server_name: String,
    tool_name: String,
}

impl McpContext {
    fn name(&self) -> String {
        McpName { server: &self.server_name, tool: &self.tool_name }.to_string()
    }
}

fn hear(input: &str, _: Moment, around: &Surroundings) -> Result<Option<Heard>> {
    let input: Input = parse_input(input)?;
    // A project can move the plans into its own files, and those are not Gemini's to write unasked.
    let plans = around.variable("GEMINI_PLANS_DIR").map(Path::new).map(resolve);
    let plans = plans.filter(|plans| plans.starts_with(resolve(&folder(around).join("tmp"))));
    Ok(Some(Heard {
        session: input.session_id,
        cwd: input.cwd.unwrap_or_else(|| around.cwd.clone()),
        start: Start::FirstCall,
        added_folders: Vec::new(),
        origin: Origin::default(),
        purpose: input.transcript_path.map(purpose::of).unwrap_or_default(),
        tool: input.mcp_context.map_or_else(|| input.tool_name.clone(), |context| context.name()),
        arguments: input.tool_input,
        leaves_sandbox: false,
        stage: Stage::Sole,
        own_prompt: OwnPrompt::Uncertain,
        wrapping: Wrapping::Rewriting(&REWRITING),
        amending: Some(&AMENDING),
        conduct: Conduct {
            confinement: Confinement::Sayso,
            tool_names: vec![input.tool_name],
            notes_folders: plans.into_iter().collect(),
            ..Conduct::default()
        },
    }))
}

/// An "allow" does not skip Gemini's prompt, and an "ask" hangs it when it has no terminal.
fn answer(_: Moment, told: &Told) -> HookReply {
    match told {
        Told::Allowed(_) | Told::Nothing => HookReply::silence(),
        Told::Refused(why) | Told::MustAsk(why) => HookReply::json(&json!({ "decision": "deny", "reason": why })),
        Told::Failed(why) => HookReply::refusal(why),
    }
}

fn recognise(call: &AcpCall) -> Option<Recognised> {
    if let Some(context) = call.meta.get("gemini-cli").and_then(|meta| McpContext::deserialize(&meta["mcp"]).ok()) {
        return Some(Recognised { tool: context.name(), arguments: None });
    }
    let is_command = call.kind == "execute" && call.input.is_none() && call.id.starts_with("run_shell_command");
    is_command.then(|| Recognised { tool: "run_shell_command".to_owned(), arguments: command_in_title(call) })
}

/// Over ACP the command is the title, and its folder is in a note.
fn command_in_title(call: &AcpCall) -> Option<Value> {
    let note = call.text()?;
    let rest = note.strip_prefix("[current working directory ").or(note.strip_prefix("[in "))?;
    let (folder, after) = rest.split_once(']')?;
    let only_description_follows = after.is_empty() || (after.starts_with(" (") && !after.contains(']'));
    let description = after.strip_prefix(" (").and_then(|rest| rest.strip_suffix(')'));
    only_description_follows.then(|| json!({ "command": call.title, "dir_path": folder, "description": description }))
}
