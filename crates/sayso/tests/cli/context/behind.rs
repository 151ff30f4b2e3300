//! The scripts, deletions and commits that a command stands for.

use serde_json::{Value, json};

use super::{KEY, repository, sh, shown};
use crate::support::{Sandbox, assert_contains, column, kill, string, verdict, wait_until};

pub(super) fn behind(sandbox: &Sandbox, command: &str) -> Vec<Value> {
    shown(sandbox, "claude", &sandbox.bash(command))["behind"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_bodies(sandbox: &Sandbox, command: &str, texts: &[&str]) {
    let mut found = behind(sandbox, command);
    found.retain(|found| found["type"] == "body");
    assert_eq!(column(&found, "text"), texts, "{command}");
}

#[track_caller]
fn assert_removes(sandbox: &Sandbox, command: &str, files: usize, uncommitted: usize) {
    let mut found = behind(sandbox, command);
    found[0].as_object_mut().unwrap().remove("commands");
    let wanted = json!({ "type": "deletion", "files": files, "uncommitted": uncommitted, "is_cut": false });
    assert_eq!(found, [wanted], "{command}");
}

/// `src` has two files as they were committed, one changed and one new. `out` is ignored.
pub(super) fn with_files() -> Sandbox {
    let sandbox = repository();
    sh(&sandbox, "mkdir -p src/deep out; echo out >.gitignore; echo 1 >src/a.c; echo 1 >src/deep/b.c; ln -s a.c src/l");
    sh(&sandbox, "git add .; git commit -qm Files; echo 2 >src/a.c; touch src/new.o out/x.o out/y.o");
    sandbox
}

/// Its `main` is two commits ahead of a remote on the same disk.
pub(super) fn ahead_of_remote() -> Sandbox {
    let sandbox = repository();
    sh(&sandbox, "git init -q --bare ../far; git remote add origin ../far; git push -qu origin main");
    sh(&sandbox, "git commit -q --allow-empty -m Second; git commit -q --allow-empty -m Third");
    sandbox
}

#[test]
fn a_script_is_shown_however_it_is_run() {
    let sandbox = Sandbox::new();
    sandbox.write("tools/x.js", "one\n");
    for command in [
        "./tools/x.js",
        "sh tools/x.js",
        "bash -e tools/x.js a",
        "cd tools && python3 -u x.js",
        "timeout 5 node tools/x.js",
        "bun run tools/x.js",
        "uv run python tools/x.js",
        ". tools/x.js",
        "bash -c 'cd tools; ./x.js'",
        "chmod +x tools/x.js && tools/x.js",
    ] {
        assert_bodies(&sandbox, command, &["one\n"]);
    }
}

#[test]
fn a_script_that_may_be_another_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("x.sh", "one\n");
    for command in [
        "echo two > x.sh; sh x.sh",
        "cp y.sh x.sh && ./x.sh",
        "git checkout other && ./x.sh",
        "cd \"$DIR\" && ./x.sh",
        "ssh host ./x.sh",
        "docker exec box sh x.sh",
        "touch x.sh",
        "./x.sh & echo two > x.sh",
        "for i in 1 2; do ./x.sh; echo two > x.sh; done",
    ] {
        assert_bodies(&sandbox, command, &[]);
    }
}

#[test]
fn a_file_that_may_not_be_read_is_not_shown() {
    let sandbox = Sandbox::new();
    sandbox.policy("deny = [\"Read(private/**)\"]\nask = [\"Read(guarded.sh)\"]");
    for name in ["private/x.sh", "guarded.sh", ".env", "private/Makefile"] {
        sandbox.write(name, "all:\n\techo hidden\n");
    }
    sh(&sandbox, "ln -s .env link.sh; mkfifo pipe.sh; printf 'a\\0b' >binary");
    for command in
        ["./private/x.sh", "sh guarded.sh", ". ./.env", "./link.sh", "./pipe.sh", "./binary", "make -C private"]
    {
        assert_bodies(&sandbox, command, &[]);
    }
}

#[test]
fn a_body_is_masked_and_cut() {
    let sandbox = Sandbox::new();
    sandbox.write("x.sh", &format!("mysql -pswordfish9\necho {KEY}\n{}", "echo more\n".repeat(9000)));
    let body = behind(&sandbox, "./x.sh").remove(0);
    assert!(string(&body["text"]).starts_with("mysql -p[secret]\necho [secret]\n"), "{body}");
    assert_eq!(body["is_cut"], true);
}

#[test]
fn a_package_entry_comes_with_all_that_it_runs() {
    let sandbox = Sandbox::new();
    let scripts = json!({ "preship": "lint", "ship": "sh up.sh", "postship": "npm run ship", "test": "jest" });
    sandbox.write("web/package.json", &json!({ "scripts": scripts }).to_string());
    sandbox.write("web/up.sh", "rsync\n");
    sandbox.write("web/src/a.js", "");
    for command in ["npm --prefix web run ship", "cd web/src && npm run-script ship -- --fast"] {
        assert_bodies(&sandbox, command, &["lint", "sh up.sh", "rsync\n", "npm run ship"]);
    }
    assert_bodies(&sandbox, "cd web; echo x > up.sh; npm run ship", &["lint", "sh up.sh", "npm run ship"]);
    for command in ["npm -C web test", "pnpm -C web test", "yarn --cwd web test", "cd web; bun run test"] {
        assert_bodies(&sandbox, command, &["jest"]);
    }
    for command in [
        "cd web; npm run test -w other",
        "cd web; npm run test --workspaces",
        "cd web; bun test",
        "cd web && rm package.json && npm test",
    ] {
        assert_bodies(&sandbox, command, &[]);
    }
}

#[test]
fn a_target_is_shown_without_running_make() {
    let sandbox = Sandbox::new();
    let rules = "X := $(shell touch ran)\nship: build\n\trsync\nbuild:\n\tcc\n";
    sandbox.write("lib/Makefile", &format!("{rules}clean:\n\trm a\n"));
    sandbox.write("justfile", "ship:\n  scp\n");
    assert_bodies(&sandbox, "make -C lib -j 4 ship", &[rules]);
    assert_bodies(&sandbox, "make -f lib/Makefile", &[rules]);
    assert_bodies(&sandbox, "cd lib && just ship", &["ship:\n  scp\n"]);
    assert_eq!(sh(&sandbox, "find . -name ran"), "");
}

#[test]
fn an_approval_does_not_run_a_script_that_has_changed() {
    let sandbox = Sandbox::new();
    sandbox.write("x.sh", "one\n");
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash("sh x.sh"));
    let request = sandbox.pending(1).remove(0);
    sandbox.write("x.sh", "two\n");
    assert_contains(&sandbox.fails(&["approve", string(&request["id"])]), "x.sh changed");
    assert_eq!(verdict(hook), "deny");
    assert_eq!(sandbox.call("sh x.sh", &["approve"]), "allow");
}

#[test]
fn an_approval_does_not_run_a_makefile_that_took_the_shown_ones_place() {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "all:\n\tone\n");
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"));
    let request = sandbox.pending(1).remove(0);
    sandbox.write("GNUmakefile", "all:\n\ttwo\n");
    assert_contains(&sandbox.fails(&["approve", string(&request["id"])]), "GNUmakefile changed");
    assert_eq!(verdict(hook), "deny");
}

#[test]
fn a_script_that_changed_before_a_restart_is_not_run() {
    let sandbox = Sandbox::new();
    sandbox.write("x.sh", "one\n");
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash("sh x.sh"));
    let asked_at = sandbox.pending(1)[0]["asked_at"].as_u64().unwrap();
    // File times are coarser than the clock.
    wait_until(|| {
        let changed = std::fs::metadata(sandbox.write("x.sh", "two\n")).unwrap().modified().unwrap();
        changed.duration_since(std::time::UNIX_EPOCH).unwrap().as_millis() > u128::from(asked_at)
    });
    let daemon = sandbox.daemon_pid().unwrap();
    assert!(kill("TERM", daemon));
    wait_until(|| sandbox.daemon_pid().is_some_and(|now| now != daemon));
    let request = sandbox.pending(1).remove(0);
    assert_contains(&sandbox.fails(&["approve", string(&request["id"])]), "x.sh changed");
    assert_eq!(verdict(hook), "deny");
}

#[test]
fn a_deletion_counts_files_and_the_uncommitted_ones() {
    let sandbox = with_files();
    assert_removes(&sandbox, "rm -rf src", 4, 2);
    assert_removes(&sandbox, "rm -r src/deep; rm -r src out", 6, 4);
    assert_removes(&sandbox, "cd src && rm *.c l deep absent", 2, 1);
    assert_removes(&sandbox, "git clean -fq", 1, 1);
    assert_removes(&sandbox, "git clean -fdx", 3, 3);
    assert_removes(&sandbox, "git -C src clean -fdx -e '*.o'", 0, 0);
    assert_removes(&sandbox, "find src -type f -name '*.c' -delete", 2, 1);
    assert_removes(&sandbox, "find . -name out -exec rm -rf {} +", 2, 2);
    sh(&sandbox, "ln -s src link");
    assert_removes(&sandbox, "rm -rf link", 1, 1);
    assert_removes(&sandbox, "rm -rf link/", 4, 2);
    assert_eq!(sh(&sandbox, "find src out ! -type d | wc -l"), "6");
}

#[test]
fn a_tools_deletion_is_counted() {
    let sandbox = with_files();
    let patch = "*** Begin Patch\n*** Delete File: src/a.c\n*** Add File: c.c\n+1\n*** End Patch\n";
    let request = shown(&sandbox, "codex", &sandbox.event("PreToolUse", "apply_patch", json!({ "command": patch })));
    assert_eq!(
        request["behind"],
        json!([{ "type": "deletion", "commands": [], "files": 1, "uncommitted": 1, "is_cut": false }])
    );
}

#[test]
fn a_deletion_that_cannot_be_told_is_not_guessed() {
    let sandbox = with_files();
    for command in ["rm -rf \"$DIR\"", "mv src old && rm -rf old", "find . -fprint list -delete"] {
        assert!(behind(&sandbox, command).is_empty(), "{command}");
    }
    for command in ["rm -rf out $MORE", "rm -r out; find . -name \"$X\" -delete"] {
        assert_eq!(behind(&sandbox, command)[0]["is_cut"], true, "{command}");
    }
    sh(&sandbox, "git init -q out/clone");
    assert_eq!(behind(&sandbox, "rm -rf out")[0]["uncommitted"], Value::Null);
}

#[test]
fn a_push_lists_its_commits() {
    let sandbox = ahead_of_remote();
    let commits: Vec<String> = sh(&sandbox, "git log --oneline -2").lines().map(str::to_owned).collect();
    for (command, destination) in [
        ("git push", "origin/main"),
        ("cd .. && git -C work push origin main", "origin/main"),
        ("git push -u origin HEAD:new", "origin/new"),
    ] {
        let push = behind(&sandbox, command).remove(0);
        assert_eq!(push["destination"], destination, "{command}");
        assert_eq!(push["count"], 2, "{command}");
        assert_eq!(push["commits"], json!(commits), "{command}");
    }
    assert_eq!(behind(&sandbox, "git add . && git commit -m x && git push")[0]["follows_commit"], true);
    for command in [
        "git push -f origin main:heads/main",
        "git rebase other && git push",
        "git push --all",
        "git push ../far main",
        "git push origin $B",
    ] {
        assert!(behind(&sandbox, command).is_empty(), "{command}");
    }
}

#[test]
fn a_forced_push_tells_what_it_drops() {
    let sandbox = ahead_of_remote();
    sh(&sandbox, "git push -q; git reset -q HEAD~2; git commit -q --allow-empty -m Other");
    for (command, dropped) in
        [("git push -f", 2), ("git push origin +main", 2), ("git push", 0), ("git push -d origin main", 3)]
    {
        assert_eq!(behind(&sandbox, command)[0]["dropped"], dropped, "{command}");
    }
}

#[test]
fn looking_runs_no_program_that_the_repository_names() {
    let sandbox = ahead_of_remote();
    let marker = sandbox.path("~/ran");
    let program = sandbox.write("~/program", &format!("#!/bin/sh\ntouch {}\ncat\n", marker.display()));
    sh(&sandbox, &format!("chmod +x {program}; echo 1 >a; git add a; git commit -qm A; echo 2 >a; touch new"));
    sandbox.write(".gitattributes", "* filter=f diff=f\n");
    for setting in ["core.fsmonitor", "core.pager", "filter.f.clean", "diff.f.textconv", "gpg.program"] {
        sh(&sandbox, &format!("git config {setting} {program}"));
    }
    assert_eq!(column(&behind(&sandbox, "git push -f; rm a; git clean -f"), "type"), ["push", "deletion"]);
    assert!(!marker.exists());
}

#[test]
fn a_git_that_hangs_only_loses_the_count() {
    let sandbox = with_files();
    sh(&sandbox, "mkfifo .git/more; git config include.path more");
    let wanted =
        json!({ "type": "deletion", "commands": ["rm -rf src"], "files": 4, "uncommitted": null, "is_cut": false });
    assert_eq!(behind(&sandbox, "rm -rf src"), [wanted]);
}
