//! What a command finds around it in the sandbox, and what it is told of the difference.

use super::confining;
use super::site::{Running, sites};
use crate::support::assert_contains;
use crate::support::pty::Terminal;

#[test]
fn only_tools_that_are_there_get_folders_in_the_home() {
    for site in sites() {
        let list = "PATH=/usr/bin:/bin; for it in .hex .cabal .pub-cache; do ! test -e ~/$it || echo $it; done";
        // This machine's own tools must not count.
        let folders = || {
            let mut command = site.confined(list);
            Running::start(command.env("PATH", site.path("~/.local/bin"))).succeed()
        };
        assert_eq!(folders(), "");
        site.add_program("cabal", "");
        site.write("mix.exs", "");
        assert_eq!(folders(), ".hex\n.cabal\n");
        assert!(!site.path("~/.cabal").exists());
    }
}

#[test]
fn a_file_that_is_not_kept_is_told_with_the_rule_that_keeps_it() {
    for site in sites() {
        assert_eq!(site.inside("mkdir -p ~/.config/go/telemetry ~/.cache/empty; echo > ~/.config/go/telemetry/a"), "");
        for folder in ["~/.config/mytool", "~/.cache/mytool", "~/.local/state/mytool"] {
            let script = format!("mkdir -p {folder}; echo x > {folder}/a");
            let rule = format!("Edit({folder}/**)");
            assert_contains(&site.inside(&script), &format!("`{rule}`"));
            site.outside(&format!("mkdir -p {folder}"));
            site.rules(&format!("allow = ['{rule}']"));
            assert_eq!(site.inside(&script), "");
            assert_eq!(site.read(&format!("{folder}/a")), "x\n");
        }
    }
}

#[test]
fn a_failure_that_names_a_withheld_variable_is_told_its_rule() {
    for site in sites() {
        let said = |script: &str| {
            let variables = [("MY_API_TOKEN", "made-up"), ("OTHER_TOKEN", "made-up"), ("COLOUR", "red")];
            Running::start(site.confined(script).envs(variables)).finish().said
        };
        let failed = said("set -u; echo $MY_API_TOKEN");
        assert_contains(&failed, "`Env(MY_API_TOKEN)`");
        assert!(!failed.contains("OTHER_TOKEN") && !failed.contains("made-up"));
        assert!(!said("echo MY_API_TOKEN >&2").contains("Env("));
        assert!(!said("echo COLOUR NO_SUCH_TOKEN MY_API_TOKENS >&2; false").contains("Env("));
        site.rules("allow = ['Env(MY_API_TOKEN)']");
        assert_eq!(said("set -u; echo $MY_API_TOKEN"), "made-up\n");
    }
}

#[test]
fn commands_that_need_the_gate_say_that_they_are_in_the_sandbox() {
    for site in sites() {
        for command in ["pending", "log", "grants", "stats", "doctor", "check -- ls"] {
            let ended = Running::start(&mut site.confined(&format!("sayso {command}"))).finish();
            assert!(!ended.status.success());
            assert_contains(&ended.said, "this runs in the sandbox");
        }
        site.inside("sayso --version; sayso schema > /dev/null");
    }
}

#[test]
fn a_lone_exit_is_listed_as_outside() {
    for site in sites() {
        site.add_program("gh", "");
        let running = Running::start(&mut site.exec(&["gh", "pr", "create", "--title", "a b"]));
        site.pending(1);
        assert_contains(&site.ok(&["pending"]), "'a b' (outside the sandbox)");
        site.answer(&["reject"]);
        running.finish();
    }
}

#[test]
fn the_callers_terminal_has_a_name_and_keeps_its_mode() {
    let Some(sandbox) = confining() else { return };
    sandbox.write("name.sh", r#"name=$(tty) && ! chmod 666 "$name" && echo "written to $name" > "$name""#);
    let mut terminal = Terminal::start(&sandbox, &["exec", "--", "sh", "name.sh"]);
    terminal.wait_for("written to /dev/console");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_rule_keeps_a_path_that_does_not_exist_yet() {
    for site in sites() {
        site.rules("allow = ['Edit(~/.config/newtool/**)']");
        assert_eq!(site.inside("mkdir -p ~/.config/newtool; echo x > ~/.config/newtool/a"), "");
        assert_eq!(site.read("~/.config/newtool/a"), "x\n");
    }
}
