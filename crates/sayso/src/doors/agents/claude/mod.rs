//! Claude Code, as of 2.1.358.

mod purpose;
mod sandbox;
mod settings;
mod tools;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sayso_gate::{Conduct, Origin, Stage, project_of};
use sayso_policy::{git_root, resolve};
use sayso_relay::HookReply;
use serde::Deserialize;
use serde_json::{Value, json};

use self::settings::{SETTINGS, SettingsFiles, folder};
use self::tools::{TOOLS, has_sandbox_flag};
use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Heard, HookDialect, HookEvent, Moment, OwnPrompt, Permission,
    Recognised, Shell, Start, Surroundings, Telling, Told, Wrapping, additional_context, allow_updated, at_prompt,
    other_name, parse_input, permission,
};

pub static AGENT: Agent = Agent {
    name: "claude",
    tools: TOOLS,
    other_names: &[
        other_name("Grep", "Read"),
        other_name("Glob", "Read"),
        other_name("Write", "Edit"),
        other_name("MultiEdit", "Edit"),
        other_name("NotebookEdit", "Edit"),
        other_name("Task", "Agent"),
    ],
    spelling: |path, folders| folders.with_home(path.trim()),
    shell: Shell::Users,
    files: Files {
        secrets: &["/.claude.json/"],
        run_later: &["/.claude/hooks/", "/.claude/skills/", "/.claude/agents/", "/.claude/commands/"],
        hook_settings: &["/.claude/settings", "/managed-settings.json/"],
        settings_folders: &["/.claude/"],
    },
    hook: HookDialect {
        events: &[
            HookEvent { name: BEFORE, moment: Moment::Before },
            HookEvent { name: IN_SKILL, moment: Moment::Embedded },
            HookEvent { name: PROMPT, moment: Moment::Prompt },
            HookEvent { name: AFTER, moment: Moment::After },
            HookEvent { name: AFTER_FAILURE, moment: Moment::After },
        ],
        after_fields: &[],
        hear,
        answer,
        sample: |tool, cwd| json!({ "hook_event_name": BEFORE, "cwd": cwd, "tool_name": tool }),
        usual_deadline: Duration::from_secs(570),
    },
    acp: AcpDialect { recognise, asks_to_leave_sandbox: false, conduct: conduct_in },
    settings: SETTINGS,
};

const BEFORE: &str = "PreToolUse";
const IN_SKILL: &str = "PreSkillShellCommand";
const PROMPT: &str = "PermissionRequest";
const AFTER: &str = "PostToolUse";
const AFTER_FAILURE: &str = "PostToolUseFailure";

/// The modes in which a hook's "ask" is known to end at a person, or in a refusal.
const MODES_THAT_ASK: [&str; 4] = ["default", "acceptEdits", "plan", "auto"];

/// Claude asks before it changes these, whatever a hook says.
#[rustfmt::skip]
const PROTECTED: &[&str] = &[
    "/.git/", "/.config/git/", "/.vscode/", "/.idea/", "/.husky/", "/.cargo/", "/.devcontainer", "/.yarn", "/.mvn/",
    "/.claude/", "/.claude.json/", "/.mcp.json/", "/.gitconfig/", "/.gitmodules/", "/.bashrc/", "/.bash_", "/.zshrc/",
    "/.zprofile/", "/.zshenv/", "/.zlogin/", "/.zlogout/", "/.profile/", "/.envrc/", "/.npmrc/", "/.pnp.", "/.pnpmfile.",
    "/bunfig.toml/", "/.bunfig.toml/", "/.bazel", "/.pre-commit-config.", "/lefthook", "/.lefthook", "/.ripgreprc/",
    "/gradle-wrapper.properties/", "/maven-wrapper.properties/", "/pyrightconfig.json/",
];
/// Claude's list is longer than its documented one, and nearly all of it starts so.
const ANY_HIDDEN_NAME: &str = "/.";
const UNPROTECTED: &[&str] = &["/.claude/worktrees/"];

static AMENDING: Amending = Amending { reply: allow_updated, telling: Telling::AtOnce };

static AMENDING_AT_PROMPT: Amending = Amending {
    reply: |input, _| at_prompt(&json!({ "behavior": "allow", "updatedInput": input })),
    telling: Telling::Afterwards(additional_context),
};

#[derive(Deserialize)]
struct Input {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    #[serde(default)]
    permission_mode: String,
    /// At the prompt. It is absent if an ask rule, plan mode or the sandbox is why Claude asks.
    permission_suggestions: Option<Vec<Value>>,
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_use_id: String,
    #[serde(default)]
    prompt_id: String,
    agent_id: Option<String>,
    agent_type: Option<String>,
}

fn hear(input: &str, moment: Moment, around: &Surroundings) -> Result<Option<Heard>> {
    let input: Input = parse_input(input)?;
    let cwd = input.cwd.clone().unwrap_or_else(|| around.cwd.clone());
    let start = around.variable("CLAUDE_PROJECT_DIR").map_or(cwd.as_path(), Path::new);
    let files = SettingsFiles::read(start, around);
    // `claude -p` has no dialog.
    let has_dialog = around.variable("CLAUDE_CODE_ENTRYPOINT").is_none_or(|how| !how.starts_with("sdk"));
    let can_ask = MODES_THAT_ASK.contains(&input.permission_mode.as_str());
    let has_prefix = sandbox::has_our_prefix(around);
    let (stage, own_prompt) = match moment {
        Moment::Before if can_ask && has_prefix && !has_dialog => (Stage::Opening, OwnPrompt::Headless),
        Moment::Before if can_ask => (Stage::Opening, OwnPrompt::OnRequest),
        Moment::Before => (Stage::Opening, OwnPrompt::Uncertain),
        Moment::Prompt if has_dialog => (Stage::Closing, OwnPrompt::Showing),
        Moment::Prompt => (Stage::Closing, OwnPrompt::Next),
        Moment::Embedded | Moment::After => (Stage::Sole, OwnPrompt::Uncertain),
    };
    let mut conduct = match moment {
        Moment::Prompt => conduct_at_prompt(&input),
        Moment::Before | Moment::Embedded | Moment::After => conduct_in(&input.permission_mode),
    };
    conduct.confinement = sandbox::confinement(&input, start, &files, around);
    conduct.notes_folders = notes_folders(start, &files, around);
    conduct.own_folders = own_folders(&input, around);
    // A subagent in the background may work on an earlier turn.
    let turn = Some(input.prompt_id.clone()).filter(|id| !id.is_empty() && input.agent_id.is_none());
    let purpose = input.transcript_path.map(|transcript| purpose::of(transcript, turn)).unwrap_or_default();
    let origin = Origin {
        tool_call_id: input.tool_use_id,
        source_id: input.prompt_id,
        agent_id: input.agent_id,
        subagent_type: input.agent_type,
        ..Origin::default()
    };
    Ok(Some(Heard {
        session: input.session_id,
        added_folders: files.additional_directories(start, around),
        cwd,
        start: Start::FirstCall,
        origin,
        purpose,
        tool: input.tool_name,
        arguments: input.tool_input,
        leaves_sandbox: false,
        stage,
        own_prompt,
        conduct,
        wrapping: if has_prefix { Wrapping::Prefix } else { Wrapping::None },
        amending: match moment {
            Moment::Before => Some(&AMENDING),
            Moment::Prompt => Some(&AMENDING_AT_PROMPT),
            Moment::Embedded | Moment::After => None,
        },
    }))
}

fn conduct_in(mode: &str) -> Conduct {
    let owned = |parts: &[&str]| parts.iter().map(|part| (*part).to_owned()).collect();
    Conduct {
        needs_person: (mode == "plan").then(|| "Claude is in its own plan mode".to_owned()),
        protected: if mode == "bypassPermissions" { Vec::new() } else { owned(PROTECTED) },
        unprotected: owned(UNPROTECTED),
        ..Conduct::default()
    }
}

/// Claude does not say why it asks, so each sign of a safety check counts as one.
fn conduct_at_prompt(input: &Input) -> Conduct {
    let mode = if input.permission_mode == "plan" { "plan" } else { "default" };
    let mut conduct = conduct_in(mode);
    // A grant that names the exit from the sandbox answers for that, whatever its scope.
    conduct.agent_insists = !(input.tool_name == "Bash" && has_sandbox_flag(&input.tool_input));
    if let Some(suggestions) = &input.permission_suggestions {
        conduct.protected.push(ANY_HIDDEN_NAME.to_owned());
        if suggestions.is_empty() {
            conduct
                .needs_person
                .get_or_insert_with(|| "one of Claude's own safety checks may be why it asks".to_owned());
        }
    }
    conduct
}

/// Its memory, which it keeps for a repository and all its worktrees, and its plans.
fn notes_folders(start: &Path, files: &SettingsFiles, around: &Surroundings) -> Vec<PathBuf> {
    let memory = match &files.user.auto_memory_directory {
        Some(chosen) => around.folders(start).with_home(chosen),
        None => {
            let project = project_of(git_root(start).unwrap_or(start));
            let name = project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            folder(around).join("projects").join(name).join("memory")
        }
    };
    let in_project = resolve(start).join(".claude");
    let of_subagents = ["agent-memory", "agent-memory-local"].map(|name| in_project.join(name));
    // A repository can bring a link of that name, to anywhere.
    let of_subagents = of_subagents.into_iter().filter(|folder| resolve(folder) == *folder);
    [memory, folder(around).join("plans")].into_iter().chain(of_subagents).collect()
}

/// Where it keeps this session's long tool results, and the output of its background commands.
fn own_folders(input: &Input, around: &Surroundings) -> Vec<PathBuf> {
    let beside_transcript = input.transcript_path.as_ref().map(|transcript| transcript.with_extension(""));
    let in_temporary = around.variable("CLAUDE_CODE_CHILD_NOTES_DIR").and_then(|notes| Path::new(notes).parent());
    let folders = beside_transcript.into_iter().chain(in_temporary.map(Path::to_owned));
    // Both are named for the session, and nothing wider must pass for one.
    folders
        .filter(|folder| input.session_id.as_ref().is_some_and(|id| !id.is_empty() && folder.ends_with(id)))
        .collect()
}

fn answer(moment: Moment, told: &Told) -> HookReply {
    let event = if moment == Moment::Embedded { IN_SKILL } else { BEFORE };
    match (moment, told) {
        (Moment::After, _) | (_, Told::Nothing) | (Moment::Prompt, Told::MustAsk(_)) => HookReply::silence(),
        (Moment::Prompt, Told::Allowed(_)) => at_prompt(&json!({ "behavior": "allow" })),
        (Moment::Prompt, Told::Refused(why) | Told::Failed(why)) => {
            at_prompt(&json!({ "behavior": "deny", "message": why }))
        }
        (Moment::Before | Moment::Embedded, Told::Allowed(why)) => permission(event, Permission::Allow, why),
        (Moment::Before | Moment::Embedded, Told::MustAsk(why)) => permission(event, Permission::Ask, why),
        (Moment::Before | Moment::Embedded, Told::Refused(why)) => permission(event, Permission::Deny, why),
        (Moment::Before | Moment::Embedded, Told::Failed(why)) => HookReply::refusal(why),
    }
}

fn recognise(call: &AcpCall) -> Option<Recognised> {
    let tool = call.meta.get("claudeCode")?["toolName"].as_str()?;
    Some(Recognised { tool: tool.to_owned(), arguments: call.arguments() })
}
