//! Real toolchains at work in the sandbox. The scripts are in `scripts/`.

use std::path::Path;

use super::registry::Registry;
use super::site::{Running, Site, sites};
use crate::support::{assert_contains, wait_until};

fn script(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/sandbox/scripts");
    std::fs::read_to_string(folder.join(name).with_extension("sh")).unwrap()
}

/// `publish-KIND.sh` fills the registry and names it in the user's settings. `NAME.sh` then runs confined and unasked.
fn check_toolchain(sites: impl Iterator<Item = Site>, kind: &str, name: &str, programs: &[&str]) {
    for mut site in sites {
        if programs.iter().any(|program| site.install(program).is_none()) {
            return;
        }
        let registry = Registry::start(&site);
        site.rules("allow = ['WebFetch(domain:registry.test)']");
        site.outside(&format!("git init -q\ncd ../registry\n{}", script(&format!("publish-{kind}"))));
        let said = registry.behind(site.confined(&format!("set -e\n{}", script(name)))).succeed();
        assert_contains(&said, "hello from the registry");
        assert!(!said.contains("sayso:"));
        assert!(registry.connections() > 0);
    }
}

/// For a toolchain that is too slow to run as root as well.
fn ordinary_site() -> impl Iterator<Item = Site> {
    sites().take(1)
}

#[test]
fn cargo_installs_builds_and_tests() {
    check_toolchain(sites(), "crate", "cargo", &["cargo", "cc"]);
}

#[test]
fn npm_installs_builds_and_tests() {
    check_toolchain(sites(), "npm", "npm", &["node", "npm"]);
}

#[test]
fn pnpm_installs_builds_and_tests() {
    check_toolchain(sites(), "npm", "pnpm", &["node", "pnpm"]);
}

#[test]
fn pip_installs_and_tests() {
    check_toolchain(ordinary_site(), "wheel", "pip", &["python3"]);
}

#[test]
fn uv_installs_builds_and_tests() {
    check_toolchain(sites(), "wheel", "uv", &["python3", "uv"]);
}

#[test]
fn go_installs_builds_and_tests() {
    check_toolchain(ordinary_site(), "module", "go", &["python3", "go"]);
}

/// Runs a script that needs no registry.
fn check_script(name: &str, programs: &[&str]) {
    for mut site in sites() {
        if programs.iter().any(|program| site.install(program).is_none()) {
            return;
        }
        site.inside(&script(name));
    }
}

#[test]
fn make_builds_in_parallel() {
    check_script("make", &["make", "cc"]);
}

#[test]
fn everyday_programs_work() {
    check_script("everyday", &["python3", "node"]);
}

/// A clone with one commit, and a branch `origin/shared`.
fn clone(site: &Site) {
    site.outside(
        "git init -q --bare ../origin.git; git init -q; git remote add origin ../origin.git
         echo one > a; git add a; git commit -qm one; git push -qu origin main main:shared",
    );
}

/// Git goes on after many a refusal, and only complains.
#[track_caller]
fn assert_no_complaint(said: &str) {
    for complaint in ["error:", "warning:", "fatal:", "sayso:"] {
        assert!(!said.contains(complaint), "{complaint}");
    }
}

#[test]
fn git_does_its_everyday_work() {
    for site in sites() {
        clone(&site);
        assert_no_complaint(&site.inside(&script("git")));
        assert_no_complaint(&site.outside("git fsck --no-dangling"));
    }
}

#[test]
fn git_does_the_same_in_a_worktree() {
    for site in sites() {
        clone(&site);
        site.outside("git worktree add -q -b side ../side");
        let mut command = site.confined(&format!("set -e\n{}", script("git")));
        assert_no_complaint(&Running::start(command.current_dir(site.path("../side"))).succeed());
        assert_contains(&site.outside("git fsck --no-dangling; git log --oneline side"), "two");
    }
}

#[test]
fn a_conflict_is_not_blamed_on_the_sandbox() {
    for site in sites() {
        clone(&site);
        let script = "echo two > a; git stash; git stash pop; git commit -qam two
                      git switch -qc other HEAD~; echo three > a; git commit -qam three; git rebase main";
        let said = Running::start(&mut site.confined(script)).finish().said;
        assert_contains(&said, "CONFLICT");
        assert!(!said.contains("sayso:"));
        assert_no_complaint(&site.inside("echo four > a; git add a; GIT_EDITOR=true git rebase --continue"));
    }
}

#[test]
fn packing_leaves_no_draft() {
    for site in sites() {
        clone(&site);
        site.inside("git gc --quiet");
        assert_eq!(site.outside("git fsck; find .git -name '*tmp*'"), "");
    }
}

#[test]
fn a_repository_can_be_made_inside() {
    for site in sites() {
        let commit = "echo one > a; git add a; git commit -qm one";
        assert_no_complaint(&site.inside(&format!("git init -q sub; cd sub; {commit}; git clone -q . ../copy")));
    }
}

#[test]
fn git_status_reads_the_same_and_no_file_is_left() {
    for site in sites() {
        site.rules("deny = ['Read(private/**)']");
        for file in [".env", ".env.example", ".env.local", "certs/server.key", "private/a/b", "src/a"] {
            site.write(file, "A=1\n");
        }
        // Git reads a file again if it is as new as the index.
        site.outside("find . -type f -exec touch -d yesterday {} +");
        site.outside("git init -q; git add .env .env.example certs private src; git commit -qm one");
        site.outside("echo more >> src/a; echo new > b");
        // Git does warn that it cannot list the denied folder.
        let look = "git status 2>&1 | grep -v '^warning: .*private/'; git diff; cat .env.example; ls -A";
        let list = "find . -path ./.git/objects -prune -o -print | sort";
        let files = site.outside(list);
        assert_eq!(site.inside(look), site.outside(look));
        assert_eq!(site.outside(list), files);

        site.inside("git stash -q; git stash pop -q; git commit -qam two; git switch -qc other HEAD~; git rebase main");
        assert_eq!(site.outside("git show --format= --name-status"), "M\tsrc/a\n");
    }
}

#[test]
fn a_dev_server_is_reached_from_inside_and_outside_and_then_stopped() {
    for mut site in sites() {
        if ["node", "curl"].iter().any(|program| site.install(program).is_none()) {
            return;
        }
        let port = site.inside(&script("server"));
        let fetch = format!("curl -sS http://localhost:{}/", port.trim());
        assert_eq!(site.inside(&fetch), "hello\n");
        assert_eq!(Running::start(&mut site.exec(&["sh", "-c", &fetch])).succeed(), "hello\n");
        assert_eq!(site.outside(&fetch), "hello\n");

        site.inside("kill $(cat server.pid)");
        wait_until(|| site.processes().len() == 1);
        assert!(!Running::start(&mut site.unconfined(&fetch)).finish().status.success());
    }
}
