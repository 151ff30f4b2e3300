//! Kimi Code, as of 2.11.1, and the older Kimi CLI, as of 1.49.0.

pub mod picomatch;
mod purpose;
pub mod rules;
mod settings;
mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sayso_gate::{Conduct, Confinement, Origin, Purpose, Stage};
use sayso_policy::git_root;
use sayso_relay::HookReply;
use serde::Deserialize;
use serde_json::{Value, json};

use self::settings::{MANAGED_FILES, SETTINGS, folder};
use self::tools::TOOLS;
use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Heard, HookDialect, HookEvent, Moment, OwnPrompt, Permission,
    Recognised, Rewriting, Shell, Start, Surroundings, Telling, Told, Wrapping, command_in, other_name, parse_input,
    permission, read_toml,
};

pub static AGENT: Agent = Agent {
    name: NAME,
    tools: TOOLS,
    other_names: &[
        other_name("Shell", "Bash"),
        other_name("ReadFile", "Read"),
        other_name("WriteFile", "Edit"),
        other_name("StrReplaceFile", "Edit"),
        other_name("FetchURL", "WebFetch"),
        other_name("SearchWeb", "WebSearch"),
    ],
    spelling: |path, folders| {
        // Kimi Code takes `\` for `/` on every system, but only after it has looked for a leading `~/`.
        let slashed = path.replace('\\', "/");
        if path.starts_with("~\\") { folders.by_text(&slashed) } else { folders.with_home(&slashed) }
    },
    shell: Shell::Bash,
    files: Files {
        secrets: &[
            "/.kimi/config.toml/",
            "/.kimi/credentials/",
            "/.kimi-code/config.toml/",
            "/.kimi-code/credentials/",
        ],
        run_later: &[],
        hook_settings: &["/.kimi/config.toml/", "/.kimi-code/config.toml/"],
        settings_folders: &["/.kimi/", "/.kimi-code/"],
    },
    hook: HookDialect {
        events: &[
            HookEvent { name: BEFORE, moment: Moment::Before },
            HookEvent { name: AFTER, moment: Moment::After },
            HookEvent { name: AFTER_FAILURE, moment: Moment::After },
        ],
        after_fields: &[],
        hear,
        answer,
        sample: |tool, cwd| json!({ "hook_event_name": BEFORE, "cwd": cwd, "tool_name": tool }),
        usual_deadline: Duration::from_secs(25),
    },
    acp: AcpDialect { recognise, asks_to_leave_sandbox: false, conduct: |_| Conduct::default() },
    settings: SETTINGS,
};

const NAME: &str = "kimi";

const BEFORE: &str = "PreToolUse";
const AFTER: &str = "PostToolUse";
const AFTER_FAILURE: &str = "PostToolUseFailure";
/// The older CLI does not say what it is, and cannot be given other arguments.
const KIMI_CODE: &str = "kimi_code_cli";

static REWRITING: Rewriting = Rewriting {
    reply: |input| {
        HookReply::json(&json!({ "hookSpecificOutput": { "hookEventName": BEFORE, "updatedInput": input } }))
    },
    checks_paths: false,
    shows_model: false,
};

/// No reply to an event of a tool can add to what the model reads.
static AMENDING: Amending =
    Amending { reply: |arguments, _| (REWRITING.reply)(arguments), telling: Telling::InOutput { may_stop } };

#[derive(Deserialize)]
struct Input {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_call_id: String,
    agent_id: Option<String>,
    client_type: Option<String>,
    session_title: Option<String>,
}

fn hear(input: &str, _: Moment, around: &Surroundings) -> Result<Option<Heard>> {
    let input: Input = parse_input(input)?;
    let cwd = input.cwd.clone().unwrap_or_else(|| around.cwd.clone());
    let is_kimi_code = input.client_type.as_deref() == Some(KIMI_CODE);
    let can_rewrite = is_kimi_code && can_rewrite(&input, &cwd, around);
    let confinement = if can_rewrite { Confinement::Sayso } else { Confinement::None };
    let session = input.session_id.clone().filter(|id| !id.contains(['/', '.']));
    let recorded = session.map(|id| purpose::of(folder(around).join("sessions"), id)).unwrap_or_default();
    let agent_id = input.agent_id.filter(|id| id != "main");
    // A swarm starts subagents too, but a rule that allows one does not mean it.
    let tool_names = if input.tool_name == "AgentSwarm" { vec!["Agent".to_owned()] } else { Vec::new() };
    Ok(Some(Heard {
        session: input.session_id,
        cwd,
        start: Start::FirstCall,
        added_folders: Vec::new(),
        origin: Origin { tool_call_id: input.tool_call_id, agent_id, ..Origin::default() },
        purpose: Purpose { title: input.session_title, ..recorded },
        tool: input.tool_name,
        arguments: input.tool_input,
        leaves_sandbox: false,
        stage: Stage::Sole,
        own_prompt: OwnPrompt::Uncertain,
        conduct: Conduct { confinement, tool_names, ..Conduct::default() },
        wrapping: if can_rewrite { Wrapping::Rewriting(&REWRITING) } else { Wrapping::None },
        amending: is_kimi_code.then_some(&AMENDING),
    }))
}

/// Kimi's rules are globs over the whole of the new command, which would then fit none. So one that a deny or ask rule
/// of Kimi's may match is left as it is, and judged as unconfined.
fn can_rewrite(input: &Input, cwd: &Path, around: &Surroundings) -> bool {
    let Some(command) = command_in(&input.tool_input).filter(|_| input.tool_name == "Bash") else { return true };
    !may_stop(command, cwd, around)
}

/// Whether a deny or ask rule of Kimi's may match it.
fn may_stop(command: &str, cwd: &Path, around: &Surroundings) -> bool {
    let of_project = git_root(cwd).unwrap_or(cwd).join(".kimi-code");
    let mut files = vec![folder(around).join("config.toml"), of_project.join("local.toml")];
    files.extend(MANAGED_FILES.map(PathBuf::from));
    files.iter().any(|file| rules::may_stop(&read_toml(file), command))
}

/// Kimi takes anything but a denial for no opinion.
fn answer(_: Moment, told: &Told) -> HookReply {
    match told {
        Told::Allowed(_) | Told::Nothing => HookReply::silence(),
        Told::Refused(why) | Told::MustAsk(why) => permission(BEFORE, Permission::Deny, why),
        Told::Failed(why) => HookReply::refusal(why),
    }
}

/// Over ACP the arguments come as text, beside a title that is the tool's name.
fn recognise(call: &AcpCall) -> Option<Recognised> {
    let tool = call.tool().filter(|_| !call.id.contains("__"))?;
    let as_text = serde_json::from_str(call.first_text.as_deref()?).ok().filter(Value::is_object)?;
    Some(Recognised { tool: tool.to_owned(), arguments: Some(call.arguments().unwrap_or(as_text)) })
}
