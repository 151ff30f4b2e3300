//! The daemon's life, and what it keeps.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::peer::{done, shell};
use crate::support::{SAYSO, Sandbox, column, eventually, is_running, kill, start_with_input, text, verdict};

#[test]
fn forty_start_it_at_once_in_a_home_with_a_long_path() {
    let sandbox = Sandbox::with_home(&"long".repeat(40));
    let hooks: Vec<_> = (0..40).map(|_| sandbox.hook(&["claude", "--wait"], &sandbox.bash("make test"))).collect();
    sandbox.ok(&["approve", sandbox.pending(40)[0]["id"].as_str().unwrap(), "--for", "project"]);
    assert_eq!(hooks.into_iter().map(verdict).collect::<Vec<_>>(), ["allow"; 40]);
    assert_eq!(sandbox.rows(&["log"]).len(), 40);
}

#[test]
fn it_is_private_keeps_no_environment_and_leaves_when_idle() {
    let sandbox = Sandbox::new();
    sandbox.command(&["pending"]).env("AGENT_KEY", "made-up").env("SAYSO_IDLE_EXIT_SECS", "1.5").output().unwrap();
    let pid = sandbox.daemon_pid().unwrap().to_string();
    if let Ok(environment) = std::fs::read(format!("/proc/{pid}/environ")) {
        assert!(text(&environment).contains("HOME") && !text(&environment).contains("made-up"));
    }
    for file in [sandbox.store(), sandbox.store().with_extension("sock")] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    eventually(|| (!is_running(&pid)).then_some(()));
}

#[test]
fn a_client_of_another_version_replaces_it() {
    let sandbox = Sandbox::new();
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"));
    let (request, old) = (sandbox.pending(1), sandbox.daemon_pid());
    let mut newer = std::os::unix::net::UnixStream::connect(sandbox.store().with_extension("sock")).unwrap();
    let params = json!({ "protocol_version": "1.10", "capabilities": { "sayso": { "needs_version": "99.0.0" } } });
    newer.write_all(format!("{}\n", json!({ "id": 1, "method": "initialize", "params": params })).as_bytes()).unwrap();
    assert_eq!(newer.read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(sandbox.answer(&["approve"]), request[0]);
    assert!(verdict(held) == "allow" && sandbox.daemon_pid() != old);
}

#[test]
fn askers_outlive_a_kill_of_the_daemon_and_the_other_way_round() {
    let sandbox = Sandbox::new();
    let mut wire = sandbox.wire(&[shell("a", "touch made"), done()], &[]);
    wire.prompt("go");
    let id = wire.request()["id"].take();
    let mut doomed = sandbox.hook(&["codex", "--wait"], &sandbox.bash("make"));
    let before = sandbox.pending(2);
    kill("KILL", sandbox.daemon_pid().unwrap());
    assert_eq!(column(&sandbox.pending(2), "id").iter().filter(|id| column(&before, "id").contains(id)).count(), 2);
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    assert_eq!(sandbox.answer(&["approve"])["id"], id);
    wire.response("prompt");
    assert_eq!((wire.events("ApprovalRequest").len(), sandbox.path("made").exists()), (1, true));
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["cancelled", "approved"]);
    assert!(sandbox.fails(&["reject", id.as_str().unwrap()]).contains("ended otherwise: approved by command line"));
}

#[test]
fn a_damaged_store_refuses_and_is_left_as_it_is() {
    let (sandbox, damage) = (Sandbox::new(), "not a database ".repeat(500));
    sandbox.write("~/.local/share/sayso/sayso.db", &damage);
    assert_eq!(sandbox.call("ls", &[]), "exit 2");
    assert!(sandbox.fails(&["pending"]).contains("sayso.db: file is not a database"));
    assert_eq!(sandbox.read("~/.local/share/sayso/sayso.db"), damage);
}

#[test]
fn a_full_disk_refuses_and_loses_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.call("ls", &[]), "allow");
    sandbox.ok(&["daemon", "stop"]);
    // The daemon inherits this limit on the size of its files.
    let cramped = || {
        start_with_input(
            &mut sandbox.program("sh", &["-c", "ulimit -f 200; exec $0 hook claude", SAYSO]),
            &sandbox.bash("ls").to_string(),
        )
    };
    let allowed = (0..200).take_while(|_| verdict(cramped()) == "allow").count();
    assert!(allowed < 200 && text(&cramped().wait_with_output().unwrap().stderr).contains("disk space"));
    sandbox.ok(&["daemon", "stop"]);
    assert!(sandbox.ok(&["verify"]).contains(&format!("All {} records verify", allowed + 1)));
}

#[test]
fn secrets_reach_nothing_that_is_stored() {
    let (sandbox, secret) = (Sandbox::new(), "hunter2hunter2");
    let command = format!("sudo deploy --token {secret}");
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash(&command));
    sandbox.pending(1);
    // This saves what is pending.
    sandbox.ok(&["daemon", "stop"]);
    sandbox.answer(&["approve", "--rule", &format!("Bash({command})")]);
    assert_eq!([verdict(held), sandbox.call(&command, &[])], ["allow"; 2]);
    sandbox.call("make", &["reject", "-m", &format!("use PASSWORD={secret}")]);
    verdict(sandbox.hook(&["claude"], &sandbox.event("PreToolUse", "mcp__db__login", json!({ "password": secret }))));
    for file in sandbox.store().parent().unwrap().read_dir().unwrap().flatten() {
        assert!(!text(&std::fs::read(file.path()).unwrap_or_default()).contains(secret), "{file:?}");
    }
}

#[test]
fn policy_edits_trust_and_revocation_count_from_the_next_call() {
    let sandbox = Sandbox::new();
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make *)']\ndeny = ['Bash(ls *)']");
    assert_eq!([sandbox.call("make", &[]), sandbox.call("ls", &[])], ["silence", "deny"]);
    assert!(sandbox.ok(&["check"]).contains("wait for `sayso trust`"));
    sandbox.ok(&["trust"]);
    assert_eq!(sandbox.call("make", &[]), "allow");
    assert!(sandbox.ok(&["check", "--", "make | wc"]).contains(".sayso/policy.toml:1)"));
    sandbox.write(".sayso/policy.toml", "allow = ['Bash(make *)', 'Bash']");
    assert_eq!(sandbox.call("make", &["approve", "--for", "always"]), "allow");
    assert_eq!(sandbox.call("make", &[]), "allow");
    sandbox.ok(&["revoke", sandbox.rows(&["grants"])[0]["id"].as_str().unwrap()]);
    assert_eq!(sandbox.call("make", &[]), "silence");
}

#[test]
fn a_project_grant_holds_in_its_worktrees_and_nowhere_else() {
    let sandbox = Sandbox::new();
    let pointer = format!("gitdir: {}", sandbox.path(".git/worktrees/tree").display());
    sandbox.write(".git/worktrees/tree/gitdir", &sandbox.write("~/tree/.git", &pointer));
    sandbox.write("~/impostor/.git", &pointer);
    sandbox.call("make test", &["approve", "--for", "project"]);
    let verdict_in = |folder| {
        sandbox.rows(&["check", "--cwd", sandbox.path(folder).to_str().unwrap(), "--", "make test"])[0]["verdict"]
            .take()
    };
    assert_eq!(["~/tree", "~/impostor"].map(verdict_in), ["allow", "ask"]);
}

#[test]
fn exec_runs_a_command_only_once_it_is_approved() {
    let sandbox = Sandbox::new();
    for (answer, status) in [("reject", 126), ("approve", 7)] {
        let exec = start_with_input(&mut sandbox.command(&["exec", "--", "sh", "-c", "touch made; exit 7"]), "");
        sandbox.answer(&[answer]);
        assert_eq!(
            (exec.wait_with_output().unwrap().status.code(), sandbox.path("made").exists()),
            (Some(status), status == 7)
        );
    }
}

#[test]
fn a_daemon_with_other_rules_is_not_used() {
    let sandbox = Sandbox::new();
    let run = |config: &str, args: &[&str]| {
        let mut command = sandbox.command(args);
        command.env_remove("SAYSO_HOME").env("XDG_DATA_HOME", sandbox.path("data"));
        command.env("XDG_CONFIG_HOME", sandbox.path(config)).output().unwrap()
    };
    assert!(run("one", &["pending"]).status.success());
    let refused = run("two", &["exec", "--", "ls"]);
    assert!(run("two", &["daemon", "stop"]).status.success());
    assert!(!refused.status.success() && crate::support::text(&refused.stderr).contains("XDG_CONFIG_HOME"));
}

#[test]
fn a_mode_that_a_person_picks_replaces_the_flags_of_a_run() {
    use crate::support::peer::{done, shell};
    let sandbox = Sandbox::new();
    let mut agent = sandbox.wire(&[shell("1", "touch a"), done(), shell("2", "touch b"), done()], &["--yolo"]);
    agent.turn("go");
    let listed = sandbox.rows(&["mode"]).remove(0);
    assert_eq!(listed["mode"]["yolo"], true);
    assert_eq!(sandbox.rows(&["mode", listed["session"].as_str().unwrap(), "manual"])[0]["mode"]["yolo"], false);
    agent.prompt("go on");
    assert_eq!(agent.request()["tool_call_id"], "2");
}
