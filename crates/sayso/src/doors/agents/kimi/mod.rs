//! Kimi Code, as of 2.11.1, and the older Kimi CLI, as of 1.49.0.

pub mod picomatch;
mod purpose;
pub mod rules;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use sayso_gate::{Call, Conduct, Confinement, Origin, Purpose, Stage};
use sayso_policy::git_root;
use sayso_relay::HookReply;
use serde::Deserialize;
use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, value};

use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Gap, Heard, HookDialect, HookEvent, Installed, Moment, OwnPrompt,
    Recognised, Rewriting, Sandboxing, Settings, Shell, Start, Surroundings, Telling, Told, Wrapping, Permission, permission, command_in,
    other_name, parse_input, read_toml,
};
use crate::doors::tools::{
    Class, OneOrMany, Reading, Replacement, Searched, Tool, Unclear, Use, fetch, listing, search,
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
        secrets: &["/.kimi/config.toml/", "/.kimi/credentials/", "/.kimi-code/config.toml/", "/.kimi-code/credentials/"],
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
    settings: Settings {
        folder,
        hook_files,
        owns_files: false,
        reads_byte_order_mark: false,
        switch_files: |_| Vec::new(),
        timeout: Duration::from_secs(MAX_TIMEOUT_SECS),
        always_waits: false,
        runs_if_hook_dies: true,
        with_hook,
        hook_in,
        gaps,
        advice_if_waiting: Some("Kimi still asks too, unless you run it with --auto (the older Kimi CLI: --yolo)."),
        sandboxing: Sandboxing::Rewriting,
    },
};

const NAME: &str = "kimi";

// Tools

/// The older CLI names an MCP tool without its server, so only these very names are its own.
#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    Tool { names: &["Bash", "Shell"], class: Class::Shell(bash) },
    Tool { names: &["Read", "ReadFile", "ReadMediaFile"], class: Class::Read(read) },
    Tool { names: &["Glob"], class: Class::Read(glob) },
    Tool { names: &["Grep"], class: Class::Read(grep) },
    Tool { names: &["Write", "WriteFile"], class: Class::Edit(write) },
    Tool { names: &["Edit", "StrReplaceFile"], class: Class::Edit(edit) },
    Tool { names: &["FetchURL"], class: Class::Fetch(fetch) },
    Tool { names: &["Agent", "AgentSwarm", "Task"], class: Class::Subagent(subagent) },
    Tool { names: &["AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "NotifyUser"], class: Class::Question },
    Tool {
        names: &[
            "CreateGoal", "CronList", "GetGoal", "SendDMail", "SetGoalBudget", "SetTodoList", "Skill", "TaskList",
            "TaskOutput", "TaskStop", "Think", "TodoList", "UpdateGoal", "WaitFor",
        ],
        class: Class::Harmless,
    },
    Tool { names: &["CronCreate", "CronDelete", "SearchWeb", "WebSearch"], class: Class::Other },
];

fn bash(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        command: &'a str,
        cwd: Option<&'a str>,
    }
    let Arguments { command, cwd } = used.arguments()?;
    used.run(command, cwd.filter(|_| used.tool == "Bash"))
}

/// The two Kimis would open different files for a path with a `\`, or one that starts with `~NAME`.
fn path_of(used: &Use<'_>, spelled: &str) -> Result<PathBuf, Unclear> {
    let path = used.path(spelled);
    let for_older_cli = used.folders.with_home(spelled);
    let is_older_only = ["ReadFile", "WriteFile", "StrReplaceFile"].contains(&used.tool);
    let names_a_home = spelled.starts_with('~') && !Path::new(spelled).starts_with("~") && !path.exists();
    if names_a_home || (path != for_older_cli && (is_older_only || for_older_cli.exists())) {
        return Err(Unclear::Refused(format!("`{spelled}` can be read in two ways. Give the plain, whole path")));
    }
    Ok(path)
}

fn read(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
    }
    let Arguments { path } = used.arguments()?;
    used.does(Call::Read { path: path_of(used, path)? })
}

fn glob(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "directory")]
        path: Option<&'a str>,
        #[serde(default)]
        pattern: &'a str,
    }
    let Arguments { path, pattern } = used.arguments()?;
    used.does(listing(&path_of(used, path.unwrap_or_default())?, pattern)?)
}

fn grep(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: Option<&'a str>,
        glob: Option<&'a str>,
        #[serde(default)]
        include_ignored: bool,
    }
    let Arguments { path, glob, include_ignored } = used.arguments()?;
    let files = if include_ignored { Searched::All } else { Searched::Tracked { glob } };
    used.does(search(path_of(used, path.unwrap_or_default())?, files))
}

fn write(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
        content: &'a str,
        mode: Option<&'a str>,
    }
    let Arguments { path, content, mode } = used.arguments()?;
    let path = path_of(used, path)?;
    if mode == Some("append") { used.append(path, content) } else { used.write(path, content) }
}

fn edit(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        path: &'a str,
    }
    #[derive(Deserialize)]
    struct Edit<'a> {
        #[serde(alias = "old")]
        old_string: &'a str,
        #[serde(alias = "new")]
        new_string: &'a str,
        #[serde(default)]
        replace_all: bool,
    }
    let Arguments { path } = used.arguments()?;
    let path = path_of(used, path)?;
    let given = if used.tool == "StrReplaceFile" { &used.arguments["edit"] } else { used.arguments };
    let Ok(edits) = OneOrMany::<Edit<'_>>::deserialize(given) else { return used.edit_as_given(path) };
    let edits = edits.into_list();
    let replacements: Vec<Replacement<'_>> = edits
        .iter()
        .map(|edit| Replacement { old: edit.old_string, new: edit.new_string, all: edit.replace_all })
        .collect();
    used.replace(path, &replacements)
}

fn subagent(used: &Use<'_>) -> Reading {
    #[derive(Deserialize)]
    struct Arguments<'a> {
        #[serde(alias = "subagent_name")]
        subagent_type: Option<&'a str>,
    }
    let Arguments { subagent_type } = used.arguments()?;
    used.subagent(subagent_type.unwrap_or("coder"))
}

// The hook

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

// Settings

const EVENTS: [&str; 3] = [BEFORE, AFTER, AFTER_FAILURE];
/// Kimi drops all its hooks if one asks for more.
const MAX_TIMEOUT_SECS: u64 = 600;
/// The same if one has any other key.
const HOOK_KEYS: [&str; 4] = ["event", "matcher", "command", "timeout"];
const MANAGED_FILES: [&str; 2] = ["/etc/kimi/code/policy.toml", "/Library/Application Support/Kimi/Code/policy.toml"];

fn folder(around: &Surroundings) -> PathBuf {
    around.folder("KIMI_CODE_HOME", ".kimi-code")
}

fn hook_files(around: &Surroundings) -> Vec<PathBuf> {
    let mut files = vec![folder(around).join("config.toml")];
    let of_older_cli = around.folder("KIMI_SHARE_DIR", ".kimi").join("config.toml");
    if of_older_cli.exists() {
        files.push(of_older_cli);
    }
    files
}

fn our_command(entry: &dyn TableLike) -> Option<&str> {
    entry.get("command")?.as_str().filter(|command| Installed::program_in(command, NAME).is_some())
}

fn hook_in(text: &str) -> Result<Option<String>> {
    Ok(command_for(BEFORE, &text.parse()?).map(str::to_owned))
}

fn command_for<'text>(event: &str, settings: &'text DocumentMut) -> Option<&'text str> {
    let entries = (0..).map_while(|index| settings.get("hooks")?.get(index)).filter_map(Item::as_table_like);
    entries.filter(|entry| entry.get("event").and_then(Item::as_str) == Some(event)).find_map(our_command)
}

fn with_hook(text: &str, hook: Option<&Installed>) -> Result<String> {
    let mut settings: DocumentMut = text.parse()?;
    let wanted = hook.map(|hook| hook.command.as_str());
    if EVENTS.iter().all(|event| command_for(event, &settings) == wanted) {
        return Ok(text.to_owned());
    }
    let entries = hook.into_iter().flat_map(|hook| {
        let seconds = hook.timeout.as_secs().cast_signed();
        EVENTS.map(|event| {
            Table::from_iter([("event", value(event)), ("command", value(&hook.command)), ("timeout", value(seconds))])
        })
    });
    match settings.entry("hooks").or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(hooks) => {
            // The comments above our entry may be about something else.
            let ours = hooks.iter().filter(|entry| our_command(*entry).is_some());
            let comments: String = ours.filter_map(text_above).collect();
            hooks.retain(|entry| our_command(entry).is_none());
            hooks.extend(entries);
            if comments.contains('#') {
                let trailing = settings.trailing().as_str().unwrap_or_default().to_owned();
                settings.set_trailing(format!("{comments}\n{trailing}"));
            }
        }
        Item::Value(toml_edit::Value::Array(hooks)) => {
            hooks.retain(|entry| entry.as_inline_table().is_none_or(|entry| our_command(entry).is_none()));
            hooks.extend(entries.map(Table::into_inline_table));
        }
        _ => bail!("`hooks` is not a list"),
    }
    Ok(settings.to_string())
}

fn text_above(entry: &Table) -> Option<&str> {
    entry.decor().prefix()?.as_str()?.strip_suffix('\n')
}

fn gaps(hook_file: &Path, _: &Surroundings) -> Vec<Gap> {
    let is_invalid = |entry: &Value| {
        let has_other_key =
            entry.as_object().is_none_or(|keys| keys.keys().any(|key| !HOOK_KEYS.contains(&key.as_str())));
        let is_in_range = |timeout: &Value| timeout.as_u64().is_some_and(|secs| (1..=MAX_TIMEOUT_SECS).contains(&secs));
        has_other_key || !entry.get("timeout").is_none_or(is_in_range)
    };
    let mut gaps = Vec::new();
    if read_toml::<Value>(hook_file)["hooks"].as_array().is_some_and(|entries| entries.iter().any(is_invalid)) {
        gaps.push(Gap::Off(format!(
            "Kimi drops all hooks if one has a `timeout` over 600, or a key that it does not know. Mend it in {}",
            hook_file.display()
        )));
    }
    for file in MANAGED_FILES {
        let policy: Value = read_toml(Path::new(file));
        let disables_event =
            policy["hooks"]["disabled"].as_array().is_some_and(|events| events.contains(&json!(BEFORE)));
        if disables_event || policy["hooks"]["allow_managed_only"] == true {
            gaps.push(Gap::Off(format!("{file} lets no hook of yours run. Ask your administrator to add the hook")));
        }
    }
    gaps
}
