//! The checkpoints that `sayso install` turns on.

use super::*;

#[test]
fn installing_a_hook_turns_them_on_unless_the_config_says_no() {
    let sandbox = Sandbox::new();
    sandbox.policy(r#"allow = ["Bash"]"#);
    sandbox.ok(&["install", "codex"]);
    sandbox.ok(&["exec", "--", "touch", "a"]);
    sandbox.configure("checkpoints = false\n");
    sandbox.ok(&["install", "codex"]);
    sandbox.ok(&["exec", "--", "touch", "b"]);
    sandbox.ok(&["undo"]);
    assert!(!sandbox.path("a").exists());
    assert!(sandbox.path("b").exists());
}

/// Checkpoints that nobody has asked for.
fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy(r#"allow = ["Bash", "Edit"]"#);
    sandbox.ok(&["install", "codex"]);
    sandbox
}

#[test]
fn after_an_install_a_call_goes_ahead_if_its_checkpoint_fails_and_the_next_tries_none() {
    let sandbox = installed();
    sandbox.write(FOLDER, "in the way");
    sandbox.ok(&["exec", "--timeout", "20s", "--", "touch", "a"]);
    assert!(sandbox.path("a").exists());
    std::fs::remove_file(sandbox.path(FOLDER)).unwrap();
    sandbox.ok(&["exec", "--", "touch", "b"]);
    assert!(!sandbox.path(FOLDER).exists());
}

#[test]
fn after_an_install_a_late_checkpoint_is_done_without_and_later_ones_are_taken() {
    let sandbox = installed();
    sandbox.ok(&["exec", "--", "touch", "a"]);
    let files = std::fs::read_dir(sandbox.path(FOLDER)).unwrap().map(|entry| entry.unwrap().path());
    let store = files.min().unwrap();
    let holder = rusqlite::Connection::open(store).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    sandbox.ok(&["exec", "--timeout", "20s", "--", "touch", "b"]);
    drop(holder);
    wait_until(|| {
        sandbox.ok(&["exec", "--", "sh", "-c", "echo more >> c"]);
        paths(&calls_in(&sandbox, "")[0]) == ["c"]
    });
}

#[test]
fn after_an_install_the_home_and_its_programs_data_are_not_copied() {
    let sandbox = installed();
    let is_copied = |folder: &str| {
        sandbox.write(&format!("{folder}/Cookies"), "private");
        let mut command = sandbox.command(&["exec", "--timeout", "20s", "--", "git", "init", "-q", "new"]);
        assert!(command.current_dir(sandbox.path(folder)).status().unwrap().success(), "{folder}");
        sandbox.path(FOLDER).exists()
    };
    for repository in [".config", ".agent/worktree"] {
        sandbox.git(&format!("init {}", sandbox.home.join(repository).display()));
    }
    for folder in ["~/.", "~/.config", "~/.mozilla/firefox", "~/Library"] {
        assert!(!is_copied(folder), "{folder}");
    }
    assert!(is_copied("~/.agent/worktree"));
}
