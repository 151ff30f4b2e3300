//! Bringing in other agents' rules.

use crate::support::{Sandbox, assert_contains, column};

const POLICY: &str = "~/.config/sayso/policy.toml";

#[test]
fn claudes_settings_come_over_as_people_save_them() {
    let sandbox = Sandbox::new();
    let settings = [
        "\u{feff}{ // mine",
        r#""permissions": {"#,
        r#""allow": ["Bash(git push:*)", 7, "Write(src/**)", "Bash(oops",],"#,
        r#""deny": ["Read(/secrets/**)", "Write(*.lock)", "Bash(rm:*)"],},}"#,
    ];
    sandbox.write("~/.claude/settings.json", &settings.join("\r\n"));
    sandbox.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make:*)"]}}"#);
    sandbox.policy("deny = [\n  'Bash(npm *)' # mine\n]\n");
    let rows = sandbox.rows(&["import", "claude"]);
    assert_eq!(column(&rows, "change"), ["-", "widened", "-", "narrowed", "dropped", "dropped", "dropped", "narrowed"]);
    assert_eq!(rows[0]["rule"], format!("Read(/{}/.claude/secrets/**)", sandbox.home.display()));
    assert!(!sandbox.read(POLICY).contains("rm"));

    sandbox.ok(&["import", "claude", "--write"]);
    let written = sandbox.read(POLICY);
    assert_contains(&written, "'Bash(npm *)', # mine\n");
    for (command, wanted) in [("git push", "allow"), ("rm x", "deny"), ("npm i", "deny"), ("make", "silence")] {
        assert_eq!(sandbox.call(command, &[]), wanted, "{command}");
    }

    sandbox.ok(&["import", "claude", "--write"]);
    assert_eq!(sandbox.read(POLICY), written);
}

fn kimi_rule(decision: &str, pattern: &str) -> String {
    format!("[[permission.rules]]\ndecision = '{decision}'\npattern = '{pattern}'\nreason = 'Because'\n")
}

#[test]
fn kimis_rules_are_translated() {
    let sandbox = Sandbox::new();
    let tables = [
        kimi_rule("allow", "Bash(git {add,commit} *)"),
        kimi_rule("maybe", "Bash"),
        kimi_rule("deny", "Read(/etc/**)"),
        kimi_rule("allow", "Bash(!rm *)"),
        kimi_rule("allow", "FetchURL(https://docs.rs/a/*)"),
        "[[permission.deny]]\ntool = 'Write'\nmatch = 'Cargo.lock'\n".to_owned(),
    ];
    sandbox.write("~/.kimi-code/config.toml", &tables.concat());
    let rows = sandbox.rows(&["import", "kimi"]);
    assert_eq!(
        column(&rows, "rule"),
        ["Bash(git add *)", "Bash(git commit *)", "-", "Read(//etc/**)", "-", "-", "Edit(/Cargo.lock)"]
    );
    sandbox.ok(&["import", "kimi", "--write"]);
    assert_contains(&sandbox.ok(&["check", "--", "cat /etc/hosts"]), "Because");
}
