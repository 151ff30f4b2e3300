//! Bringing in other agents' rules.

use crate::support::{Sandbox, column};

const POLICY: &str = "~/.config/sayso/policy.toml";

#[test]
fn claudes_settings_come_over_as_people_save_them() {
    let sandbox = Sandbox::new();
    let settings = "\u{feff}{ // mine\r\n\"permissions\": {\r\n\"allow\": [\"Bash(git push:*)\", 7, \"Write(src/**)\", \"Bash(oops\",],\r\n\
        \"deny\": [\"Read(/secrets/**)\", \"Write(*.lock)\", \"Bash(rm:*)\"],},}";
    sandbox.write("~/.claude/settings.json", settings);
    sandbox.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(make:*)"]}}"#);
    sandbox.policy("deny = [\n  'Bash(npm *)' # mine\n]\n");
    let rows = sandbox.rows(&["import", "claude"]);
    assert_eq!(column(&rows, "change"), ["-", "widened", "-", "narrowed", "dropped", "dropped", "dropped", "narrowed"]);
    assert_eq!(rows[0]["rule"], format!("Read(/{}/.claude/secrets/**)", sandbox.home.display()));
    assert!(!sandbox.read(POLICY).contains("rm"));

    sandbox.ok(&["import", "claude", "--write"]);
    let written = sandbox.read(POLICY);
    assert!(written.contains("'Bash(npm *)', # mine\n"), "{written}");
    assert_eq!(
        ["git push", "rm x", "npm i", "make"].map(|command| sandbox.call(command, &[])),
        ["allow", "deny", "deny", "silence"]
    );
    sandbox.ok(&["import", "claude", "--write"]);
    assert_eq!(sandbox.read(POLICY), written);
}

#[test]
fn kimis_rules_are_translated() {
    let sandbox = Sandbox::new();
    let rule = |decision, pattern| {
        format!("[[permission.rules]]\ndecision = '{decision}'\npattern = '{pattern}'\nreason = 'Because'\n")
    };
    let rules = [
        rule("allow", "Bash(git {add,commit} *)"),
        rule("maybe", "Bash"),
        rule("deny", "Read(/etc/**)"),
        rule("allow", "Bash(!rm *)"),
        rule("allow", "FetchURL(https://docs.rs/a/*)"),
    ];
    sandbox.write(
        "~/.kimi-code/config.toml",
        &(rules.concat() + "[[permission.deny]]\ntool = 'Write'\nmatch = 'Cargo.lock'\n"),
    );
    let rows = sandbox.rows(&["import", "kimi"]);
    assert_eq!(
        column(&rows, "rule"),
        ["Bash(git add *)", "Bash(git commit *)", "-", "Read(//etc/**)", "-", "-", "Edit(/Cargo.lock)"]
    );
    sandbox.ok(&["import", "kimi", "--write"]);
    assert!(sandbox.ok(&["check", "--", "cat /etc/hosts"]).contains("Because"));
}
