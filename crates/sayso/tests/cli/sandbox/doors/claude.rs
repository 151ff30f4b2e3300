//! Claude Code's prefix.

use super::*;

fn claude_hook(sandbox: &Sandbox, event: &Value) -> String {
    let mut hook = sandbox.command(&["hook", "claude"]);
    verdict(start_with_input(hook.env("CLAUDE_CODE_SHELL_PREFIX", sandbox.path(PREFIX)), &event.to_string()))
}

/// The prefix, as Claude starts it for a Bash call.
fn claude_call(sandbox: &Sandbox, command: &str) -> Command {
    let snapshot = sandbox.write("~/.claude/shell-snapshots/snapshot-bash-1.sh", "greet() { echo hello; }");
    let folder_file = sandbox.home.with_file_name("claude-cwd");
    let script = format!("source {snapshot} && eval '{command}' < /dev/null && pwd -P >| {}", folder_file.display());
    let mut prefix = sandbox.program(sandbox.path(PREFIX).to_str().unwrap(), &[&script]);
    prefix.env("CLAUDE_CODE_SESSION_ID", "s1").env("SHELL", "bash");
    prefix
}

fn claude_runs(sandbox: &Sandbox, command: &str) -> String {
    said(start_with_input(&mut claude_call(sandbox, command), ""))
}

#[test]
fn claudes_command_runs_confined_with_its_snapshot_and_keeps_its_folder() {
    let Some(sandbox) = with_claude() else { return };
    let command = "greet && sh where.sh && mkdir sub && cd sub";
    assert_eq!(claude_hook(&sandbox, &sandbox.bash(command)), "allow");
    assert_eq!(claude_runs(&sandbox, command), "hello\ninside\n");
    assert_eq!(sandbox.read("../claude-cwd").trim(), sandbox.path("sub").to_str().unwrap());
}

#[test]
fn the_prefix_runs_no_call_without_its_own_ticket() {
    let Some(sandbox) = with_claude() else { return };
    let status = |call: &mut Command| call.output().unwrap().status.code();
    assert_eq!(claude_hook(&sandbox, &sandbox.bash("sh where.sh")), "allow");
    // A call with no ticket is judged anew.
    sandbox.policy(&format!("{POLICY}deny = ['Bash(sh *)']"));
    assert_eq!(status(&mut claude_call(&sandbox, "sh  where.sh")), REFUSED);
    assert_eq!(status(claude_call(&sandbox, "sh where.sh").env("CLAUDE_CODE_SESSION_ID", "s2")), REFUSED);
    assert_eq!(status(claude_call(&sandbox, "sh where.sh").env("SANDBOX_RUNTIME", "1")), REFUSED);
    assert_eq!(status(&mut claude_call(&sandbox, "sh where.sh")), Some(0));
    assert_eq!(status(claude_call(&sandbox, "sh where.sh").env("CLAUDE_PROJECT_DIR", "/")), REFUSED);
}

#[test]
fn a_command_that_the_user_types_runs_confined_or_asks() {
    let Some(sandbox) = with_claude() else { return };
    assert!(claude_runs(&sandbox, "sh where.sh").starts_with("inside\n"));
    assert_eq!(last_record(&sandbox)["call"]["command"], "sh where.sh");
    for (answer, wanted) in [("reject", "The user rejected this call"), ("approve", "private")] {
        let running = start_with_input(&mut claude_call(&sandbox, "cat ~/note"), "");
        assert_eq!(sandbox.answer(&[answer])["session"], "s1");
        assert_contains(&said(running), wanted);
    }
}

#[test]
fn no_variable_chooses_the_policy_for_a_typed_command() {
    let Some(sandbox) = with_claude() else { return };
    sandbox.policy(&format!("{POLICY}deny = ['Bash(sh *)']"));
    for file in ["other/policy.toml", "other/sayso/policy.toml", "other/.config/sayso/policy.toml"] {
        sandbox.write(file, "allow = ['Bash(sh where.sh)']");
    }
    let variables =
        ["SAYSO_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HOME"].map(|name| (name, sandbox.path("other")));
    let output = claude_call(&sandbox, "sh where.sh").envs(variables).output().unwrap();
    assert_eq!(output.status.code(), REFUSED);
    assert_eq!(last_record(&sandbox)["result"], "denied");

    sandbox.policy(POLICY);
    std::fs::remove_file(sandbox.path(&format!("{PREFIX}.json"))).unwrap();
    assert_contains(&claude_runs(&sandbox, "sh where.sh"), "Run `sayso install claude --sandbox`");
}

#[test]
fn hooks_and_servers_pass_the_prefix_unconfined() {
    let Some(sandbox) = with_claude() else { return };
    let mut prefix = sandbox.program(sandbox.path(PREFIX).to_str().unwrap(), &["sh where.sh"]);
    assert_eq!(prefix.output().unwrap().status.code(), REFUSED);
    assert_eq!(text(&prefix.env("CLAUDE_PROJECT_DIR", "/").output().unwrap().stdout), "outside\n");
}

#[test]
fn claude_is_made_to_ask_before_the_bounds_open() {
    let Some(sandbox) = with_claude() else { return };
    let mut event = sandbox.bash("cat ~/note");
    assert_eq!(claude_hook(&sandbox, &event), "ask");
    assert_eq!(claude_runs(&sandbox, "cat ~/note"), "private");
    event["permission_mode"] = "bypassPermissions".into();
    assert_eq!(claude_hook(&sandbox, &event), "deny");
}

#[test]
fn the_ticket_of_an_exit_that_was_turned_down_frees_no_other_call() {
    let Some(sandbox) = with_claude() else { return };
    let leaving = json!({ "command": "sh where.sh", "dangerouslyDisableSandbox": true });
    assert_eq!(claude_hook(&sandbox, &sandbox.bash("sh where.sh")), "allow");
    assert_eq!(claude_hook(&sandbox, &sandbox.event("PreToolUse", "Bash", leaving)), "ask");
    assert_eq!(claude_runs(&sandbox, "sh where.sh"), "inside\n");
}

#[test]
fn behind_the_prefix_commands_still_run_once_the_policy_drops_the_sandbox() {
    let Some(sandbox) = with_claude() else { return };
    sandbox.policy("allow = [\"Bash(sh where.sh)\"]");
    assert_eq!(claude_hook(&sandbox, &sandbox.bash("sh where.sh")), "allow");
    assert_eq!(claude_runs(&sandbox, "sh where.sh"), "outside\n");
    assert_eq!(column(&sandbox.rows(&["log"]), "approval_mode"), ["rule"]);
}
