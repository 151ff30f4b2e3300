//! `sayso doctor`.

use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sayso_gate::{Home, PolicyFiles};
use sayso_policy::Policy;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::doors::hook::AgentKind;
use crate::doors::hook::tools::DOCTOR_TOOL;
use crate::doors::setup::{installed_command, settings_files, settings_folder};
use crate::output::say;
use crate::settings::Settings;
use crate::text_file::TextFile;

pub async fn doctor(home: &Home) -> Result<ExitCode> {
    let store = crate::daemon::gate(home, "doctor").grants().await.map(|_| "running, and its store opens".to_owned());
    let mut findings = vec![
        ("daemon", store.map_err(Into::into)),
        ("policy", check_policy(&home.policy_file())),
        ("config", Settings::read(home).map(|_| "in order".to_owned())),
    ];
    let mut unhooked = Vec::new();
    for agent in AgentKind::ALL {
        for file in settings_files(agent, home) {
            match check_hook(agent, &file, home).await.transpose() {
                Some(finding) => findings.push((agent.name(), finding)),
                None if file.exists() || settings_folder(agent, home).exists() || is_on_path(agent.name()) => {
                    unhooked.push(agent.name())
                }
                None => {}
            }
        }
    }
    for (what, finding) in &findings {
        match finding {
            Ok(fine) => say!("ok     {what}: {fine}"),
            Err(wrong) => say!("WRONG  {what}: {wrong:#}"),
        }
    }
    unhooked.dedup();
    for name in &unhooked {
        say!("note   {name}: it is on this machine, but not behind the gate. Run `sayso install {name}`");
    }
    if findings.len() == 3 && unhooked.is_empty() {
        say!("note   no agent was found. `sayso install AGENT` connects claude, codex, gemini, kimi or opencode");
    }
    Ok(if findings.iter().all(|(_, finding)| finding.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}

fn check_policy(file: &Path) -> Result<String> {
    let Some(text) = PolicyFiles::read(file).with_context(|| file.display().to_string())? else {
        return Ok(format!("the defaults hold, since there is no {}", file.display()));
    };
    let policy = Policy::parse(&file.to_string_lossy(), &text, &crate::doors::GLOSSARY);
    match policy.problems().first() {
        Some(problem) => bail!("{problem}. Until that is fixed, nothing is allowed unasked"),
        None => Ok(format!("{} is in order", file.display())),
    }
}

/// `None` if the hook is not installed in this file.
async fn check_hook(agent: AgentKind, file: &Path, home: &Home) -> Result<Option<String>> {
    let (text, name) = (TextFile::read(file)?.text, agent.name());
    let Some(command) = installed_command(agent, &text).with_context(|| format!("cannot read {}", file.display()))?
    else {
        return Ok(None);
    };
    let words = shlex::split(&command).unwrap_or_default();
    if let Some(program) = words.windows(2).find(|pair| pair[1] == "hook").map(|pair| &pair[0]) {
        ensure!(
            Path::new(program).is_file() || is_on_path(program),
            "its hook runs {program}, which is not there: the binary has moved. Run `sayso install {name}` again"
        );
    }
    let said = tokio::time::timeout(Duration::from_secs(15), test_call(agent, &command, home))
        .await
        .context("its hook did not answer")??;
    ensure!(
        said.contains("Sayso denied"),
        "its hook did not refuse a test call, and said {:?}. Run `sayso install {name}` again",
        said.trim()
    );
    let settings = || jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default()).unwrap_or_default();
    match agent {
        AgentKind::Claude => {
            ensure!(settings()["disableAllHooks"] != true, "`disableAllHooks` is on. Remove it from {}", file.display())
        }
        AgentKind::Gemini => ensure!(
            settings()["hooksConfig"]["enabled"] != false,
            "`hooksConfig.enabled` is off. Remove it from {}",
            file.display()
        ),
        AgentKind::Codex => {
            let config = TextFile::read(&file.with_file_name("config.toml"))?.text;
            ensure!(
                config.contains("hooks.json:pre_tool_use:"),
                "Codex skips its hook until you trust it. Start `codex`, and accept it under \"Hooks need review\""
            );
        }
        AgentKind::Kimi | AgentKind::Opencode => {}
    }
    Ok(Some(format!("a test call went through the hook in {}", file.display())))
}

async fn test_call(agent: AgentKind, command: &str, home: &Home) -> Result<String> {
    let event = if agent == AgentKind::Gemini { "BeforeTool" } else { "PreToolUse" };
    let call = json!({ "hook_event_name": event, "session_id": "doctor", "cwd": home.user.to_string_lossy(), "tool_name": DOCTOR_TOOL, "tool_input": {} });
    let mut shell = tokio::process::Command::new("/bin/sh");
    let mut hook = shell
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    // A hook that ends without reading is judged by what it said.
    let _ = hook.stdin.take().context("the hook has no input")?.write_all(call.to_string().as_bytes()).await;
    let output = hook.wait_with_output().await?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}
