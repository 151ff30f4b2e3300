//! Codex, as of 0.177.4.

mod purpose;
mod sandbox;
mod settings;
mod tools;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use sayso_gate::{Conduct, Confinement, Origin, Purpose, Stage};
use sayso_policy::{McpName, digest, lexical};
use sayso_relay::HookReply;
use serde::Deserialize;
use serde_json::{Value, json};

use self::settings::{SETTINGS, folder};
use self::tools::{ShellPatch, TOOLS};
use crate::doors::agent::transcript::tail_of;
use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Heard, HookDialect, HookEvent, Moment, OwnPrompt, Permission,
    Recognised, Shell, Start, Surroundings, Telling, Told, Wrapping, allow_updated, at_prompt, other_name, parse_input,
    permission,
};

pub static AGENT: Agent = Agent {
    name: "codex",
    tools: TOOLS,
    other_names: &[
        other_name("exec_command", "Bash"),
        other_name("apply_patch", "Edit"),
        other_name("spawn_agent", "Agent"),
        other_name("collaborationspawn_agent", "Agent"),
        other_name("webrun", "WebSearch"),
    ],
    spelling: |path, folders| folders.by_text(path),
    shell: Shell::Picked,
    files: Files {
        secrets: &["/.codex/auth.json/"],
        run_later: &["/.codex/rules/"],
        hook_settings: &["/.codex/hooks.json/", "/.codex/config.toml/"],
        settings_folders: &["/.codex/"],
    },
    hook: HookDialect {
        events: &[
            HookEvent { name: BEFORE, moment: Moment::Before },
            HookEvent { name: PROMPT, moment: Moment::Prompt },
            HookEvent { name: AFTER, moment: Moment::After },
        ],
        after_fields: &[],
        hear,
        answer,
        sample: |tool, cwd| json!({ "hook_event_name": BEFORE, "cwd": cwd, "tool_name": tool }),
        usual_deadline: Duration::from_secs(570),
    },
    acp: AcpDialect { recognise, asks_to_leave_sandbox: true, conduct: |_| conduct() },
    settings: SETTINGS,
};

const BEFORE: &str = "PreToolUse";
const PROMPT: &str = "PermissionRequest";
const AFTER: &str = "PostToolUse";
/// The end of a transcript that holds its latest calls.
const TAIL_BYTES: u64 = 128 << 10;

/// Without the "allow", Codex ignores the new input. It skips none of Codex's own checks.
static AMENDING: Amending = Amending { reply: allow_updated, telling: Telling::AtOnce };

#[derive(Deserialize)]
struct Input {
    session_id: Option<String>,
    /// The call's own folder, which the model can choose.
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_use_id: String,
    /// The shell call that this patch came through.
    parent_tool_use_id: Option<String>,
    #[serde(default)]
    turn_id: String,
    agent_id: Option<String>,
    agent_type: Option<String>,
}

fn hear(input: &str, moment: Moment, around: &Surroundings) -> Result<Option<Heard>> {
    let mut input: Input = parse_input(input)?;
    let mut cwd = input.cwd.clone().unwrap_or_else(|| around.cwd.clone());
    if input.tool_name == "apply_patch" {
        cwd = patch_folder(&input, moment, cwd);
    } else if let Some(folder) = folder_after_cd(&input, &cwd) {
        // The patch's own event gives that folder, and an approval carries only within one. The `cd` starts as before.
        input.tool_input["workdir"] = cwd.to_string_lossy().into();
        cwd = folder;
    }
    let (stage, own_prompt) = match moment {
        Moment::Prompt => (Stage::Closing, OwnPrompt::Next),
        Moment::Before if input.parent_tool_use_id.is_some() => (Stage::Repeat, OwnPrompt::Uncertain),
        Moment::Before => (Stage::Opening, OwnPrompt::Uncertain),
        Moment::Embedded | Moment::After => (Stage::Sole, OwnPrompt::Uncertain),
    };
    // Codex does not say why it asks, and a yes can lift its sandbox.
    let leaves_sandbox = moment == Moment::Prompt;
    let may_leave_sandbox = moment == Moment::Before && input.tool_name == "Bash" && is_escalated(&input);
    let is_held = moment == Moment::Before && !may_leave_sandbox && sandbox::holds(&input, around);
    let confinement = if is_held { Confinement::Agent } else { Confinement::None };
    let conduct =
        Conduct { confinement, tool_names: without_digests(&input.tool_name).into_iter().collect(), ..conduct() };
    let purpose = purpose_of(&input, around);
    let origin = Origin {
        tool_call_id: input.tool_use_id,
        source_id: input.turn_id,
        agent_id: input.agent_id,
        subagent_type: input.agent_type,
        ..Origin::default()
    };
    Ok(Some(Heard {
        session: input.session_id,
        cwd,
        // Codex starts a hook in the session's folder, wherever the call is made.
        start: Start::Known(around.cwd.clone()),
        added_folders: Vec::new(),
        origin,
        purpose,
        tool: input.tool_name,
        arguments: input.tool_input,
        leaves_sandbox: leaves_sandbox || may_leave_sandbox,
        stage,
        own_prompt,
        conduct,
        wrapping: Wrapping::None,
        amending: (moment == Moment::Before).then_some(&AMENDING),
    }))
}

/// A subagent has a transcript of its own, in which the prompts are its parent's and not the user's.
fn purpose_of(input: &Input, around: &Surroundings) -> Purpose {
    let Some(transcript) = input.transcript_path.clone().filter(|_| input.agent_id.is_none()) else {
        return Purpose::default();
    };
    let names = folder(around).join("session_index.jsonl");
    purpose::Records { transcript, names, session: input.session_id.clone(), call: input.tool_use_id.clone() }.purpose()
}

fn conduct() -> Conduct {
    Conduct { types_unseen: true, ..Conduct::default() }
}

/// Where a command of the form `cd FOLDER && apply_patch` makes its patch.
fn folder_after_cd(input: &Input, cwd: &Path) -> Option<PathBuf> {
    let names_own_folder = ["workdir", "cwd"].iter().any(|key| input.tool_input.get(key).is_some());
    if input.tool_name != "Bash" || names_own_folder {
        return None;
    }
    let patch = ShellPatch::parse(input.tool_input["command"].as_str()?)?;
    (!patch.folder.is_empty()).then(|| lexical(cwd, Path::new(patch.folder)))
}

/// A patch that came through the shell, and the folder that its paths start from.
struct SeenPatch {
    digest: String,
    folder: PathBuf,
}

/// At its prompt Codex gives the session's folder for every patch, so the one from the event before is kept.
fn patch_folder(input: &Input, moment: Moment, given: PathBuf) -> PathBuf {
    const REMEMBERED: usize = 256;
    static SEEN: Mutex<VecDeque<SeenPatch>> = Mutex::new(VecDeque::new());
    let text = input.tool_input["command"].as_str().unwrap_or_default().trim();
    let digest = digest(&json!([input.session_id, input.agent_id, text]).to_string());
    let mut seen = SEEN.lock();
    if moment == Moment::Prompt {
        return seen.iter().find(|patch| patch.digest == digest).map_or(given, |patch| patch.folder.clone());
    }
    seen.truncate(REMEMBERED - 1);
    seen.push_front(SeenPatch { digest, folder: given.clone() });
    given
}

/// Whether the model asks for this command to run outside the sandbox, which only the transcript shows before Codex's
/// own prompt. A person can then be asked once for both. A wrong guess costs a question, and lets nothing run.
fn is_escalated(input: &Input) -> bool {
    const ESCALATIONS: [&str; 2] = ["require_escalated", "with_additional_permissions"];
    let Some(transcript) = &input.transcript_path else { return false };
    // Nearly every command is spared the parsing.
    let tail = tail_of(transcript, TAIL_BYTES);
    if !ESCALATIONS.iter().any(|word| tail.contains(word)) {
        return false;
    }
    let arguments = purpose::arguments_of(transcript, &input.tool_use_id).unwrap_or_default();
    ESCALATIONS.iter().any(|word| arguments.contains(word))
}

/// When two MCP servers or tools would be spelled alike, Codex ends both names in a digest.
fn without_digests(tool: &str) -> Option<String> {
    const DIGITS: usize = 12;
    fn plain(part: &str) -> &str {
        match part.rsplit_once('_') {
            Some((name, end)) if end.len() == DIGITS && end.bytes().all(|byte| byte.is_ascii_hexdigit()) => name,
            _ => part,
        }
    }
    let name = McpName::parse(tool)?;
    let plain_name = McpName { server: plain(name.server), tool: plain(name.tool) };
    (plain_name != name).then(|| plain_name.to_string())
}

/// Before its own checks, Codex takes an "allow" for an error, and an "ask" for no opinion.
fn answer(moment: Moment, told: &Told) -> HookReply {
    match (moment, told) {
        (Moment::After, _) | (_, Told::Nothing) | (Moment::Prompt, Told::MustAsk(_)) => HookReply::silence(),
        (Moment::Prompt, Told::Allowed(_)) => at_prompt(&json!({ "behavior": "allow" })),
        (Moment::Prompt, Told::Refused(why) | Told::Failed(why)) => {
            at_prompt(&json!({ "behavior": "deny", "message": why }))
        }
        (Moment::Before | Moment::Embedded, Told::Allowed(_)) => HookReply::silence(),
        (Moment::Before | Moment::Embedded, Told::Refused(why) | Told::MustAsk(why)) => {
            permission(BEFORE, Permission::Deny, why)
        }
        (Moment::Before | Moment::Embedded, Told::Failed(why)) => HookReply::refusal(why),
    }
}

fn recognise(call: &AcpCall) -> Option<Recognised> {
    #[derive(Deserialize)]
    struct McpCall {
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Value,
    }
    call.meta.get("is_mcp_tool_call")?;
    Some(match call.arguments().and_then(|input| McpCall::deserialize(input).ok()) {
        Some(McpCall { server, tool, arguments }) => {
            Recognised { tool: McpName { server: &server, tool: &tool }.to_string(), arguments: Some(arguments) }
        }
        None => Recognised { tool: call.title.clone(), arguments: None },
    })
}
