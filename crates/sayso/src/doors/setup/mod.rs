//! Puts Sayso's hook into an agent's settings, takes it out, and proves that it works.

mod json;
mod kimi;
mod opencode;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use crate::text_file::TextFile;
use anyhow::{Context, Result};
use sayso_gate::Home;

use crate::doors::hook::AgentKind;
use crate::output::say;

#[derive(clap::Args)]
pub struct InstallArgs {
    agent: AgentKind,
    /// Make Sayso the only approver: a call that needs a person waits in the inbox. OpenCode always does
    #[arg(long)]
    wait: bool,
}

/// The hook as it should stand in the settings.
struct Hook {
    command: String,
    timeout_secs: u64,
}

/// The folder that an agent keeps its settings in.
pub fn settings_folder(agent: AgentKind, home: &Home) -> PathBuf {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    match agent {
        AgentKind::Claude => set("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.user.join(".claude")),
        AgentKind::Codex => set("CODEX_HOME").unwrap_or_else(|| home.user.join(".codex")),
        AgentKind::Gemini => set("GEMINI_CLI_HOME").unwrap_or_else(|| home.user.clone()).join(".gemini"),
        AgentKind::Kimi => set("KIMI_CODE_HOME").unwrap_or_else(|| home.user.join(".kimi-code")),
        AgentKind::Opencode => set("XDG_CONFIG_HOME").unwrap_or_else(|| home.user.join(".config")).join("opencode"),
    }
}

pub fn settings_files(agent: AgentKind, home: &Home) -> Vec<PathBuf> {
    let name = match agent {
        AgentKind::Claude | AgentKind::Gemini => "settings.json",
        AgentKind::Codex => "hooks.json",
        AgentKind::Kimi => "config.toml",
        AgentKind::Opencode => "plugins/sayso.js",
    };
    let older_kimi =
        std::env::var_os("KIMI_SHARE_DIR").map_or_else(|| home.user.join(".kimi"), PathBuf::from).join(name);
    let older_kimi = (agent == AgentKind::Kimi && older_kimi.exists()).then_some(older_kimi);
    [settings_folder(agent, home).join(name)].into_iter().chain(older_kimi).collect()
}

/// Whether a command in the settings is Sayso's hook, from wherever it was installed.
fn is_ours(command: &str, agent: AgentKind) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let is_sayso = |program: &str| program.rsplit('/').next().is_some_and(|name| name.contains("sayso"));
    words.windows(3).any(|words| is_sayso(&words[0]) && words[1] == "hook" && words[2] == agent.name())
}

/// The settings with `hook` in place of any earlier one of ours.
fn edited(agent: AgentKind, text: &str, hook: Option<&Hook>) -> Result<String> {
    match agent {
        AgentKind::Kimi => kimi::edited(text, hook),
        AgentKind::Opencode => Ok(hook.map(opencode::plugin).unwrap_or_default()),
        _ => json::edited(agent, text, hook),
    }
}

pub fn installed_command(agent: AgentKind, text: &str) -> Result<Option<String>> {
    match agent {
        AgentKind::Kimi => kimi::command(text),
        AgentKind::Opencode => Ok(opencode::command(text)),
        _ => json::command(agent, text),
    }
}

fn apply(agent: AgentKind, hook: Option<&Hook>, home: &Home) -> Result<bool> {
    let mut changes = Vec::new();
    for path in settings_files(agent, home) {
        let file = TextFile::read(&path)?;
        let text = edited(agent, &file.text, hook)
            .with_context(|| format!("{} was left as it is. Fix it and try again", path.display()))?;
        changes.extend((text != file.text).then_some((file, text)));
    }
    for (file, text) in &changes {
        file.replace(text)?;
        crate::inboxes::terminal::paint::print_change(&file.path, &file.text, text)?;
    }
    Ok(!changes.is_empty())
}

/// Has the gate guard the agent's settings, wherever they are.
fn protect_settings(agent: AgentKind, home: &Home) -> Result<()> {
    // Codex's own config can switch its hooks off.
    let switch = (agent == AgentKind::Codex).then(|| settings_folder(agent, home).join("config.toml"));
    let list = TextFile::read(&home.hooked_list())?;
    let mut files: std::collections::BTreeSet<String> = list.text.lines().map(str::to_owned).collect();
    for file in settings_files(agent, home).into_iter().chain(switch) {
        files.insert(std::path::absolute(file)?.to_string_lossy().into_owned());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(&home.data)?;
    list.replace(&files.into_iter().map(|file| file + "\n").collect::<String>())
}

pub fn install(args: &InstallArgs, home: &Home) -> Result<()> {
    let (agent, name) = (args.agent, args.agent.name());
    // Kimi drops all its hooks if one asks for more than 600 s. Gemini and OpenCode leave a hook running after Esc.
    let timeout_secs = match agent {
        AgentKind::Claude | AgentKind::Codex => 86_400,
        AgentKind::Gemini | AgentKind::Opencode => 3600,
        AgentKind::Kimi => 600,
    };
    let quoted = |path: &std::path::Path| {
        anyhow::Ok(shlex::try_quote(path.to_str().context("Sayso's path is not UTF-8. Move it")?)?.into_owned())
    };
    // An agent that is started from the desktop may lack the variables that this shell has.
    let mut folders = Vec::new();
    if home.config == home.data {
        folders.push(format!("SAYSO_HOME={} ", quoted(&home.data)?));
    } else {
        for (name, folder, usual) in [("CONFIG", &home.config, ".config"), ("DATA", &home.data, ".local/share")] {
            if let Some(base) = folder.parent().filter(|base| *base != home.user.join(usual)) {
                folders.push(format!("XDG_{name}_HOME={} ", quoted(base)?));
            }
        }
    }
    let own_home = (!folders.is_empty()).then(|| format!("env {}", folders.concat()));
    let wait = if args.wait || agent == AgentKind::Opencode { " --wait" } else { "" };
    let command = format!(
        "{}{} hook {name}{wait} --deadline {}",
        own_home.unwrap_or_default(),
        quoted(&std::env::current_exe()?)?,
        timeout_secs - 30
    );
    anyhow::ensure!(
        is_ours(&command, agent),
        "this program's name must hold `sayso`, so that its hook can be found again. Rename it"
    );
    protect_settings(agent, home)?;
    if !apply(agent, Some(&Hook { command, timeout_secs }), home)? {
        say!("The hook for {name} is installed already.");
        return Ok(());
    }
    say!("Installed. Restart {name}, and run `sayso doctor` to test it.");
    match agent {
        AgentKind::Codex => {
            say!("Codex skips a hook until you trust it: start `codex`, and accept it under \"Hooks need review\".")
        }
        AgentKind::Gemini if args.wait => say!("Gemini still asks too, unless you run it with --yolo."),
        AgentKind::Kimi if args.wait => {
            say!("Kimi still asks too, unless you run it with --auto (the older Kimi CLI: --yolo).")
        }
        _ => {}
    }
    if !wait.is_empty() {
        say!("Calls that need you wait in `sayso inbox` or `sayso web`.");
    }
    Ok(())
}

pub fn uninstall(agent: AgentKind, home: &Home) -> Result<()> {
    say!(
        "The hook for {} {}.",
        agent.name(),
        if apply(agent, None, home)? { "is removed" } else { "was not installed" }
    );
    Ok(())
}
