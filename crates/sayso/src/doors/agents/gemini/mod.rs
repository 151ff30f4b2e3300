//! Gemini CLI, as of 0.72.0.

mod purpose;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jsonc_parser::cst::CstInputValue;
use percent_encoding::percent_decode_str;
use sayso_gate::{Call, Conduct, Confinement, Origin, Stage};
use sayso_policy::{McpName, lexical, resolve};
use sayso_relay::HookReply;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::doors::agent::json_hooks::JsonHooks;
use crate::doors::agent::{
    AcpCall, AcpDialect, Agent, Amending, Files, Gap, Heard, HookDialect, HookEvent, Installed, Moment, OwnPrompt,
    Recognised, Rewriting, Sandboxing, Settings, Shell, Start, Surroundings, Telling, Told, Wrapping,
    additional_context, other_name, parse_input, read_json,
};
use crate::doors::tools::{Class, Folders, Reading, Replacement, Searched, Tool, Unclear, Use, listing, search};
use crate::text_file::TextFile;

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
    spelling: |path, folders| decoded(&folders.by_text(&without_at(path, folders))),
    shell: Shell::Bash,
    files: Files {
        secrets: &["/.gemini/gemini-credentials.json/", "/.gemini/mcp-oauth-tokens.json/", "/.gemini/a2a-oauth-tokens.json/"],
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
    settings: Settings {
        folder,
        hook_files: |around| vec![folder(around).join("settings.json")],
        owns_files: false,
        reads_byte_order_mark: false,
        switch_files: |around| vec![trusted_folders_file(around)],
        // It leaves a hook running after Esc.
        timeout: Duration::from_secs(3600),
        always_waits: false,
        runs_if_hook_dies: true,
        with_hook: |text, hook| HOOKS.with_hook(text, hook),
        hook_in: |text| HOOKS.command_in(text),
        gaps,
        advice_if_waiting: Some("Gemini still asks too, unless you run it with --yolo."),
        sandboxing: Sandboxing::Rewriting,
    },
};

// Tools

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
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

// The hook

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
    let plans = around.variable("GEMINI_PLANS_DIR").map(resolve_text);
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

fn resolve_text(path: &str) -> PathBuf {
    resolve(Path::new(path))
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

// Settings

const HOOKS: JsonHooks = JsonHooks { agent: "gemini", events: &[BEFORE, AFTER], entry };
const SYSTEM_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/GeminiCli" } else { "/etc/gemini-cli" };

fn folder(around: &Surroundings) -> PathBuf {
    around.folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn trusted_folders_file(around: &Surroundings) -> PathBuf {
    let moved = around.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    moved.map_or_else(|| folder(around).join("trustedFolders.json"), PathBuf::from)
}

fn entry(_: &str, hook: &Installed) -> CstInputValue {
    let command = hook.command.as_str();
    let milliseconds = hook.timeout.as_secs() * 1000;
    jsonc_parser::json!({ "type": "command", "command": command, "timeout": milliseconds })
}

fn gaps(hook_file: &Path, around: &Surroundings) -> Vec<Gap> {
    let command = TextFile::read(hook_file).ok().and_then(|file| HOOKS.command_in(&file.text).ok()?);
    let system = around.variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.map_or_else(|| Path::new(SYSTEM_FOLDER).join("settings.json"), PathBuf::from);
    let mut gaps = Vec::new();
    // A person may start Gemini here, or at the root of the repository.
    for start in [around.cwd.as_path(), around.project()] {
        // Each file overrides those before it.
        let files = [
            system.with_file_name("system-defaults.json"),
            hook_file.to_owned(),
            start.join(".gemini/settings.json"),
            system.clone(),
        ];
        let mut switched_off_in = None;
        for file in &files {
            let settings: Value = read_json(file);
            if let Some(is_on) = settings["hooksConfig"]["enabled"].as_bool() {
                switched_off_in = if is_on { None } else { Some(file) };
            }
            let disabled = settings["hooksConfig"]["disabled"].as_array();
            if disabled.is_some_and(|disabled| disabled.contains(&json!(command))) {
                gaps.push(Gap::Off(format!(
                    "`hooksConfig.disabled` names the hook. Remove it from {}",
                    file.display()
                )));
            }
            if settings.get("hooks").is_some_and(|hooks| !hooks.is_object()) {
                gaps.push(Gap::Off(format!(
                    "`hooks` is no object, which ends all hooks. Remove it from {}",
                    file.display()
                )));
            }
        }
        if let Some(file) = switched_off_in {
            gaps.push(Gap::Off(format!("`hooksConfig.enabled` is off. Remove it from {}", file.display())));
        }
    }
    gaps.extend(env_file_gap(around));
    gaps.extend(trust_gap(hook_file, around));
    gaps
}

/// With one of these variables at this value, no folder is trusted.
const DISTRUSTING: [(&str, &str); 2] = [("GEMINI_CLI_TRUST_WORKSPACE", "false"), ("GEMINI_RESTRICTED_MODE", "true")];

/// Gemini takes variables from the nearest such file.
fn env_file_gap(around: &Surroundings) -> Option<Gap> {
    let mut files = around.cwd.ancestors().flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let file = files.find(|file| file.is_file())?;
    let text = TextFile::read(&file).ok()?.text;
    let mut settings = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let (name, _) = settings
        .find_map(|line| DISTRUSTING.into_iter().find(|(name, value)| line.contains(name) && line.contains(value)))?;
    Some(Gap::Off(format!("{name} switches hooks off. Remove it from {}", file.display())))
}

/// In a folder that it does not trust, Gemini runs no hook, not even the person's own.
fn trust_gap(user_settings: &Path, around: &Surroundings) -> Option<Gap> {
    #[derive(Deserialize, PartialEq)]
    enum Trust {
        #[serde(rename = "TRUST_FOLDER")]
        Folder,
        #[serde(rename = "TRUST_PARENT")]
        Parent,
        #[serde(rename = "DO_NOT_TRUST")]
        Refused,
    }
    let off =
        |why: &str| Some(Gap::Off(format!("Gemini runs no hooks in this folder, which it does not trust. {why}")));
    let by_variable = around.variable("GEMINI_CLI_TRUST_WORKSPACE");
    if DISTRUSTING.into_iter().any(|(name, value)| around.variable(name) == Some(value)) {
        return off("Unset GEMINI_CLI_TRUST_WORKSPACE and GEMINI_RESTRICTED_MODE");
    }
    let trusts_all = read_json::<Value>(user_settings)["security"]["folderTrust"]["enabled"] == false;
    if by_variable == Some("true") || trusts_all {
        return None;
    }
    let rules: HashMap<String, Trust> = read_json(&trusted_folders_file(around));
    let here = resolve(&around.cwd);
    let covers_here = |(path, trust): &(&String, &Trust)| {
        let path = resolve_text(path);
        here.starts_with(if **trust == Trust::Parent { path.parent().unwrap_or(&path) } else { &path })
    };
    match rules.iter().filter(covers_here).max_by_key(|(path, _)| path.len()) {
        Some((_, Trust::Folder | Trust::Parent)) => None,
        Some((_, Trust::Refused)) => off("Trust it with /permissions in Gemini"),
        None => Some(Gap::Maybe("Gemini runs no hooks in this folder unless you trust it when Gemini asks".to_owned())),
    }
}
