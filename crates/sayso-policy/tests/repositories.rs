//! Decisions that depend on a real git repository: its tracked files, its branch and its worktrees.
#![cfg(test)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sayso_policy::{Call, Decision, Glossary, Judge, Mode, Place, Policy, Verdict};

struct Repository {
    _folder: tempfile::TempDir,
    /// The folder that holds the home and the checkouts.
    base: PathBuf,
    main: PathBuf,
}

impl Repository {
    /// It ignores `.env` files, and has one at its top that is not tracked.
    fn tracking(files: &[&str], init_flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let repository = Self { main: base.join("main"), base, _folder: folder };
        for name in files.iter().chain(&[".env"]) {
            write(&repository.main.join(name), "x\n");
        }
        write(&repository.main.join(".gitignore"), ".env\n");
        repository.git(&[&["init", "-b", "topic"], init_flags].concat());
        repository.git(&[&["add", "-f"], files].concat());
        repository.git(&["commit", "-m", "start"]);
        repository
    }

    fn git(&self, args: &[&str]) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.current_dir(&self.main).args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]);
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn place(&self, start: &str) -> Place {
        Place::new(&self.base.join(start), &self.base.join("home"))
    }

    fn check(&self, policy: &str, command: &str) -> Decision {
        decide(&self.place("main"), policy, command)
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn decide(place: &Place, policy: &str, command: &str) -> Decision {
    let policy = Policy::parse("p", policy, Glossary::empty());
    Judge { place, policies: &[&policy], mode: Mode::default() }.decide(&Call::shell(command), place.root())
}

#[rustfmt::skip]
const PRINT_EVERY_FILE: &[&str] = &[
    "git diff", "git diff --cached", "git diff main...HEAD", "git diff HEAD~1 -- .", "git diff --stat -p", "git show",
    "git show HEAD HEAD:src/a.rs", "git show ':/fix: a'", "git log -p", "git log -U1 --stat", "git stash show -p",
    "git reflog -p", "git status -v", "git grep x", "git grep x HEAD", "git grep src", "git cat-file -p 1a2b3c",
    "git diff api", "git -C src diff", "cd src && git diff -- ../api", "git diff -- ':(top)'", "git diff -- ':!src'",
    "git diff main:api HEAD:api", "git diff-tree -p HEAD", "git --literal-pathspecs diff -- . ':!api'",
    "git stash show -w", "git show :api", "cd src && git diff a.rs ..",
    "git ls-files | xargs cat", "git diff $(git merge-base main HEAD)",
];

#[test]
fn patches_are_free_where_no_secret_is_tracked() {
    let repository = Repository::tracking(&["src/a.rs", "api/app.py", "vendor/tls/test.pem"], &[]);
    for command in PRINT_EVERY_FILE {
        let decision = repository.check("", command);
        assert_eq!(decision.verdict, Verdict::Allow, "{command}: {}", decision.reason);
    }
}

#[test]
fn patches_ask_where_a_secret_is_tracked() {
    let repository = Repository::tracking(&["src/a.rs", "api/.env"], &[]);
    for command in PRINT_EVERY_FILE {
        let decision = repository.check("allow = ['Bash(git *)']", command);
        assert!(decision.reason.contains("api/.env: that file may hold secrets"), "{command}: {}", decision.reason);
    }
}

#[test]
fn forms_that_leave_the_secret_out_are_free() {
    let repository = Repository::tracking(&["src/a.rs", "api/.env"], &[]);
    #[rustfmt::skip]
    let commands = [
        "git diff --stat", "git diff --name-only", "git show --stat HEAD", "git show -s", "git log", "git status",
        "git stash show", "git diff src", "git diff main -- src gone.rs", "git diff -- '*.rs'", "git log -p src/a.rs",
        "git show HEAD:src/a.rs", "git diff -- ':!api/.env'", "git diff -- . ':(exclude)*.env'", "git grep x HEAD -- src",
        "cd src && git grep x", "git grep x -- ':!api'", "git diff --name-only | xargs wc -l",
    ];
    for command in commands {
        let decision = repository.check("", command);
        assert_eq!(decision.verdict, Verdict::Allow, "{command}: {}", decision.reason);
    }
}

#[test]
fn a_tracked_secret_can_be_left_out_or_granted() {
    let repository = Repository::tracking(&["src/a.rs", "api/.env"], &[]);
    let decision = repository.check("", "git diff");
    assert!(decision.reason.contains("`-- ':!api/.env'`"), "{}", decision.reason);
    assert_eq!(decision.suggested, ["Read(/api/.env)"]);
    assert_eq!(repository.check("allow = ['Read(/api/.env)']", "git show").verdict, Verdict::Allow);
}

#[test]
fn a_patch_asks_about_a_secret_that_the_same_command_adds() {
    let repository = Repository::tracking(&["src/a.rs"], &[]);
    let policy = "allow = ['Bash(git *)', 'Bash(git add -f *)']";
    assert_eq!(repository.check(policy, "git add -A && git diff --cached").verdict, Verdict::Allow);
    assert_eq!(repository.check(policy, "git add -f . && git diff --cached").suggested, ["Read(/.env)"]);

    write(&repository.main.join("api/tls.key"), "x\n");
    for (command, wanted) in [
        ("git add -A && git diff --cached", Verdict::Ask),
        ("git add api && git commit -m tls && git show", Verdict::Ask),
        ("cd api && git add . && git diff HEAD", Verdict::Ask),
        ("git add '*.key' && git diff --cached", Verdict::Ask),
        ("git add src && git diff --cached", Verdict::Allow),
        ("git add -u && git diff --cached", Verdict::Allow),
        ("git add -A && git diff --cached src", Verdict::Allow),
        ("git add -A && git diff --cached --stat", Verdict::Allow),
        ("git diff && git add -A", Verdict::Allow),
    ] {
        assert_eq!(repository.check(policy, command).verdict, wanted, "{command}");
    }
}

#[test]
fn a_deny_rule_holds_for_a_tracked_file_that_is_gone() {
    let repository = Repository::tracking(&["notes/plan.md"], &[]);
    fs::remove_dir_all(repository.main.join("notes")).unwrap();
    assert_eq!(repository.check("deny = ['Read(notes/**)']", "git diff").verdict, Verdict::Deny);
}

#[test]
fn every_form_of_the_index_is_read() {
    let long_name = format!("a/{}.rs", "n".repeat(200));
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let repository = Repository::tracking(&[&long_name, "b.rs", "z/.env"], &[format]);
        for change in [&["--skip-worktree", "b.rs"][..], &["--index-version", "4"], &["--split-index"]] {
            repository.git(&[&["update-index"], change].concat());
            let reason = repository.check("", "git diff").reason;
            assert!(reason.contains("z/.env: that file may hold secrets"), "{format} {change:?}: {reason}");
        }
    }
}

#[test]
fn a_broken_index_asks() {
    let repository = Repository::tracking(&["a.rs"], &[]);
    write(&repository.main.join(".git/index"), "DIRC and no more");
    assert_eq!(repository.check("", "git diff").verdict, Verdict::Ask);
}

#[test]
fn the_branch_is_known_until_something_may_have_changed_it() {
    let repository = Repository::tracking(&["a.rs"], &[]);
    let policy = "allow = ['Bash(git *)']\ndeny = ['Bash(git push origin main)']";
    let push = "git push origin $(git branch --show-current)";
    assert_eq!(repository.check(policy, push).verdict, Verdict::Allow);
    assert_eq!(repository.check(policy, &format!("git switch main && {push}")).verdict, Verdict::Ask);
    repository.git(&["switch", "-c", "main"]);
    assert_eq!(repository.check(policy, push).verdict, Verdict::Deny);
}

#[test]
fn a_name_that_passes_for_a_flag_is_not_fed_on() {
    let repository = Repository::tracking(&["a.rs"], &[]);
    assert_eq!(repository.check("", "rg -l x | xargs rg y").verdict, Verdict::Allow);
    write(&repository.main.join("--pre=sh"), "x\n");
    assert_eq!(repository.check("", "rg -l x | xargs rg y").verdict, Verdict::Ask);
}

#[test]
fn worktrees_are_one_workspace_from_the_moment_they_are_added() {
    let repository = Repository::tracking(&["src/a.rs"], &[]);
    let from_main = repository.place("main");
    for worktree in ["../one", "../two", "nested/three"] {
        repository.git(&["worktree", "add", "--detach", worktree]);
    }
    let policy = "allow = ['Edit(src/**)', 'Bash(make test)']";
    for place in [from_main, repository.place("one")] {
        for checkout in ["main", "one", "two", "main/nested/three"] {
            let inside = format!("cd ../{checkout} && git diff && make test > src/log");
            assert_eq!(decide(&place, policy, &inside).verdict, Verdict::Allow, "{checkout}");
            assert_eq!(decide(&place, policy, &format!("ls > ../{checkout}/log")).verdict, Verdict::Ask, "{checkout}");
        }
    }
}

#[test]
fn one_side_alone_cannot_make_a_folder_a_worktree() {
    let repository = Repository::tracking(&["a.rs"], &[]);
    repository.git(&["worktree", "add", "--detach", "../one"]);
    let base = &repository.base;
    write(&repository.main.join(".git/worktrees/other/gitdir"), &base.join("other/.git").to_string_lossy());
    write(&base.join("other/a.rs"), "x\n");
    assert_eq!(repository.check("", "cat ../other/a.rs").verdict, Verdict::Ask);

    write(&base.join("claims/.git"), "gitdir: ../main/.git/worktrees/one\n");
    assert_eq!(repository.check("", "ls ../claims").verdict, Verdict::Ask);
    assert_eq!(decide(&repository.place("claims"), "", "cat ../main/a.rs").verdict, Verdict::Ask);
}

#[test]
fn a_worktree_that_is_home_stays_outside() {
    let repository = Repository::tracking(&["a.rs"], &[]);
    repository.git(&["worktree", "add", "--detach", "../home"]);
    assert_eq!(repository.check("", "cat ../home/a.rs").verdict, Verdict::Ask);
}
