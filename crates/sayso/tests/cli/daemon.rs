//! The daemon's life, and what it keeps.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Output};

use serde_json::{Value, json};

use crate::support::peer::{done, shell};
use crate::support::{
    SAYSO, Sandbox, assert_contains, column, is_running, kill, start_with_input, string, text, verdict, wait_until,
};

#[test]
fn forty_start_it_at_once_in_a_home_with_a_long_path() {
    let sandbox = Sandbox::with_home(&"long".repeat(40));
    let mut hooks = Vec::new();
    for _ in 0..40 {
        hooks.push(sandbox.hook(&["claude", "--wait"], &sandbox.bash("make test")));
    }
    let pending = sandbox.pending(40);
    sandbox.ok(&["approve", string(&pending[0]["id"]), "--for", "project"]);
    let verdicts: Vec<String> = hooks.into_iter().map(verdict).collect();
    assert_eq!(verdicts, ["allow"; 40]);
    assert_eq!(sandbox.rows(&["log"]).len(), 40);
}

#[test]
fn it_is_private_keeps_no_environment_and_leaves_when_idle() {
    let sandbox = Sandbox::new();
    sandbox.command(&["pending"]).env("AGENT_KEY", "made-up").env("SAYSO_IDLE_EXIT_SECS", "1.5").output().unwrap();
    let pid = sandbox.daemon_pid().unwrap().to_string();
    // Only Linux shows it.
    if let Ok(environment) = std::fs::read(format!("/proc/{pid}/environ")) {
        let environment = text(&environment);
        assert_contains(&environment, "HOME");
        assert!(!environment.contains("made-up"), "{environment}");
    }
    for file in [sandbox.store(), sandbox.socket()] {
        let rights_of_others = file.metadata().unwrap().permissions().mode() & 0o077;
        assert_eq!(rights_of_others, 0, "{file:?}");
    }
    wait_until(|| !is_running(&pid));
}

#[test]
fn a_client_of_another_version_replaces_it() {
    let sandbox = Sandbox::new();
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"));
    let request = sandbox.pending(1).remove(0);
    let old_pid = sandbox.daemon_pid();

    let mut newer = UnixStream::connect(sandbox.socket()).unwrap();
    let params = json!({ "protocol_version": "1.10", "capabilities": { "sayso": { "needs_version": "99.0.0" } } });
    let greeting = json!({ "id": 1, "method": "initialize", "params": params });
    newer.write_all(format!("{greeting}\n").as_bytes()).unwrap();
    let bytes_answered = newer.read(&mut [0]).unwrap_or(0);
    assert_eq!(bytes_answered, 0);

    let mut again = sandbox.answer(&["approve"]);
    // The new daemon works the deadline out anew, from the time that is left.
    let drift = again["deadline"].as_i64().unwrap() - request["deadline"].as_i64().unwrap();
    assert!(drift.abs() < 5000, "{drift}");
    again["deadline"] = request["deadline"].clone();
    assert_eq!(again, request);
    assert_eq!(verdict(held), "allow");
    assert_ne!(sandbox.daemon_pid(), old_pid);
}

fn sorted_ids(requests: &[Value]) -> Vec<&str> {
    let mut ids = column(requests, "id");
    ids.sort_unstable();
    ids
}

#[test]
fn askers_outlive_a_kill_of_the_daemon_and_the_other_way_round() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("a", "touch made"), done()], &[]);
    wire.prompt("go");
    let request = wire.request();
    let mut doomed = sandbox.hook(&["codex", "--wait"], &sandbox.bash("make"));
    let before = sandbox.pending(2);
    kill("KILL", sandbox.daemon_pid().unwrap());
    let after = sandbox.pending(2);
    assert_eq!(sorted_ids(&after), sorted_ids(&before));

    doomed.kill().unwrap();
    doomed.wait().unwrap();
    assert_eq!(sandbox.answer(&["approve"])["id"], request["id"]);
    wire.response("prompt");
    assert_eq!(wire.events("ApprovalRequest").len(), 1);
    assert!(sandbox.path("made").exists());
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["cancelled", "approved"]);

    let too_late = sandbox.fails(&["reject", string(&request["id"])]);
    assert_contains(&too_late, "ended otherwise: approved in the shell");
}

#[test]
fn a_damaged_store_refuses_and_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    let damage = "not a database ".repeat(500);
    sandbox.write("~/.local/share/sayso/sayso.db", &damage);
    assert_eq!(sandbox.call("ls", &[]), "exit 2");
    assert_contains(&sandbox.fails(&["pending"]), "sayso.db: file is not a database");
    assert_eq!(sandbox.read("~/.local/share/sayso/sayso.db"), damage);
}

/// A daemon that this hook starts inherits its limit on the size of files.
fn cramped_hook(sandbox: &Sandbox) -> Child {
    let mut hook = sandbox.program("sh", &["-c", "ulimit -f 200; exec $0 hook claude", SAYSO]);
    start_with_input(&mut hook, &sandbox.bash("ls").to_string())
}

#[test]
fn a_full_disk_refuses_and_loses_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.call("ls", &[]), "allow");
    sandbox.ok(&["daemon", "stop"]);

    let mut allowed = 0;
    while verdict(cramped_hook(&sandbox)) == "allow" {
        allowed += 1;
        assert!(allowed < 200, "the disk never filled");
    }
    let refused = cramped_hook(&sandbox).wait_with_output().unwrap();
    assert_contains(&text(&refused.stderr), "disk space");

    sandbox.ok(&["daemon", "stop"]);
    assert_contains(&sandbox.ok(&["verify"]), &format!("All {} records verify", allowed + 1));
}

#[test]
fn secrets_reach_nothing_that_is_stored() {
    let sandbox = Sandbox::new();
    let secret = "hunter2hunter2";
    let command = format!("sudo deploy --token {secret}");
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash(&command));
    sandbox.pending(1);
    // This saves what is pending.
    sandbox.ok(&["daemon", "stop"]);
    sandbox.answer(&["approve", "--rule", &format!("Bash({command})")]);
    assert_eq!(verdict(held), "allow");
    assert_eq!(sandbox.call(&command, &[]), "allow");

    sandbox.call("make", &["reject", "-m", &format!("use PASSWORD={secret}")]);
    let login = sandbox.event("PreToolUse", "mcp__db__login", json!({ "password": secret }));
    verdict(sandbox.hook(&["claude"], &login));

    for file in sandbox.store().parent().unwrap().read_dir().unwrap().flatten() {
        let stored = std::fs::read(file.path()).unwrap_or_default();
        assert!(!text(&stored).contains(secret), "{file:?}");
    }
}

#[test]
fn policy_edits_trust_and_revocation_count_from_the_next_call() {
    let sandbox = Sandbox::new();
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make *)']\ndeny = ['Bash(ls *)']");
    assert_eq!(sandbox.call("make", &[]), "silence");
    assert_eq!(sandbox.call("ls", &[]), "deny");
    assert_contains(&sandbox.ok(&["check"]), "wait for `sayso trust`");

    sandbox.ok(&["trust"]);
    assert_eq!(sandbox.call("make", &[]), "allow");
    assert_contains(&sandbox.ok(&["check", "--", "make | wc"]), ".sayso/policy.toml:1)");

    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make *)', 'Bash']");
    assert_eq!(sandbox.call("make", &["approve", "--for", "always"]), "allow");
    assert_eq!(sandbox.call("make", &[]), "allow");

    let grant = sandbox.rows(&["grants"]).remove(0);
    sandbox.ok(&["revoke", string(&grant["id"])]);
    assert_eq!(sandbox.call("make", &[]), "silence");
}

#[test]
fn a_project_grant_holds_in_its_worktrees_and_nowhere_else() {
    let sandbox = Sandbox::new();
    let pointer = format!("gitdir: {}", sandbox.path(".git/worktrees/tree").display());
    let pointer_file = sandbox.write("~/tree/.git", &pointer);
    sandbox.write(".git/worktrees/tree/gitdir", &pointer_file);
    sandbox.write("~/impostor/.git", &pointer);
    sandbox.call("make test", &["approve", "--for", "project"]);
    for (folder, wanted) in [("~/tree", "allow"), ("~/impostor", "ask")] {
        let cwd = sandbox.path(folder);
        let checked = sandbox.rows(&["check", "--cwd", cwd.to_str().unwrap(), "--", "make test"]);
        assert_eq!(checked[0]["verdict"], wanted, "{folder}");
    }
}

/// The exit status of `sayso exec` for a command that makes a file and exits with 7.
fn exec_answered(sandbox: &Sandbox, answer: &str) -> Option<i32> {
    let exec = start_with_input(&mut sandbox.command(&["exec", "--", "sh", "-c", "touch made; exit 7"]), "");
    sandbox.answer(&[answer]);
    exec.wait_with_output().unwrap().status.code()
}

#[test]
fn exec_runs_a_command_only_once_it_is_approved() {
    let sandbox = Sandbox::new();
    assert_eq!(exec_answered(&sandbox, "reject"), Some(126));
    assert!(!sandbox.path("made").exists());
    assert_eq!(exec_answered(&sandbox, "approve"), Some(7));
    assert!(sandbox.path("made").exists());
}

/// The folder for data, and so the daemon, is the same whatever the folder for rules.
fn run_with_rules_in(sandbox: &Sandbox, folder: &str, args: &[&str]) -> Output {
    let mut command = sandbox.command(args);
    command.env_remove("SAYSO_HOME");
    command.env("XDG_DATA_HOME", sandbox.path("data"));
    command.env("XDG_CONFIG_HOME", sandbox.path(folder));
    command.output().unwrap()
}

#[test]
fn a_daemon_with_other_rules_is_not_used() {
    let sandbox = Sandbox::new();
    let started = run_with_rules_in(&sandbox, "one", &["pending"]);
    let refused = run_with_rules_in(&sandbox, "two", &["exec", "--", "ls"]);
    let stopped = run_with_rules_in(&sandbox, "two", &["daemon", "stop"]);
    assert!(started.status.success());
    assert!(!refused.status.success());
    assert_contains(&text(&refused.stderr), "XDG_CONFIG_HOME");
    assert!(stopped.status.success());
}

#[test]
fn a_mode_that_a_person_picks_replaces_the_flags_of_a_run() {
    let sandbox = Sandbox::new();
    let mut agent = sandbox.wire(&[shell("1", "touch a"), done(), shell("2", "touch b"), done()], &["--yolo"]);
    agent.turn("go");
    let listed = sandbox.rows(&["mode"]).remove(0);
    assert_eq!(listed["mode"]["yolo"], true);

    let changed = sandbox.rows(&["mode", string(&listed["session"]), "manual"]).remove(0);
    assert_eq!(changed["mode"]["yolo"], false);
    agent.prompt("go on");
    assert_eq!(agent.request()["tool_call_id"], "2");
}
