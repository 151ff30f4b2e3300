//! GitHub's Copilot CLI, as of 1.0.102.

mod purpose;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sayso_gate::{Call, Conduct, Confinement, Origin, Stage};
use sayso_policy::McpName;
use sayso_relay::HookReply;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Gap, Heard, HookDialect, Installed, Moment, OwnPrompt, Recognised,
    Rewriting, Sandboxing, Settings, Shell, Start, Surroundings, Telling, Told, Wrapping, parse_input, read_json,
};
use crate::doors::tools::{
    Class, OneOrMany, PatchNames, Reading, Replacement, Searched, Tool, Unclear, Use, fetch, listing, search,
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
    settings: Settings {
        folder,
        hook_files: |around| vec![hook_file(around)],
        owns_files: true,
        reads_byte_order_mark: false,
        switch_files: |around| vec![folder(around).join("settings.json")],
        // It leaves a hook running after Esc.
        timeout: Duration::from_secs(3600),
        always_waits: false,
        runs_if_hook_dies: false,
        with_hook,
        hook_in,
        gaps,
        advice_if_waiting: Some("Copilot still asks too, unless you run it with --allow-all-tools."),
        sandboxing: Sandboxing::Rewriting,
    },
};

const NAME: &str = "copilot";

// Tools

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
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

// The hook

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

// Settings

/// In a project that Copilot trusts, each of these can switch the person's hooks off.
const PROJECT_SETTINGS: [&str; 4] = [
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
];
const MANAGED_SETTINGS: &str = "/etc/github-copilot/managed-settings.json";

fn folder(around: &Surroundings) -> PathBuf {
    around.folder("COPILOT_HOME", ".copilot")
}

fn hook_file(around: &Surroundings) -> PathBuf {
    folder(around).join("hooks/sayso.json")
}

/// A file of hooks, with whatever else the person has put in it.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct HookFile {
    version: Option<u32>,
    #[serde(default)]
    hooks: BTreeMap<String, Vec<Value>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl HookFile {
    const EVENT: &str = "preToolUse";
    const EVENTS: [&str; 3] = [Self::EVENT, "postToolUse", "postToolUseFailure"];

    fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(text).context("Copilot ignores a file that is not plain JSON, such as one with a comment")
    }
}

fn with_hook(text: &str, hook: Option<&Installed>) -> Result<String> {
    let before = HookFile::parse(text)?;
    let mut file = before.clone();
    for event in HookFile::EVENTS {
        let entries = file.hooks.entry(event.to_owned()).or_default();
        entries.retain(|entry| our_command(entry).is_none());
        if let Some(hook) = hook {
            // It comes last, to see the call as other hooks have left it. A `matcher` of `*` would drop it.
            entries.push(json!({ "type": "command", "bash": hook.command, "timeoutSec": hook.timeout.as_secs() }));
            file.version = Some(1);
        }
    }
    file.hooks.retain(|_, entries| !entries.is_empty());
    if file == before {
        Ok(text.to_owned())
    } else if file.hooks.is_empty() && file.others.is_empty() {
        Ok(String::new())
    } else {
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }
}

fn hook_in(text: &str) -> Result<Option<String>> {
    let file = HookFile::parse(text)?;
    let mut entries = file.hooks.get(HookFile::EVENT).into_iter().flatten();
    Ok(entries.find_map(our_command).map(str::to_owned))
}

fn our_command(entry: &Value) -> Option<&str> {
    entry["bash"].as_str().filter(|command| Installed::program_in(command, NAME).is_some())
}

fn gaps(hook_file: &Path, around: &Surroundings) -> Vec<Gap> {
    let user_settings = folder(around).join("settings.json");
    let of_project = PROJECT_SETTINGS.map(|name| around.project().join(name));
    let mut gaps = Vec::new();
    for file in [hook_file, &user_settings].into_iter().chain(of_project.iter().map(PathBuf::as_path)) {
        let settings: Value = read_json(file);
        if settings["disableAllHooks"] == true {
            gaps.push(Gap::Off(format!("`disableAllHooks` is on. Remove it from {}", file.display())));
        }
        if settings["disabledHooks"].as_array().is_some_and(|hooks| !hooks.is_empty()) {
            gaps.push(Gap::Maybe(format!("`disabledHooks` in {} may name the hook", file.display())));
        }
        if settings["sandbox"]["enabled"] == true && !file.parent().is_some_and(|folder| folder.ends_with(".claude")) {
            gaps.push(Gap::Off(format!(
                "Copilot's sandbox keeps its hook from the gate, so every call is refused. Switch it off in {}",
                file.display()
            )));
        }
    }
    if read_json::<Value>(Path::new(MANAGED_SETTINGS))["allowManagedHooksOnly"] == true {
        gaps.push(Gap::Off(format!(
            "{MANAGED_SETTINGS} lets no hook of yours run. Ask your administrator to add the hook"
        )));
    }
    gaps
}
