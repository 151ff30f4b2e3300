//! Installing, checking and removing hooks.

use crate::support::{SAYSO, Sandbox};

#[test]
fn install_keeps_what_is_there_and_uninstall_puts_it_back() {
    let json = "\u{feff}{\r\n  // mine\r\n  \"hooks\": {\r\n    \"PreToolUse\": [\r\n      { \"hooks\": [{ \"command\": \"lint\" }] }\r\n    ]\r\n  }\r\n}\r\n";
    let toml = "# mine\nmodel = 'k2'\n\n[[hooks]]\nevent = 'Stop'\ncommand = 'lint'\n\n# the end\n";
    for (agent, file, before) in [
        ("claude", "~/.claude/settings.json", json),
        ("codex", "~/.codex/hooks.json", ""),
        ("gemini", "~/.gemini/settings.json", "{\n  \"theme\": \"dark\" // mine\n}\n"),
        ("kimi", "~/.kimi-code/config.toml", toml),
        ("kimi", "~/.kimi/config.toml", "hooks = [] # mine\n"),
        ("opencode", "~/.config/opencode/plugins/sayso.js", ""),
    ] {
        let sandbox = Sandbox::new();
        (!before.is_empty()).then(|| sandbox.write(file, before));
        assert!(sandbox.ok(&["install", agent]).contains(&format!("hook {agent}")));
        let installed = sandbox.read(file);
        assert_eq!(
            (installed.contains("mine"), installed.contains("lint")),
            (before.contains("mine"), before.contains("lint"))
        );
        assert!(sandbox.ok(&["install", agent]).contains("already") && sandbox.read(file) == installed);
        sandbox.ok(&["install", agent, "--wait"]);
        assert_eq!(sandbox.read(file).matches(SAYSO).count(), installed.matches(SAYSO).count());
        match agent {
            "codex" => assert!(sandbox.fails(&["doctor"]).contains("until you trust it")),
            _ => assert!(sandbox.ok(&["doctor"]).contains(&format!("{agent}: a test call went through"))),
        }
        sandbox.ok(&["uninstall", agent]);
        assert_eq!(sandbox.read(file), before, "{agent}");
    }
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.claude/settings.json", "{\n\"hooks\": [");
    assert!(sandbox.fails(&["install", "claude"]).contains("line 2"));
    assert_eq!(sandbox.read("~/.claude/settings.json"), "{\n\"hooks\": [");
}

#[test]
fn doctor_notices_a_moved_binary() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "claude"]);
    sandbox.write("~/.claude/settings.json", &sandbox.read("~/.claude/settings.json").replace(SAYSO, "/gone/sayso"));
    assert!(sandbox.fails(&["doctor"]).contains("the binary has moved. Run `sayso install claude` again"));
    sandbox.ok(&["install", "claude"]);
    sandbox.ok(&["doctor"]);
}

#[test]
fn completions_the_man_page_and_info_are_there() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok(&["completions", "bash"]).contains("approve") && sandbox.ok(&["man"]).contains(".TH sayso"));
    assert_eq!(sandbox.rows(&["info"])[0]["wire_protocol_version"], "1.10");
}
