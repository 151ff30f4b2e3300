//! Setting an agent up for the sandbox.

use super::*;

#[test]
fn installing_keeps_the_policy_and_uninstalling_takes_the_prefix_out() {
    let sandbox = Sandbox::new();
    let settings = "{\n  \"env\": {\n    \"A\": \"b\"\n  }\n}\n";
    sandbox.write(CLAUDE_SETTINGS, settings);
    sandbox.policy("# Mine\ndefault = \"ask\" # for now\nallow = [\"Bash(make)\"]\n");
    sandbox.ok(&["install", "claude", "--sandbox"]);
    let policy = sandbox.read("~/.config/sayso/policy.toml");
    assert_eq!(policy, "# Mine\ndefault = \"sandbox\" # for now\nallow = [\"Bash(make)\"]\n");
    assert_contains(&sandbox.read(CLAUDE_SETTINGS), sandbox.path(PREFIX).to_str().unwrap());
    assert_contains(&sandbox.ok(&["install", "claude", "--sandbox"]), "installed already");
    assert_contains(&sandbox.ok(&["install", "claude"]), "installed already");
    sandbox.ok(&["uninstall", "claude"]);
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), settings);
}

#[test]
fn installing_changes_nothing_beside_another_prefix_or_a_stricter_default() {
    let sandbox = Sandbox::new();
    let settings = r#"{ "env": { "CLAUDE_CODE_SHELL_PREFIX": "/opt/logger" } }"#;
    sandbox.write(CLAUDE_SETTINGS, settings);
    assert_contains(&sandbox.fails(&["install", "claude", "--sandbox"]), "`/opt/logger`");
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), settings);
    assert_eq!(sandbox.read("~/.config/sayso/policy.toml"), "");

    sandbox.policy("default = \"deny\"");
    assert_contains(&sandbox.fails(&["install", "gemini", "--sandbox"]), "would let more run");
    assert_eq!(sandbox.read("~/.gemini/settings.json"), "");
}

#[test]
fn an_agent_that_cannot_be_made_to_ask_is_installed_to_wait() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "gemini", "--sandbox"]);
    assert_contains(&sandbox.read("~/.gemini/settings.json"), "--wait");
    assert_eq!(sandbox.read("~/.config/sayso/policy.toml"), POLICY);
}

#[test]
fn the_doctor_finds_an_agent_that_is_not_confined() {
    let Some(sandbox) = confining() else { return };
    sandbox.ok(&["install", "claude"]);
    assert_contains(&sandbox.fails(&["doctor"]), "sayso install claude --sandbox");
    sandbox.ok(&["install", "claude", "--sandbox"]);
    assert_contains(&sandbox.ok(&["doctor"]), "ok     claude: its commands run in a sandbox");
    std::fs::remove_file(sandbox.path(PREFIX)).unwrap();
    assert_contains(&sandbox.fails(&["doctor"]), "does not lead to sayso-run");
}
