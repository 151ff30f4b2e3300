//! What a git that runs outside starts in its turn. Every remote is a folder of the test's own.

use super::site::{Running, Site, sites};
use crate::support::assert_contains;

const RULES: &str = "allow = ['Bash(git push *)', 'Bash(git pull *)', 'Bash(gh pr *)']";
const INSIDE: &str = "[] []";
const OUTSIDE: &str = "[note] [token]";

/// Each has one commit to push, to a remote that the sandbox does not show.
fn clones() -> impl Iterator<Item = Site> {
    sites().inspect(|site| {
        site.add_where();
        site.rules(RULES);
        site.outside(
            "git init -q --bare ~/origin.git; git init -q; git remote add origin ~/origin.git
             git commit -q --allow-empty -m one",
        );
    })
}

/// It has no `#!`, which git does not need.
fn add_hook(site: &Site, file: &str, script: &str) {
    site.outside(&format!("mkdir -p $(dirname {file}); cat > {file} <<'END'\n{script}\nEND\nchmod +x {file}"));
}

fn pushed(site: &Site) -> String {
    site.outside("git -C ~/origin.git log --all --format=%s")
}

#[test]
fn a_push_leaves_while_its_hook_stays_inside_with_its_input() {
    for site in clones() {
        add_hook(&site, ".git/hooks/pre-push", "where hook; echo to $1; cut -d' ' -f1");
        let said = site.start_line("git push -u origin main && where after").succeed();
        assert_contains(&said, &format!("hook: {INSIDE}\nto origin\nrefs/heads/main\n"));
        assert_contains(&said, &format!("after: {INSIDE}"));
        assert_eq!(pushed(&site), "one\n");
    }
}

#[test]
fn a_hook_in_the_workspace_can_stop_a_push() {
    for site in clones() {
        site.outside("git config core.hooksPath .husky/_; mkdir deep");
        add_hook(&site, ".husky/_/pre-push", "where hook; exit 1");
        let ended = site.start_line("cd deep && git push origin main").finish();
        assert_contains(&ended.said, &format!("hook: {INSIDE}"));
        assert!(!ended.status.success());
        assert_eq!(pushed(&site), "");
    }
}

#[test]
fn a_worktree_runs_the_main_checkouts_hooks_inside() {
    for site in clones() {
        site.outside("git config core.hooksPath $PWD/.husky; git worktree add -q ../side");
        add_hook(&site, ".husky/pre-push", "where hook");
        let mut push = site.exec(&["git", "push", "origin", "side"]);
        let said = Running::start(push.current_dir(site.path("../side"))).succeed();
        assert_contains(&said, &format!("hook: {INSIDE}"));
    }
}

#[test]
fn the_hooks_of_a_pull_stay_inside() {
    for site in clones() {
        site.outside("git commit -q --allow-empty -m two; git push -q origin main; git reset -q --hard HEAD~");
        add_hook(&site, ".git/hooks/post-merge", "where merged");
        add_hook(&site, ".git/hooks/reference-transaction", "where moved");
        let said = site.start_line("git pull origin main").succeed();
        assert_contains(&said, &format!("merged: {INSIDE}"));
        assert_contains(&said, &format!("moved: {INSIDE}"));
    }
}

#[test]
fn git_lfs_uploads_from_outside_for_a_hook_that_is_inside() {
    for site in clones() {
        site.add_program("git-lfs", "where \"lfs $1\"; cut -d' ' -f1");
        site.add_program("gh", "git push origin main:other");
        add_hook(&site, ".git/hooks/pre-push", "where hook; git lfs pre-push \"$@\"; git lfs env < /dev/null");
        for line in ["git push origin main", "gh pr create"] {
            let said = site.start_line(line).succeed();
            assert_contains(&said, &format!("hook: {INSIDE}"));
            assert_contains(&said, &format!("lfs pre-push: {OUTSIDE}\nrefs/heads/main\n"));
            assert_contains(&said, &format!("lfs env: {INSIDE}"));
        }
    }
}

#[test]
fn git_lfs_finds_the_real_folder_only_to_install_its_hooks() {
    for site in clones() {
        site.rules("allow = ['Bash(git lfs *)']");
        site.add_program("git-lfs", "git rev-parse --git-path hooks");
        for line in ["git lfs install", "git -C . lfs install", "git lfs track a.bin"] {
            assert_eq!(site.start_line(line).succeed(), ".git/hooks\n", "{line}");
        }
        assert_ne!(site.start_line("git lfs pull").succeed(), ".git/hooks\n");
    }
}

#[test]
fn the_filter_of_git_lfs_can_install_its_hooks_during_a_pull() {
    for site in clones() {
        site.add_program("git-lfs", "git rev-parse --git-path hooks > ~/found; cat");
        site.outside(
            "echo 'large filter=lfs' > .gitattributes; echo data > large; git add -A; git commit -qm two
             git push -q origin main; git reset -q --hard HEAD~; git config --global filter.lfs.smudge 'git-lfs smudge'",
        );
        site.start_line("git pull origin main").succeed();
        assert_eq!(site.read("~/found"), ".git/hooks\n");
    }
}

#[test]
fn a_frequent_hook_runs_in_the_repository_that_git_is_sent_to() {
    for site in clones() {
        site.rules("ask = ['Bash(git push *)']");
        site.outside("git clone -q . inner; git -C inner remote set-url origin ~/origin.git");
        add_hook(&site, "inner/.git/hooks/reference-transaction", "where moved");
        let running = site.start_line("git -C inner push origin main:other");
        site.answer(&["approve"]);
        assert_contains(&running.succeed(), &format!("moved: {INSIDE}"));
    }
}

#[test]
fn hooks_that_the_sandbox_does_not_show_run_outside() {
    for site in clones() {
        site.outside("git config --global core.hooksPath ~/hooks");
        add_hook(&site, "~/hooks/pre-push", "where global");
        add_hook(&site, "~/hooks/pre-receive", "where remote");
        let said = site.start_line("git push origin main").succeed();
        assert_contains(&said, &format!("global: {OUTSIDE}"));
        assert_contains(&said, &format!("remote: {OUTSIDE}"));
    }
}

#[test]
fn a_person_can_let_a_push_out_with_its_hooks() {
    for site in clones() {
        add_hook(&site, ".git/hooks/pre-push", "where hook");
        let running = site.start_line("sayso exec -- git push origin main");
        site.answer(&["approve"]);
        assert_contains(&running.succeed(), &format!("hook: {OUTSIDE}"));
    }
}

#[test]
fn a_remote_that_commands_can_write_receives_inside() {
    for site in clones() {
        let temporary = site.temporary_folder();
        for remote in [&format!("{}/shared", temporary.path().display()), "mirrors/own"] {
            site.outside(&format!("git init -q --bare {remote}.git; git remote set-url origin {remote}"));
            add_hook(&site, &format!("{remote}.git/hooks/pre-receive"), "where received");
            add_hook(&site, ".git/hooks/pre-push", "where hook");
            assert_contains(&site.start_line("git push origin main").succeed(), &format!("received: {INSIDE}"));
            assert_eq!(site.outside(&format!("git -C {remote}.git log --format=%s main")), "one\n");
        }
    }
}

#[test]
fn a_repository_takes_a_push_from_itself() {
    for site in clones() {
        site.start_line("git push . main:other").succeed();
        assert_eq!(site.outside("git log --format=%s other; find .git -name 'tmp_*'"), "one\n");
    }
}
