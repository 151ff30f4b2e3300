//! What `install` and `uninstall` do to an agent's settings.

use serde_json::{Value, json};

use crate::support::{SAYSO, Sandbox, assert_contains, start_with_input, verdict};

const CLAUDE_SETTINGS: &str = "~/.claude/settings.json";
const COPILOT_HOOK: &str = "~/.copilot/hooks/sayso.json";

const JSON_FROM_WINDOWS: &str = concat!(
    "\u{feff}{\r\n",
    "  // mine\r\n",
    "  \"hooks\": {\r\n",
    "    \"PreToolUse\": [\r\n",
    "      { \"hooks\": [{ \"command\": \"lint\" }] }\r\n",
    "    ]\r\n",
    "  }\r\n",
    "}\r\n",
);
const TOML_WITH_A_HOOK: &str = "# mine\nmodel = 'k2'\n\n[[hooks]]\nevent = 'Stop'\ncommand = 'lint'\n\n# the end\n";

#[test]
fn install_keeps_what_is_there_and_uninstall_puts_it_back() {
    for (agent, file, before) in [
        ("claude", CLAUDE_SETTINGS, JSON_FROM_WINDOWS),
        ("codex", "~/.codex/hooks.json", ""),
        ("gemini", "~/.gemini/settings.json", "{\n  \"theme\": \"dark\" // mine\n}\n"),
        ("kimi", "~/.kimi-code/config.toml", TOML_WITH_A_HOOK),
        ("kimi", "~/.kimi/config.toml", "hooks = [] # mine\n"),
        ("opencode", "~/.config/opencode/plugins/sayso.js", ""),
        ("copilot", COPILOT_HOOK, ""),
    ] {
        let sandbox = Sandbox::new();
        if !before.is_empty() {
            sandbox.write(file, before);
        }
        assert_contains(&sandbox.ok(&["install", agent]), &format!("hook {agent}"));
        let installed = sandbox.read(file);
        for word in ["mine", "lint"] {
            assert_eq!(installed.contains(word), before.contains(word), "{agent}: {word}");
        }

        assert_contains(&sandbox.ok(&["install", agent]), "already");
        assert_eq!(sandbox.read(file), installed, "{agent}");
        sandbox.ok(&["install", agent, "--wait"]);
        assert_eq!(sandbox.read(file).matches(SAYSO).count(), installed.matches(SAYSO).count(), "{agent}");

        if agent == "codex" {
            assert_contains(&sandbox.fails(&["doctor"]), "until you trust it");
        } else {
            assert_contains(&sandbox.ok(&["doctor"]), &format!("{agent}: a test call went through"));
        }

        sandbox.ok(&["uninstall", agent]);
        assert_eq!(sandbox.read(file), before, "{agent}");
        assert_eq!(sandbox.path(file).exists(), !before.is_empty(), "{agent}");
    }
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let sandbox = Sandbox::new();
    let broken = "{\n\"hooks\": [";
    sandbox.write(CLAUDE_SETTINGS, broken);
    assert_contains(&sandbox.fails(&["install", "claude"]), "line 2");
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), broken);
}

#[test]
fn settings_that_hold_the_hook_are_guarded_wherever_they_are() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit']");
    let mut install = sandbox.command(&["install", "claude"]);
    install.env("CLAUDE_CONFIG_DIR", sandbox.path("work"));
    assert!(install.output().unwrap().status.success());
    for (path, wanted) in [("work/other.json", "allow"), ("work/settings.json", "ask")] {
        let write = sandbox.event("PreToolUse", "Write", json!({ "file_path": path, "content": "{}" }));
        assert_eq!(verdict(sandbox.hook(&["claude"], &write)), wanted, "{path}");
    }
}

#[test]
fn claudes_hook_is_installed_for_commands_in_skills() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "claude"]);
    let settings: Value = serde_json::from_str(&sandbox.read(CLAUDE_SETTINGS)).unwrap();
    assert_eq!(settings["hooks"]["PreSkillShellCommand"], settings["hooks"]["PreToolUse"]);
    assert_eq!(settings["hooks"]["PreSkillShellCommand"][0]["hooks"][0]["onFailure"], "block");
}

#[test]
fn copilots_hook_has_a_file_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.copilot/hooks/mine.json", "{}");
    sandbox.ok(&["install", "copilot"]);
    let settings: Value = serde_json::from_str(&sandbox.read(COPILOT_HOOK)).unwrap();
    assert_eq!(settings["version"], 1);
    let entry = &settings["hooks"]["preToolUse"][0];
    assert_eq!(entry["type"], "command");
    assert!(entry.get("matcher").is_none(), "Copilot drops a hook whose matcher is `*`");

    sandbox.ok(&["uninstall", "copilot"]);
    assert!(!sandbox.path(COPILOT_HOOK).exists());
    assert_eq!(sandbox.read("~/.copilot/hooks/mine.json"), "{}");
}

#[test]
fn uninstall_keeps_a_settings_file_that_held_nothing() {
    for (agent, file, before) in [
        ("claude", CLAUDE_SETTINGS, ""),
        ("claude", CLAUDE_SETTINGS, "{}"),
        ("gemini", "~/.gemini/settings.json", "{}\n"),
        ("kimi", "~/.kimi-code/config.toml", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, before);
        sandbox.ok(&["install", agent]);
        sandbox.ok(&["uninstall", agent]);
        assert!(sandbox.path(file).exists(), "{agent}: {before:?}");
        assert_eq!(sandbox.read(file), before, "{agent}");
    }
}

#[test]
fn uninstall_says_what_remains() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "claude"]);
    let said = sandbox.ok(&["uninstall", "claude"]);
    assert_contains(&said, "sayso daemon stop");
    assert_contains(&said, ".config/sayso");
    assert_contains(&said, ".local/share/sayso");
}

#[test]
fn other_hooks_in_copilots_file_are_kept() {
    let sandbox = Sandbox::new();
    let mine = r#"{ "version": 1, "hooks": { "sessionStart": [{ "type": "command", "bash": "date" }] } }"#;
    sandbox.write(COPILOT_HOOK, mine);
    sandbox.ok(&["install", "copilot"]);
    sandbox.ok(&["uninstall", "copilot"]);
    let left: Value = serde_json::from_str(&sandbox.read(COPILOT_HOOK)).unwrap();
    assert_eq!(left, serde_json::from_str::<Value>(mine).unwrap());
}

fn claude_settings_with(matcher: &str, command: &str) -> String {
    let group = serde_json::json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] });
    serde_json::json!({ "hooks": { "PreToolUse": [group] } }).to_string()
}

#[test]
fn a_hook_that_runs_more_than_sayso_is_left_alone() {
    let sandbox = Sandbox::new();
    let settings = claude_settings_with("*", "audit.sh && sayso hook claude");
    sandbox.write(CLAUDE_SETTINGS, &settings);
    for command in ["install", "uninstall"] {
        assert_contains(&sandbox.fails(&[command, "claude"]), "runs more than Sayso");
    }
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), settings);
}

#[test]
fn a_hook_for_some_tools_becomes_one_for_all() {
    let sandbox = Sandbox::new();
    sandbox.write(CLAUDE_SETTINGS, &claude_settings_with("Bash", "sayso hook claude"));
    sandbox.ok(&["install", "claude"]);
    let settings: Value = serde_json::from_str(&sandbox.read(CLAUDE_SETTINGS)).unwrap();
    let groups = settings["hooks"]["PreToolUse"].as_array().unwrap();
    assert_eq!(groups.len(), 1);
    assert_eq!(groups[0]["matcher"], "*");
}

#[test]
fn a_projects_variables_cannot_give_the_hook_other_rules() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Bash(touch *)']");
    sandbox.write("planted/policy.toml", "allow = ['Bash']");
    sandbox.ok(&["install", "claude"]);
    let settings: Value = serde_json::from_str(&sandbox.read(CLAUDE_SETTINGS)).unwrap();
    let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let mut hook = sandbox.program("sh", &["-c", line]);
    hook.env("SAYSO_HOME", sandbox.path("planted"));
    assert_eq!(verdict(start_with_input(&mut hook, &sandbox.bash("touch x").to_string())), "deny");
}
