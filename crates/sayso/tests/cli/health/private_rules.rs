//! The rules of Claude's `settings.local.json` stay private, and stay the project's.

use serde_json::json;

use crate::support::{Sandbox, assert_contains, string};

fn imported() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make)"]}}"#);
    let rules = json!({ "allow": ["Bash(tulip)"], "ask": ["Bash(echo tulip)"], "deny": ["Read(/tulip/**)"] });
    sandbox.write(".claude/settings.local.json", &json!({ "permissions": rules }).to_string());
    sandbox.ok(&["import", "claude", "--write"]);
    sandbox
}

#[test]
fn they_are_not_in_the_file_that_gets_committed() {
    let shared = imported().read(".sayso/policy.toml");
    assert_contains(&shared, "Bash(make)");
    assert!(!shared.contains("tulip"), "{shared}");
}

#[test]
fn they_hold_in_the_project_and_allow_once_trusted() {
    let sandbox = imported();
    assert_eq!(sandbox.call("cat tulip/bulb", &[]), "deny");
    assert_eq!(sandbox.call("echo tulip", &[]), "ask");
    // A repository can ship a file of that name too.
    assert_eq!(sandbox.call("tulip", &[]), "silence");
    sandbox.ok(&["trust"]);
    assert_eq!(sandbox.call("tulip", &[]), "allow");
    assert_eq!(sandbox.call("make", &[]), "allow");
    assert_contains(string(&sandbox.rows(&["check"])[2]["file"]), "/sayso/projects/work-");
}

#[test]
fn they_hold_in_no_other_project() {
    let sandbox = imported();
    sandbox.ok(&["trust"]);
    sandbox.write("~/other/work/file", "");
    let other = sandbox.path("~/other/work");
    let checked = sandbox.rows(&["check", "--cwd", other.to_str().unwrap(), "--", "tulip"]);
    assert_eq!(checked[0]["verdict"], "ask");
}
