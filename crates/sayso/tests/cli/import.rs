//! Bringing in other agents' rules.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_contains, column, verdict};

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
    assert_eq!(
        column(&rows, "change"),
        ["-", "widened", "widened", "-", "narrowed", "dropped", "dropped", "dropped", "narrowed"]
    );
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

#[track_caller]
fn expect(sandbox: &Sandbox, wanted: &str, tool: &str, subject: &str) {
    sandbox.ok(&["check", "--expect", wanted, "--tool", tool, "--", subject]);
}

fn with_claudes(settings: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", &settings.to_string());
    sandbox
}

#[test]
fn skills_subagents_and_monitor_match_what_claudes_hook_sends() {
    let deny = ["Skill(deploy)", "Skill(ship *)", "Skill(ops:page)", "Agent(ops:pager)", "Monitor"];
    let sandbox = with_claudes(&json!({ "permissions": { "deny": deny, "allow": ["Agent(a:b)", "Skill(a:b)"] } }));
    assert_contains(&sandbox.ok(&["import", "claude", "--write"]), "Nothing was dropped");
    for (tool, input, is_denied) in [
        ("Skill", json!({ "skill": "deploy" }), true),
        ("Skill", json!({ "skill": "ship", "args": "it now" }), true),
        ("Skill", json!({ "skill": "ops:page" }), true),
        ("Skill", json!({ "skill": "review" }), false),
        ("Agent", json!({ "prompt": "Go", "subagent_type": "ops:pager" }), true),
        ("Agent", json!({ "prompt": "Go" }), false),
        ("Monitor", json!({ "command": "ls" }), true),
        ("Monitor", json!({ "ws": { "url": "wss://example.com" } }), true),
        ("Bash", json!({ "command": "ls" }), false),
    ] {
        let event = sandbox.event("PreToolUse", tool, input);
        assert_eq!(verdict(sandbox.hook(&["claude"], &event)) == "deny", is_denied, "{event}");
    }
}

#[test]
fn allowing_monitor_allows_no_other_tool_and_no_secret() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['Monitor']\ndeny = ['Bash(npm *)']");
    let event = sandbox.event("PreToolUse", "Monitor", json!({ "command": "make watch" }));
    assert_eq!(verdict(sandbox.hook(&["claude"], &event)), "allow");
    expect(&sandbox, "ask", "Bash", "make watch");
    expect(&sandbox, "deny", "Monitor", r#"{"command": "npm start"}"#);
    expect(&sandbox, "ask", "Monitor", r#"{"command": "tail -f .env"}"#);
}

#[test]
fn a_rule_on_a_parameter_is_no_command_or_path() {
    let deny = ["Bash(timeout:600000)", "Bash(run_in_background:*)", "Read(limit:5)", "Grep(output_mode:content)"];
    let allow = ["Agent(model:opus)", "Bash(timeout:*)"];
    let sandbox = with_claudes(&json!({ "permissions": { "deny": deny, "allow": allow } }));
    assert_eq!(column(&sandbox.rows(&["import", "claude"]), "rule"), ["-", "-", "-", "-", "-", "Bash(timeout:*)"]);
    sandbox.policy("deny = ['Read(limit:5)']");
    assert_contains(&sandbox.ok(&["check"]), "Read(limit:5) can never match");
}

#[test]
fn folders_old_lists_and_absolute_paths_come_over() {
    let permissions =
        json!({ "deny": ["Edit(/etc/**)"], "allow": ["Edit(/opt/**)"], "additionalDirectories": ["~/a[1]/"] });
    let old = json!({ "permissions": permissions, "allowedTools": ["Bash(make)"], "disallowedTools": ["Bash(npm:*)"] });
    let sandbox = with_claudes(&old);
    sandbox.write(".claude/settings.json", r#"{"permissions": {"additionalDirectories": ["../docs"]}}"#);
    assert_contains(&sandbox.ok(&["import", "claude", "--write"]), "sayso trust");
    assert!(!sandbox.ok(&["import", "claude", "--write"]).contains("sayso trust"));
    assert_eq!(sandbox.read(".sayso/policy.toml"), "");
    expect(&sandbox, "deny", "Edit", "/etc/hosts");
    expect(&sandbox, "deny", "Edit", "~/.claude/etc/x");
    expect(&sandbox, "ask", "Edit", "/opt/x");
    expect(&sandbox, "allow", "Bash", "make");
    expect(&sandbox, "deny", "Bash", "npm i");
    expect(&sandbox, "allow", "Read", "~/a[1]/x");
    expect(&sandbox, "ask", "Read", "~/a1/x");
    expect(&sandbox, "ask", "Edit", "~/a[1]/x");
    expect(&sandbox, "ask", "Read", "../docs/x");
    sandbox.ok(&["trust"]);
    expect(&sandbox, "allow", "Read", "../docs/x");
}

#[test]
fn exceptions_keep_their_text_and_their_order() {
    let deny = ["Read(*.key)", "Read(!/a*.key)", "Read(ab.key)", "Read(*.key)"];
    let sandbox = with_claudes(&json!({ "permissions": { "deny": deny } }));
    sandbox.policy("deny = ['Read(ab.key)']");
    for _ in 0..2 {
        sandbox.ok(&["import", "claude", "--write"]);
        let policy = sandbox.read(POLICY);
        let added: Vec<&str> = policy.split('"').filter(|piece| piece.starts_with("Read(")).collect();
        assert_eq!(added, deny);
    }
}

#[test]
fn rules_go_before_a_lists_exceptions_and_come_in_one_spelling() {
    let deny = ["Bash(rm -rf:*)", "Bash(rm:*)", "Bash(make db:*)"];
    let sandbox = with_claudes(&json!({ "permissions": { "deny": deny } }));
    let start = "deny = [\n  'Bash(make db *)',\n  'Bash(rm -rf *)', # never\n";
    let end = "  # but this\n  'Bash(!rm -rf out)',\n]\n";
    sandbox.policy(&format!("{start}{end}"));
    for _ in 0..2 {
        sandbox.ok(&["import", "claude", "--write"]);
        assert_contains(&sandbox.read(POLICY), &format!("{start}  \"Bash(rm:*)\",\n  \"Bash(make db:*)\",\n{end}"));
    }
}

#[test]
fn the_summary_leads_with_what_was_dropped_and_says_each_change_once() {
    let allow = ["Bash(git push:*)", "Bash(git add:*)", "Bash(find:*)", "Cd(x)"];
    let said = with_claudes(&json!({ "permissions": { "allow": allow } })).ok(&["import", "claude"]);
    let (_, summary) = said.rsplit_once("\n\n").unwrap();
    assert!(summary.starts_with("Dropped 1: "), "{said}");
    assert_contains(summary, "settings.json: Cd(x)\nNarrowed 3: ");
    assert_eq!(said.matches("riskier forms").count(), 1);
}

#[test]
fn kimis_refusals_never_come_over_narrower() {
    let sandbox = Sandbox::new();
    let patterns = [
        "Bash(cat [ab].txt)",
        "Bash(head part[0-9])",
        "Bash(tail @(x|y).log)",
        "Bash(wc n{1..3})",
        "Bash(echo x[dev])",
        "Read(+(c|d).txt)",
        "Skill(dep?oy)",
    ];
    sandbox.write("~/.kimi-code/config.toml", &patterns.map(|pattern| kimi_rule("deny", pattern)).concat());
    assert_contains(&sandbox.ok(&["import", "kimi", "--write"]), "Widened 5: `*` stands in");
    for command in ["cat a.txt", "cat b.txt", "head part7", "tail y.log", "wc n2", "echo 'x[dev]'", "cat d.txt"] {
        expect(&sandbox, "deny", "Bash", command);
    }
    expect(&sandbox, "allow", "Bash", "cat e.md");
    expect(&sandbox, "deny", "Skill", r#"{"skill": "deploy"}"#);
}

const CODEX_RULES: &str = r#"# Mine
prefix_rule(pattern=["cargo", ["test", "build"]], decision="allow")
prefix_rule(
    pattern = ['git', 'push'],  # always
    decision = "prompt",
    match = ["git push origin", ["git", "push"]],
    not_match = ["git pull"],
)
prefix_rule(["npm"], "forbidden", justification = "Use \"pnpm\".")
prefix_rule(pattern=["/bin/zsh", "-lc", "make a && make b"])
prefix_rule(pattern=["notify", "all done"])
network_rule(host="Docs.rs:443", protocol="https", decision="deny")
"#;

#[test]
fn codexs_rules_come_over_but_stay_in_the_sandbox() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.codex/rules/default.rules", CODEX_RULES);
    sandbox.write("~/.codex/rules/default.rules.bak", "prefix_rule(['old'])");
    sandbox.write(".codex/rules/team.rules", "prefix_rule(['just', 'lint'])");
    let said = sandbox.ok(&["import", "codex", "--write"]);
    assert_contains(&said, "Nothing was dropped");
    assert_eq!(said.matches("out of its sandbox").count(), 1);
    assert!(!sandbox.read(POLICY).contains("Unsandboxed"));
    assert_contains(&sandbox.read(".sayso/policy.toml"), "Bash(just lint *)");
    for command in ["cargo test -q", "cargo build", "make a && make b", "notify 'all done'"] {
        expect(&sandbox, "allow", "Bash", command);
    }
    for command in ["cargo run", "make a", "notify all done", "old", "just lint"] {
        expect(&sandbox, "ask", "Bash", command);
    }
    sandbox.ok(&["check", "--mode", "yolo", "--expect", "ask", "--", "git push"]);
    expect(&sandbox, "deny", "WebFetch", "https://docs.rs/x");
    assert_contains(&sandbox.ok(&["check", "--expect", "deny", "--", "npm i"]), r#"Use "pnpm"."#);
}

#[test]
fn codexs_rules_read_the_same_however_they_are_saved() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.codex/rules/default.rules", CODEX_RULES);
    let plain = sandbox.rows(&["import", "codex"]);
    sandbox.write("~/.codex/rules/default.rules", &format!("\u{feff}{}", CODEX_RULES.trim().replace('\n', "\r\n")));
    assert_eq!(sandbox.rows(&["import", "codex"]), plain);
    sandbox.write("~/.codex/rules/default.rules", &CODEX_RULES.replace('\n', "\r"));
    assert_eq!(sandbox.rows(&["import", "codex"]), plain);
}

#[test]
fn what_is_no_plain_rule_of_codexs_is_dropped_by_its_line() {
    let sandbox = Sandbox::new();
    for statement in [
        "TOOLS = ['a', 'b']",
        "for tool in ['a']:\n    prefix_rule([tool])",
        "if False:\n    prefix_rule(['a'])",
        "[prefix_rule([tool]) for tool in ['a']]",
        "prefix_rule(['a'], decision=STRICT)",
        "prefix_rule(['a'], **STRICT)",
        "prefix_rule(['a'], decison='forbidden')",
        "prefix_rule(['a'], decision='maybe')",
        "prefix_rule([f'{a}'])",
        "prefix_rule(['a'] + MORE)",
        "prefix_rule([])",
        "prefix_rule(['a', []])",
        "prefix_rule(['rm', '*'])",
        "prefix_rule(['a' 'b'])",
        "prefix_rule(['a'], decision=)",
        "prefix_rule(['a'",
        "network_rule('*', 'https', 'allow')",
        "host_executable(name='git', paths=['/usr/bin/git'])",
    ] {
        let file = sandbox.write("odd.rules", &format!("prefix_rule(['first'])\n{statement}\n"));
        let said = sandbox.ok(&["import", "codex", "--from", &file]);
        assert_contains(&said, "odd.rules:2: ");
        assert_contains(&said, "Kept: 0 deny, 0 ask, 1 allow");
    }
}
