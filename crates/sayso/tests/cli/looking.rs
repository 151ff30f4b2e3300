//! What the gate sees of folders and policy files, and what it does when it cannot see.

use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Sandbox, verdict, wait_until};

/// Asks the daemon, which remembers what it saw. A question is left unanswered.
fn judged(sandbox: &Sandbox, event: &Value) -> String {
    let mut hook = sandbox.hook(&["claude"], event);
    let mut asks = false;
    wait_until(|| {
        asks = !sandbox.rows(&["pending"]).is_empty();
        asks || hook.try_wait().unwrap().is_some()
    });
    if !asks {
        // Where no rule speaks, the agent is left to put its own question.
        return verdict(hook).replace("silence", "ask");
    }
    hook.kill().unwrap();
    hook.wait().unwrap();
    sandbox.pending(0);
    "ask".to_owned()
}

fn run(sandbox: &Sandbox, command: &str) -> String {
    judged(sandbox, &sandbox.bash(command))
}

/// Until then a folder's listing is not kept.
fn wait_until_at_rest(sandbox: &Sandbox, folder: &str) {
    let changed = sandbox.path(folder).metadata().unwrap().modified().unwrap();
    wait_until(|| changed.elapsed().unwrap_or_default() > Duration::from_millis(100));
}

#[test]
fn a_folder_that_cannot_be_listed_asks() {
    let sandbox = Sandbox::new();
    // Even root cannot open a path this long, though `grep -r` gets there step by step.
    let half = vec!["d".repeat(200); 12].join("/");
    sandbox.write(&format!("src/{half}/a"), "x");
    sandbox.write(&format!("other/{half}/.env"), "x");
    std::fs::rename(sandbox.path("other"), sandbox.path(&format!("src/{half}/other"))).unwrap();
    assert_eq!(sandbox.checked("grep -r KEY src"), "ask");
}

#[test]
fn a_link_that_dangles_only_for_the_gate_asks() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a", "x");
    symlink("/proc/self/cwd/elsewhere", sandbox.path("src/link")).unwrap();
    assert_eq!(sandbox.checked("grep -r KEY src"), "allow");
    assert_eq!(sandbox.checked("grep -R KEY src"), "ask");
}

#[test]
fn a_working_folder_that_is_gone_asks() {
    let sandbox = Sandbox::new();
    let mut event = sandbox.bash("grep -r KEY .");
    event["cwd"] = sandbox.path("gone").to_str().into();
    assert_eq!(judged(&sandbox, &event), "ask");
}

#[test]
fn an_unreadable_list_of_hooked_files_asks_until_it_is_mended() {
    let sandbox = Sandbox::new();
    let list = sandbox.store().with_file_name("hooked-files");
    std::fs::create_dir_all(list.parent().unwrap()).unwrap();
    symlink(&list, &list).unwrap();
    assert_eq!(run(&sandbox, "ls"), "ask");
    std::fs::remove_file(list).unwrap();
    assert_eq!(run(&sandbox, "ls"), "allow");
}

#[test]
fn rules_hold_in_dependency_folders() {
    let sandbox = Sandbox::new();
    sandbox.write("vendor/acme/a.txt", "hello");
    sandbox.write("vendor/certs/test.pem", "x");
    sandbox.policy("deny = ['Read(vendor/acme/**)']");
    assert_eq!(sandbox.checked("grep -r hello ."), "deny");
    assert_eq!(sandbox.checked("grep -r --exclude-dir=vendor hello ."), "allow");
    sandbox.policy("ask = ['Read(a.txt)']");
    assert_eq!(sandbox.checked("grep -r hello ."), "ask");
    sandbox.policy("deny = ['Read(other)']");
    assert_eq!(sandbox.checked("grep -r hello ."), "allow");
}

#[test]
fn a_repeated_search_sees_new_files_rules_and_ignore_files() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "x");
    sandbox.write(".gitignore", "*.key\n");
    sandbox.write("src/deep/a.key", "x");
    sandbox.write("src/deep/notes", "x");
    wait_until_at_rest(&sandbox, "src/deep");
    assert_eq!(run(&sandbox, "rg x"), "allow");
    sandbox.write(".gitignore", "*.kez\n");
    assert_eq!(run(&sandbox, "rg x"), "ask");
    sandbox.write(".gitignore", "*.key\n");
    assert_eq!(run(&sandbox, "rg x"), "allow");
    sandbox.write("src/deep/b.pem", "x");
    assert_eq!(run(&sandbox, "rg x"), "ask");
    wait_until_at_rest(&sandbox, "src/deep");
    assert_eq!(run(&sandbox, "rg x"), "ask");
    sandbox.policy("deny = ['Read(notes)']");
    assert_eq!(run(&sandbox, "rg x"), "deny");
}

#[test]
fn a_policy_keeps_its_refusals_while_it_is_saved() {
    const ALLOWS: &str = "allow = ['Bash(make *)']\n";
    let whole = format!("{ALLOWS}deny = ['Read(diary)']\n");
    let sandbox = Sandbox::new();
    let file = sandbox.path("~/.config/sayso/policy.toml");
    for midway in [Some(""), Some(ALLOWS), Some("allow = ['Bash(just *)']\n"), None] {
        sandbox.policy(&whole);
        assert_eq!(sandbox.call("cat diary", &[]), "deny");
        let began = std::time::Instant::now();
        match midway {
            Some(text) => sandbox.policy(text),
            None => std::fs::remove_file(&file).unwrap(),
        }
        let said = sandbox.call("cat diary", &[]);
        // On a machine this busy the save counts as over.
        let was_slow = began.elapsed() > Duration::from_millis(900);
        assert!(said == "deny" || was_slow, "{midway:?}: {said}");
    }
    sandbox.policy("");
    wait_until(|| sandbox.call("cat diary", &[]) == "allow");
}

#[test]
fn a_projects_refusals_hold_in_a_worktree_without_them() {
    let sandbox = Sandbox::new();
    sandbox.write("~/main/.sayso/policy.toml", "allow = ['Bash(make *)']\ndeny = ['Read(/vault/**)']");
    sandbox.write("~/main/.git/worktrees/w/gitdir", sandbox.path(".git").to_str().unwrap());
    sandbox.write(".git", &format!("gitdir: {}", sandbox.path("~/main/.git/worktrees/w").display()));
    assert_eq!(sandbox.checked("cat vault/a"), "deny");
    assert_eq!(sandbox.checked("make"), "ask");
    sandbox.write(".sayso/policy.toml", "deny = ['Bash(npm *)']");
    assert_eq!(run(&sandbox, "cat vault/a"), "deny");
    assert_eq!(run(&sandbox, "npm i"), "deny");
}

#[test]
fn a_policy_that_an_editor_has_just_moved_aside_is_not_taken_for_none() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pending"]);
    sandbox.write("~/.config/sayso/policy.toml~", "deny = ['Bash(ls *)']");
    assert_ne!(sandbox.call("ls", &[]), "allow");
}
