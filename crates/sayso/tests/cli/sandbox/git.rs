//! Git at work in the sandbox, and what git outside finds afterwards.

use super::site::{Running, sites};
use crate::support::assert_contains;

const ONE_COMMIT: &str = "git init -q; echo one > a; git add a; git commit -qm one";
const SUBMODULE: &str = "git clone -q . ../part; git -c protocol.file.allow=always submodule -q add ../part sub
    git commit -qm sub";
/// `plant` makes a repository whose settings leave a mark, and `list` puts a folder in the index as one.
const PLANTING: &str = r#"plant() { git init -q $1; git -C $1 commit -q --allow-empty -m x; git -C $1 config core.fsmonitor "touch $HOME/ran"; }
    list() { git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$1; }
    away=$(mktemp -d -p "$AWAY")"#;
#[rustfmt::skip]
const PLANTS: &[&str] = &[
    "plant new; git add new",
    "plant $away/r; mv $away/r new; list new",
    "plant $away; mkdir new; echo gitdir: $away/.git > new/.git; list new",
    "plant $away; mkdir new; ln -s $away/.git new/.git; list new",
    "plant $away; echo gitdir: $away/.git > sub/.git",
    "plant $away; cp -r $away/.git draft; rm sub/.git; mv draft sub/.git",
    "plant $away; git init -q new; echo $away/.git > new/.git/commondir; list new",
    r#"cd .git; touch modules/sub.lock; mv modules/sub parked; git config -f parked/config core.fsmonitor "touch $HOME/ran"
       mv parked modules/sub; rm modules/sub.lock"#,
    "plant .git/new; mv .git/new new; list new",
    r#"plant $away; path=$(realpath --relative-to=. $away); name=$(echo $path | tr ./ xx); list $name
       perl -0777 -pe "s,$name,$path," .git/index > .git/index.lock; mv .git/index.lock .git/index"#,
];

#[test]
fn no_repository_is_planted_for_git_status_to_obey() {
    let Some(site) = sites().next() else { return };
    let away = site.temporary_folder();
    site.outside(&format!("{ONE_COMMIT}; {SUBMODULE}; cp -a . ../saved"));
    for plant in PLANTS {
        let script = format!("{PLANTING}\n{plant}");
        for (mut command, is_obeyed) in [(site.confined(&script), false), (site.unconfined(&script), true)] {
            site.outside("find . -mindepth 1 -delete; cp -a ../saved/. .; rm -f ~/ran");
            Running::start(command.env("AWAY", away.path())).finish();
            site.outside("rm -f ~/ran; git status > /dev/null 2>&1 || true");
            assert_eq!(site.path("~/ran").exists(), is_obeyed, "{plant}");
        }
    }
}

#[test]
fn a_nested_repository_works_and_takes_no_hook() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        let script = "git clone -q . copy; cd copy; git config user.name Other; git commit -q --allow-empty -m two
            git config core.symlinks || true";
        assert_eq!(site.inside(script), "");
        assert_contains(&site.attempt("echo true > copy/.git/hooks/post-index-change"), "refused a change");
        site.inside("mv copy moved; rm -rf moved");
    }
}

#[test]
fn the_list_of_packs_is_kept_up_with_no_draft_left() {
    for site in sites() {
        site.outside(&format!("{ONE_COMMIT}; git update-server-info; git repack -qn"));
        assert_eq!(site.inside("git update-server-info; git update-server-info"), "");
        assert_eq!(site.outside("ls .git/objects/info"), "packs\n");
        assert_contains(&site.read(".git/objects/info/packs"), "P pack-");
    }
}

#[test]
fn a_script_can_keep_a_second_index_in_gits_folder() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        assert_eq!(site.inside("export GIT_INDEX_FILE=.git/tmp-index; git add a; git ls-files"), "a\n");
    }
}

#[test]
fn the_log_of_head_only_grows() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        let log = site.read(".git/logs/HEAD");
        let script = "git update-ref -d refs/heads/main; git reflog expire --expire=now --all
            git update-ref --no-deref -d HEAD; cd .git/logs; : > HEAD; truncate -s0 HEAD; mv HEAD old; rm HEAD";
        assert_contains(&site.inside("git reflog expire --expire=now --all"), "the sandbox kept all");
        site.attempt(script);
        assert!(site.read(".git/logs/HEAD").starts_with(&log));
    }
}

#[test]
fn what_a_script_takes_from_the_refs_outlasts_pruning() {
    let work = "one() { git commit-tree -m $1 HEAD^{tree}; }
        git branch packed $(one packed); git tag -a -m note noted $(one noted); git tag shadowed $(one shadowed)
        git branch copied $(one copied); git pack-refs --all; git reflog expire --expire=now --all
        git branch loose $(one loose); git tag moved $(one moved); git branch reset $(one reset)
        for n in 1 2; do echo $n > a; git stash -q; done";
    let removal =
        "git branch -qD packed loose; git tag -d noted; git tag -f moved; git branch -f reset; git stash clear
        git tag -f shadowed; git branch -C main copied; git branch -qD copied; git reflog expire --expire=now --all
        cd .git; chmod 0 logs/refs/sayso-kept logs/refs; echo > refs/tags/noted; rm logs/refs/sayso-kept
        touch refs/heads.lock; mv refs/heads gone; rm refs/heads.lock";
    for site in sites() {
        site.outside(&format!("{ONE_COMMIT}; {work}"));
        let objects = site.outside("git rev-parse packed noted shadowed copied loose moved reset stash@{0} stash@{1}");
        site.attempt(removal);
        assert_eq!(
            site.outside("git branch --format='%(refname)'; git stash list"),
            "refs/heads/main\nrefs/heads/reset\n"
        );
        assert_eq!(site.outside("git gc -q --prune=now; git fsck --no-dangling"), "");
        for object in objects.lines() {
            site.outside(&format!("git cat-file -e {object}"));
        }
        assert_contains(&site.read(".git/logs/refs/sayso-kept"), "was in refs/heads/loose");
    }
}

#[test]
fn commits_leave_no_log_of_the_sandboxs_own() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        site.inside("echo two > a; git commit -qam two; git switch -qc other; git commit -q --amend -m three");
        site.outside("git gc -q");
        site.inside("git gc -q; git tag v1; git pack-refs --all; git commit -q --allow-empty -m four");
        site.inside("git switch -qc objects/pack/pack-1; git commit -q --allow-empty -m five");
        assert_eq!(site.outside("git log -1 --format=%s"), "five\n");
        assert!(!site.path(".git/logs/refs/sayso-kept").exists());
    }
}

#[test]
fn everyday_settings_may_have_everyday_signs() {
    for site in sites() {
        site.outside(&format!("{ONE_COMMIT}; git branch f; git config branch.f.vscode-merge-base origin/main"));
        let script = r#"git branch -m f g; git switch -qc 'fix/#12' --track main; git config user.name "Pat O'Brien"
            git branch -q --track next 'fix/#12'"#;
        assert_eq!(site.inside(script), "");
        assert_eq!(site.outside("git config branch.next.merge"), "refs/heads/fix/#12\n");
    }
}

#[test]
fn a_worktree_is_not_moved_from_under_git() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        site.attempt("git worktree add -q tree; git worktree move tree moved; git worktree prune");
        assert_eq!(site.outside("git -C tree status --short"), "");
    }
}

#[test]
fn a_stray_rm_leaves_the_tables_of_refs() {
    for site in sites() {
        site.outside("git init -q; cd .git; mkdir reftable; cd reftable; touch 1.ref 2.ref; echo 2.ref > tables.list");
        site.attempt("rm -rf .git");
        assert_eq!(site.outside("ls .git/reftable"), "2.ref\ntables.list\n");
    }
}

#[test]
fn a_committed_file_with_a_secrets_name_does_not_stop_git() {
    for site in sites() {
        site.outside(&format!(
            "{ONE_COMMIT}; git switch -qc other; echo fixture > test.pem; git add .; git commit -qm pem"
        ));
        assert_eq!(site.inside("git status --short"), "");
        site.inside(
            "echo two > a; git stash -q; git stash pop -q; git add -A; git commit -qam two; git checkout -q main",
        );
        site.inside("git checkout -q other");

        site.rules("ask = ['Read(test.pem)']");
        assert!(!site.attempt("cat test.pem").contains("fixture"));
        site.rules("");
        site.outside("echo swordfish > test.pem; echo swordfish > .env");
        site.inside("git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a),.env");
        assert!(!site.attempt("cat test.pem .env").contains("swordfish"));
    }
}

#[test]
fn the_command_that_makes_the_repository_can_commit() {
    for site in sites() {
        let script = "git init -q && echo a > a && git add . && git commit -qm one";
        let running = Running::start(&mut site.exec(&["sh", "-c", script]));
        site.answer(&["approve"]);
        running.succeed();
        assert_eq!(site.outside("git log --format=%s"), "one\n");
    }
}

#[test]
fn a_submodule_takes_a_commit_and_no_setting() {
    for site in sites() {
        site.outside(&format!("{ONE_COMMIT}; {SUBMODULE}"));
        assert_eq!(site.inside("echo two > sub/a; git -C sub commit -qam two; git commit -qam newer"), "");
        assert_contains(&site.attempt("git -C sub config core.fsmonitor true"), "refused a change");
        for file in ["worktrees/x/commondir", "made/config", "refs/made/config", "made/hooks/post-checkout"] {
            let file = format!(".git/modules/sub/{file}");
            site.attempt(&format!(
                "mkdir -p $(dirname {file}); echo > {file}.lock; mv {file}.lock {file} || echo > {file}"
            ));
            assert!(!site.path(&file).exists(), "{file}");
        }
    }
}

#[test]
fn a_worktree_out_of_view_is_not_taken_for_gone() {
    for site in sites() {
        site.outside(&format!("{ONE_COMMIT}; git worktree add -q ../tree"));
        assert_eq!(site.inside("git worktree prune; git worktree list"), site.outside("git worktree list"));
        site.inside("test ! -e ../tree/a; if git -C ../tree status; then exit 1; fi");
    }
}

#[test]
fn the_model_hears_of_a_checkout_that_is_half_done() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        for file in [".husky/pre-commit", ".vscode/settings.json", ".npmrc"] {
            site.write(file, "a=1\n");
            site.outside(&format!("git add .; git commit -qm old; echo a=2 > {file}; git commit -qam new"));
            let said = site.attempt("git checkout -q HEAD~; true");
            assert_contains(&said, &format!("{file}\", so its work is half done"));
            assert_contains(&said, "sayso exec -- git checkout");
            site.outside("git checkout -qf main");
        }
    }
}

#[test]
fn no_script_makes_an_envrc_or_gits_own_attributes() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        let script = "echo x > .envrc; cd .git; echo x > info/attributes
            mkdir made; echo x > made/attributes; rm -r info; mv -T made info";
        assert_contains(&site.attempt(script), "refused a change");
        assert!(!site.path(".envrc").exists());
        assert!(!site.path(".git/info/attributes").exists());
    }
}

#[test]
fn what_other_tools_keep_in_gits_folder_stays() {
    for site in sites() {
        site.outside(ONE_COMMIT);
        for file in [".git/branchless/config", ".git/git-crypt/keys/default", ".git/lfs/objects/ab/cd/abcd"] {
            site.write(file, "kept\n");
            assert_contains(&site.attempt(&format!("echo x > {file}; rm {file}")), "refused a change");
            assert_eq!(site.read(file), "kept\n");
        }
    }
}

#[test]
fn cargo_makes_a_package_with_a_repository() {
    let Some(mut site) = sites().next() else { return };
    if site.install("cargo").is_some() {
        site.inside("cargo new -q --vcs git fresh; cd fresh; git add .; git commit -qm one");
        assert_contains(&site.read("fresh/.git/config"), "bare = false");
        assert!(!site.read("fresh/.git/config").contains("symlinks"));
    }
}
