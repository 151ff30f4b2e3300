//! The command line that `install` writes, run through a shell as an agent runs it.

use std::os::unix::fs::symlink;
use std::process::Child;

use serde_json::Value;

use crate::hooks::shell_event;
use crate::support::{SAYSO, Sandbox, kill, start_with_input, string, text, verdict};

const RELAY: &str = env!("CARGO_BIN_EXE_sayso-hook");
/// They run the tool if their hook ends in any way but a refusal.
const TRUSTING_AGENTS: [&str; 2] = ["gemini", "kimi"];

fn installed_line(sandbox: &Sandbox, agent: &str) -> String {
    let (file, place) = match agent {
        "claude" => ("~/.claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
        "gemini" => ("~/.gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
        "copilot" => ("~/.copilot/hooks/sayso.json", "/hooks/preToolUse/0/bash"),
        "kimi" => {
            let config: toml_edit::DocumentMut = sandbox.read("~/.kimi-code/config.toml").parse().unwrap();
            return config["hooks"][0]["command"].as_str().unwrap().to_owned();
        }
        _ => panic!("where does {agent} keep its hook?"),
    };
    let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    string(settings.pointer(place).unwrap()).to_owned()
}

fn start_line(sandbox: &Sandbox, line: &str, event: &Value) -> Child {
    start_with_input(&mut sandbox.program("sh", &["-c", line]), &event.to_string())
}

/// Links each program of one version into `~/bin`, as a package manager does.
fn link_version(sandbox: &Sandbox, version: &str) {
    std::fs::create_dir(sandbox.path("~/bin")).unwrap();
    for program in sandbox.path(version).read_dir().unwrap() {
        let program = program.unwrap();
        symlink(program.path(), sandbox.path("~/bin").join(program.file_name())).unwrap();
    }
}

fn assert_hook_outlasts_an_upgrade(programs: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(npm *)']");
    let old = sandbox.path("~/1.0");
    std::fs::create_dir(&old).unwrap();
    // A copy that this process wrote could still be open in another test's child, and then it would not run.
    assert!(sandbox.program("cp", programs).arg(&old).status().unwrap().success());
    link_version(&sandbox, "~/1.0");
    let mut install = sandbox.program(sandbox.path("~/bin/sayso").to_str().unwrap(), &["install", "claude"]);
    assert!(install.output().unwrap().status.success());

    std::fs::rename(old, sandbox.path("~/2.0")).unwrap();
    std::fs::remove_dir_all(sandbox.path("~/bin")).unwrap();
    link_version(&sandbox, "~/2.0");
    let hook = start_line(&sandbox, &installed_line(&sandbox, "claude"), &sandbox.bash("npm i"));
    assert_eq!(verdict(hook), "deny");
}

#[test]
fn it_passes_on_what_the_gate_says() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Bash(make *)']\ndeny = ['Bash(npm *)']");
    for (agent, passed) in [("claude", "allow"), ("gemini", "silence"), ("kimi", "silence"), ("copilot", "silence")] {
        sandbox.ok(&["install", agent]);
        let line = installed_line(&sandbox, agent);
        for (command, wanted) in [("make", passed), ("npm i", "deny")] {
            let hook = start_line(&sandbox, &line, &shell_event(&sandbox, agent, command));
            assert_eq!(verdict(hook), wanted, "{agent}: {command}");
        }
    }
}

#[test]
fn a_hook_that_is_installed_through_a_link_outlasts_an_upgrade() {
    assert_hook_outlasts_an_upgrade(&[SAYSO, RELAY]);
}

#[test]
fn a_linked_hook_outlasts_an_upgrade_without_the_relay_too() {
    assert_hook_outlasts_an_upgrade(&[SAYSO]);
}

#[test]
fn a_missing_hook_is_a_refusal() {
    let sandbox = Sandbox::new();
    for agent in TRUSTING_AGENTS {
        sandbox.ok(&["install", agent]);
        let line = installed_line(&sandbox, agent).replace(SAYSO, "/gone/sayso");
        let hook = start_line(&sandbox, &line, &shell_event(&sandbox, agent, "ls"));
        assert_eq!(verdict(hook), "exit 2", "{agent}");
    }
}

#[test]
fn a_killed_hook_is_a_refusal() {
    let sandbox = Sandbox::new();
    for agent in TRUSTING_AGENTS {
        sandbox.ok(&["install", agent, "--wait"]);
        let shell = start_line(&sandbox, &installed_line(&sandbox, agent), &shell_event(&sandbox, agent, "make"));
        sandbox.pending(1);
        let hook = sandbox.program("pgrep", &["-P", &shell.id().to_string()]).output().unwrap();
        assert!(kill("KILL", text(&hook.stdout).trim()), "no shell stayed to see the hook die");
        assert_eq!(verdict(shell), "exit 2", "{agent}");
        sandbox.pending(0);
    }
}
