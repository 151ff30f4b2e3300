//! Gemini CLI.

use serde_json::{Value, json};

use super::{HELD, fate_of_tool};
use crate::support::Sandbox;

fn replacement(file: &str) -> Value {
    json!({ "file_path": file, "old_string": "one", "new_string": "two" })
}

fn assert_deny_rules_see_through(spelling: &str) {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit(**)']\ndeny = ['Read(private/**)', 'Edit(private/**)']");
    sandbox.write("private/a.txt", "one\n");
    for (tool, input) in [
        ("read_file", json!({ "file_path": spelling })),
        ("write_file", json!({ "file_path": spelling, "content": "" })),
        ("replace", replacement(spelling)),
    ] {
        assert_eq!(fate_of_tool(&sandbox, "gemini", tool, input), "deny", "{tool}");
    }
}

#[test]
fn a_leading_at_sign_does_not_beat_a_deny_rule() {
    assert_deny_rules_see_through("@private/a.txt");
}

#[test]
fn a_percent_escape_does_not_beat_a_deny_rule() {
    assert_deny_rules_see_through("priv%61te/a.txt");
}

#[test]
fn it_may_not_look_for_a_missing_file_to_edit() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit(**)']\ndeny = ['Edit(prod/**)']");
    sandbox.write("prod/conf.txt", "one\n");
    assert_eq!(fate_of_tool(&sandbox, "gemini", "replace", replacement("conf.txt")), "deny");

    sandbox.write("conf.txt", "one\n");
    assert_eq!(fate_of_tool(&sandbox, "gemini", "replace", replacement("conf.txt")), "silence");
}

#[test]
fn a_leading_at_sign_does_not_hide_a_change_to_the_gate() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Edit(**)']");
    let input = json!({ "file_path": "@.sayso/policy.toml", "content": "" });
    assert_eq!(fate_of_tool(&sandbox, "gemini", "write_file", input), HELD);
}

#[test]
fn a_command_is_judged_in_the_folder_that_it_names() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Read(~/private/**)']");
    let input = json!({ "command": "cat diary", "dir_path": sandbox.path("~/private") });
    assert_eq!(fate_of_tool(&sandbox, "gemini", "run_shell_command", input), "deny");
}

#[test]
fn a_deny_rule_can_name_its_replace_tool() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['replace']");
    sandbox.write("a.txt", "one\n");
    assert_eq!(fate_of_tool(&sandbox, "gemini", "replace", replacement("a.txt")), "deny");
}

#[test]
fn a_rule_on_a_kind_of_subagent_holds_for_its_agent_name() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = ['Agent(generalist)']");
    for (name, wanted) in [("generalist", "deny"), ("cli_help", "silence")] {
        let input = json!({ "agent_name": name, "prompt": "look" });
        assert_eq!(fate_of_tool(&sandbox, "gemini", "invoke_agent", input), wanted, "{name}");
    }
}

#[test]
fn its_skills_and_its_tracker_are_not_held() {
    let sandbox = Sandbox::new();
    for tool in [
        "activate_skill",
        "tracker_add_dependency",
        "tracker_create_task",
        "tracker_get_task",
        "tracker_list_tasks",
        "tracker_update_task",
        "tracker_visualize",
    ] {
        assert_eq!(fate_of_tool(&sandbox, "gemini", tool, json!({})), "silence", "{tool}");
    }
}
