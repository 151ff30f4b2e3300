//! What `doctor` finds.

use serde_json::json;

use crate::support::{SAYSO, Sandbox, assert_contains, text};

/// Installs an agent's hook, sees that all is well, and then that `doctor` names the file that switches it off.
#[track_caller]
fn assert_finds_switch(agent: &str, file: &str, settings: &str) {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", agent]);
    sandbox.ok(&["doctor"]);
    let path = sandbox.write(file, settings);
    let said = sandbox.fails(&["doctor"]);
    assert_contains(&said, &path);
    assert!(!said.contains("went through"), "{said}");
}

#[test]
fn it_notices_a_moved_binary() {
    let sandbox = Sandbox::new();
    let file = "~/.claude/settings.json";
    sandbox.ok(&["install", "claude"]);
    sandbox.write(file, &sandbox.read(file).replace(SAYSO, "/gone/sayso"));
    assert_contains(&sandbox.fails(&["doctor"]), "the binary has moved. Run `sayso install claude` again");
    sandbox.ok(&["install", "claude"]);
    sandbox.ok(&["doctor"]);
}

#[test]
fn it_finds_a_project_that_switches_claudes_hooks_off() {
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        assert_finds_switch("claude", file, r#"{ "disableAllHooks": true }"#);
    }
}

#[test]
fn it_finds_that_claude_runs_only_managed_hooks() {
    assert_finds_switch("claude", "~/.claude/remote-settings.json", r#"{ "allowManagedHooksOnly": true }"#);
}

#[test]
fn it_finds_a_project_that_switches_geminis_hooks_off() {
    assert_finds_switch("gemini", ".gemini/settings.json", r#"{ "hooksConfig": { "enabled": false } }"#);
}

#[test]
fn it_finds_a_project_that_switches_copilots_hooks_off() {
    assert_finds_switch("copilot", ".github/copilot/settings.json", r#"{ "disableAllHooks": true }"#);
}

#[test]
fn it_finds_a_folder_that_gemini_does_not_trust() {
    let sandbox = Sandbox::new();
    let set_trust = |trust| {
        let folders = json!({ sandbox.work.to_str().unwrap(): trust });
        sandbox.write("~/.gemini/trustedFolders.json", &folders.to_string());
    };
    sandbox.ok(&["install", "gemini"]);
    assert_contains(&sandbox.ok(&["doctor"]), "unless you trust it");
    set_trust("DO_NOT_TRUST");
    assert_contains(&sandbox.fails(&["doctor"]), "does not trust");
    set_trust("TRUST_FOLDER");
    assert!(!sandbox.ok(&["doctor"]).contains("runs no hooks"));
}

#[test]
fn it_finds_that_opencode_loads_no_plugins() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "opencode"]);
    // This is what `--pure` sets.
    let output = sandbox.command(&["doctor"]).env("OPENCODE_PURE", "1").output().unwrap();
    assert!(!output.status.success());
    assert_contains(&text(&output.stdout), "loads no plugins");
}

#[test]
fn it_leaves_nothing_in_the_history() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "claude"]);
    assert_contains(&sandbox.ok(&["doctor"]), "a test call went through");
    let records = sandbox.rows(&["log"]);
    let sessions = sandbox.rows(&["mode"]);
    assert!(records.is_empty() && sessions.is_empty(), "{records:?}\n{sessions:?}");
}

#[test]
fn it_finds_a_variable_in_a_project_that_switches_geminis_hooks_off() {
    assert_finds_switch("gemini", ".env", "GEMINI_RESTRICTED_MODE=true\n");
}

#[test]
fn a_byte_order_mark_that_an_agent_cannot_read_is_found_and_removed() {
    for (agent, file) in [("copilot", "~/.copilot/hooks/sayso.json"), ("gemini", "~/.gemini/settings.json")] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["install", agent, "--wait"]);
        let clean = sandbox.read(file);
        sandbox.write(file, &format!("\u{feff}{clean}"));
        let advice = format!("may be ignored. Run `sayso install {agent} --wait` again");
        assert_contains(&sandbox.fails(&["doctor"]), &advice);
        sandbox.ok(&["install", agent, "--wait"]);
        assert_eq!(sandbox.read(file), clean);
    }
}

#[test]
fn it_finds_a_comment_that_makes_copilot_drop_the_hook() {
    let sandbox = Sandbox::new();
    let file = "~/.copilot/hooks/sayso.json";
    sandbox.ok(&["install", "copilot"]);
    sandbox.write(file, &format!("// mine\n{}", sandbox.read(file)));
    assert_contains(&sandbox.fails(&["doctor"]), "not plain JSON");
}
