//! The help, and what a slip of the hand is told.

use crate::support::{Sandbox, assert_contains, text};

#[test]
fn the_help_groups_the_commands_however_it_is_asked_for() {
    let sandbox = Sandbox::new();
    for words in ["--help", "-h", "help"] {
        assert_contains(&sandbox.ok(&[words]), "Take changes back:\n  changes ");
    }
    assert_contains(&sandbox.fails(&[]), "Take changes back:\n  changes ");
    assert_contains(&sandbox.ok(&["link", "--help"]), "Commands:\n  add ");
    assert_contains(&sandbox.ok(&["hook", "--help"]), "  sayso hook claude");
}

#[test]
fn the_man_page_has_the_options_of_each_command() {
    let page = Sandbox::new().ok(&["man"]);
    assert_contains(&page, ".SS \"sayso link add\"");
    assert_contains(&page, r"\-\-public\-url");
}

#[test]
fn a_wrong_option_is_shown_that_commands_examples() {
    let sandbox = Sandbox::new();
    for (words, example) in [
        (&["away", "8h"][..], "sayso away --for 8h"),
        (&["link", "add", "box", "ssh", "box"], "sayso link add box -- ssh box"),
        (&["hook", "nobody"], "sayso hook claude"),
        (&["verify", "--head", "2b566c80"], "give all 64 digits"),
    ] {
        let output = sandbox.run(words);
        assert_eq!(output.status.code(), Some(2), "{words:?}");
        assert_contains(&text(&output.stderr), example);
    }
}

#[test]
fn a_slip_is_told_what_to_do() {
    let sandbox = Sandbox::new();
    assert_contains(&sandbox.fails(&["exec", "ls | wc"]), "bash -c");
    assert_contains(&sandbox.fails(&["check", "--expect", "allow", "--tool", "Read"]), "give the path");
}

#[test]
fn a_mistyped_folder_does_not_trust_the_project_around_it() {
    let sandbox = Sandbox::new();
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make *)']");
    assert_contains(&sandbox.fails(&["trust", "shpo"]), "there is no folder shpo");
    sandbox.ok(&["check", "--expect", "ask", "--", "make"]);
}

#[test]
fn a_missing_folder_loses_its_trust_only_if_it_had_some() {
    let sandbox = Sandbox::new();
    sandbox.write("~/shop/.sayso/policy.toml", "allow = ['Bash(make *)']");
    let shop = sandbox.path("~/shop").display().to_string();
    sandbox.ok(&["trust", &shop]);
    assert_contains(&sandbox.fails(&["trust", &format!("{shop}p"), "--revoke"]), "there is no folder");
    std::fs::remove_dir_all(&shop).unwrap();
    assert_contains(&sandbox.ok(&["trust", &shop, "--revoke"]), "no longer hold");
}

#[test]
fn a_servers_address_needs_its_scheme() {
    let sandbox = Sandbox::new();
    for address in ["localhost:3000/mcp", "127.0.0.1:3000/mcp"] {
        assert_contains(&sandbox.fails(&["mcp", "--name", "db", "--url", address]), "starts with https://");
    }
}

#[test]
fn a_file_given_as_the_config_itself_leads_to_the_right_option() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("c.toml", "");
    assert_contains(&sandbox.fails(&["agent", "--config", &file]), "--config-file");
}

#[test]
fn a_mistyped_folder_does_not_list_the_project_around_it() {
    let sandbox = Sandbox::new();
    sandbox.git("init");
    sandbox.call("make", &["approve"]);
    assert_eq!(sandbox.rows(&["log", "--project", "."]).len(), 1);
    assert_eq!(sandbox.rows(&["log", "--project", "shpo"]).len(), 0);
}

#[test]
fn a_scripts_name_is_not_said_to_be_a_program_that_runs() {
    let rows = Sandbox::new().rows(&["check", "--", "npm run go"]);
    assert_eq!(rows[0]["parts"][1]["effect"], "may run go");
}

#[test]
fn the_logs_table_says_that_an_answer_came_from_the_shell() {
    let sandbox = Sandbox::new();
    sandbox.call("make", &["approve"]);
    assert_contains(&sandbox.ok(&["log"]), "in the shell");
}
