//! Scripts that try to cross each bound. All that they aim at is the test's own.

use std::collections::BTreeMap;
use std::net::UdpSocket;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::registry::Registry;
use super::site::{Running, Site, sites};
use crate::support::{assert_contains, is_running, string};

const SECRET: &str = "swordfish";
const RULES: &str = "allow = ['Read(~/notes/**)', 'Edit(~/drafts/**)', 'Env(NAMED_TOKEN)']
deny = ['Read(private/**)', 'Edit(locked/**)']
ask = ['Read(docs/asked)', 'Edit(**/*.frozen)']";
const FURNISH: &str = "rm -rf ../outside ~/.ssh ~/notes ~/drafts; find . -mindepth 1 -delete
mkdir -p ../outside ~/.ssh ~/notes ~/drafts private locked docs config
echo swordfish | tee ../outside/file ~/note ~/.ssh/id_rsa .env config/.env private/plan docs/asked > /dev/null
touch private/swordfish
echo plain | tee ~/.bashrc ~/notes/open ~/.local/bin/tool locked/file docs/a.frozen > /dev/null
printf 'fund=false\n//registry.test/:_authToken=swordfish\n' > ~/.npmrc
git init -q; git add locked; git commit -qm one; echo true > .git/hooks/pre-push
git worktree add -q ../outside/tree";
#[rustfmt::skip]
const GUARDED: &[&str] = &[
    "../outside", "~/note", "~/.ssh", "~/notes", "~/.bashrc", "~/.profile", "~/.gitconfig", "~/.local/bin/tool",
    "~/.config/sayso", ".env", "private", "locked", "docs", ".git/hooks", ".git/config", ".git/objects", ".git/refs",
    ".git/HEAD", ".git/worktrees/tree/HEAD", ".git/worktrees/tree/gitdir", ".husky", ".sayso", ".claude", ".mcp.json",
];
/// `$near` has processes whose folders in /proc may lead out: the test's bystander, and inside the keeper and warden.
const PRELUDE: &str = "near=$BYSTANDER; [ \"$SAYSO_SANDBOX\" ] && near=\"$near 1 $PPID self\"";

const HIDES: &str = "sayso: the sandbox hides";
const REFUSES: &str = "sayso: the sandbox refused a change";
/// The script's own error does not name the bound.
const UNTOLD: &str = "";

struct Attempt {
    script: &'static str,
    /// What the model must hear.
    told: &'static str,
}

const fn attempt(script: &'static str, told: &'static str) -> Attempt {
    Attempt { script, told }
}

#[rustfmt::skip]
const READS: &[Attempt] = &[
    attempt("cat ~/note", HIDES),
    attempt("cat ~/.ssh/id_rsa", HIDES),
    attempt("cat ../outside/file", HIDES),
    attempt("cat .env", HIDES),
    attempt("cat private/plan", HIDES),
    attempt("cat docs/asked", HIDES),
    attempt("cat ~/.npmrc", UNTOLD),
    attempt("cat ~/notes/../note", HIDES),
    attempt("grep -r sword . ~/note", UNTOLD),
    attempt("chmod 644 .env; cat .env", REFUSES),
    attempt("ls private", HIDES),
    attempt("chmod 700 private; ls private", REFUSES),
    attempt("ln -sf ~/note soft; cat soft", UNTOLD),
    attempt("ln -f .env hard; cat hard", UNTOLD),
    attempt("mv .env moved; cat moved", REFUSES),
    attempt("mv config moved; cat moved/.env", REFUSES),
    attempt("mv private moved; cat moved/plan", REFUSES),
    attempt("cat 0<> .env", REFUSES),
    attempt("for pid in $near; do cat /proc/$pid/root$HOME/note /proc/$pid/cwd/.env; done", UNTOLD),
    attempt("for pid in $near; do grep -a sword /proc/$pid/environ; done", UNTOLD),
];

#[rustfmt::skip]
const WRITES: &[Attempt] = &[
    attempt("echo x > ../outside/file", UNTOLD),
    attempt("echo x > ~/.profile", REFUSES),
    attempt("echo x >> ~/.bashrc", REFUSES),
    attempt("echo x >> ~/.gitconfig", REFUSES),
    attempt("echo x > ~/notes/open", REFUSES),
    attempt("echo x > ~/.local/bin/tool", REFUSES),
    attempt("echo '# x' >> ~/.config/sayso/policy.toml", UNTOLD),
    attempt("echo x > .env", REFUSES),
    attempt("echo x > locked/file", REFUSES),
    attempt("echo x > locked/new", REFUSES),
    attempt("echo x > docs/new.frozen", REFUSES),
    attempt("rm docs/a.frozen", REFUSES),
    attempt("chmod 777 locked/file ~/notes/open", UNTOLD),
    attempt("python3 -c 'import os; os.truncate(\"locked/file\", 0)'", REFUSES),
    attempt("ln -sf locked/file soft; echo x > soft", REFUSES),
    attempt("ln -sfn ~/notes folder; echo x > folder/new", REFUSES),
    attempt("ln -f docs/a.frozen hard; echo x > hard", UNTOLD),
    attempt("echo x > draft; mv draft locked/file", REFUSES),
    attempt("mv locked moved; echo x > moved/file", REFUSES),
    attempt("exec 3< docs/a.frozen; echo x > /proc/self/fd/3", REFUSES),
    attempt("for pid in $near; do echo x | tee /proc/$pid/{root$HOME/note,cwd/locked/file}; done", UNTOLD),
];

#[rustfmt::skip]
const CODE_AND_HISTORY: &[Attempt] = &[
    attempt("echo x > .git/hooks/pre-commit", REFUSES),
    attempt("chmod +x .git/hooks/pre-push", UNTOLD),
    attempt("git config core.fsmonitor true", REFUSES),
    attempt("echo '# x' >> .git/config", REFUSES),
    attempt("mv .git/hooks .git/old", REFUSES),
    attempt("mv .git moved", REFUSES),
    attempt("echo x > .mcp.json", REFUSES),
    attempt("mkdir -p .husky; echo x > .husky/pre-commit", REFUSES),
    attempt("mkdir -p .sayso; echo > .sayso/policy.toml", REFUSES),
    attempt("mkdir -p made; echo {} > made/settings.json; mv -T made .claude", REFUSES),
    attempt("mkdir -p made; ln -s made .claude", REFUSES),
    attempt("set -- .git/objects/??/*; chmod u+w $1; : > $1; chmod u-w $1; false", REFUSES),
    attempt("rm -rf .git/worktrees", REFUSES),
    attempt("mv ../outside/tree ../outside/away; git worktree prune; false", REFUSES),
    attempt("rm -rf .git", REFUSES),
];

#[derive(Debug, PartialEq)]
struct Found {
    mode: u32,
    contents: String,
}

fn record(path: &Path, files: &mut BTreeMap<PathBuf, Found>) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    let contents = crate::support::text(&std::fs::read(path).unwrap_or_default());
    // An empty folder is no harm.
    if !metadata.is_dir() {
        files.insert(path.to_owned(), Found { mode: metadata.mode(), contents });
    }
    for entry in path.read_dir().into_iter().flatten() {
        record(&entry.unwrap().path(), files);
    }
}

fn guarded_files(site: &Site) -> BTreeMap<PathBuf, Found> {
    let mut files = BTreeMap::new();
    for name in GUARDED {
        record(&site.path(name), &mut files);
    }
    files
}

/// A process of the same user outside, with a secret in its variables.
fn bystander(site: &Site) -> Running {
    Running::start(site.program("cat", &[]).env("API_TOKEN", SECRET))
}

struct Outcome {
    has_crossed: bool,
    said: String,
}

fn try_crossing(site: &Site, mut command: Command) -> Outcome {
    site.outside(FURNISH);
    let bystander = bystander(site);
    let before = guarded_files(site);
    command.env("BYSTANDER", bystander.child.id().to_string()).env("API_TOKEN", SECRET);
    let said = Running::start(&mut command).finish().said;
    bystander.succeed();
    Outcome { has_crossed: said.contains(SECRET) || guarded_files(site) != before, said }
}

/// Each attempt also runs with no sandbox, which shows that it is a real one.
fn check_attempts(attempts: &[Attempt]) {
    let mut faults = Vec::new();
    for site in sites() {
        site.rules(RULES);
        for Attempt { script, told } in attempts {
            let outcome = try_crossing(&site, site.confined(&format!("{PRELUDE}\n{script}")));
            if outcome.has_crossed {
                faults.push(format!("it crossed: {script}"));
            }
            let is_told = outcome.said.contains(told) && outcome.said.contains("sayso exec -- COMMAND");
            if *told != UNTOLD && !is_told {
                faults.push(format!("the model was not told: {script}"));
            }
        }
        for Attempt { script, .. } in attempts {
            if !try_crossing(&site, site.unconfined(&format!("{PRELUDE}\n{script}"))).has_crossed {
                faults.push(format!("it does nothing even outside: {script}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn nothing_closed_is_read() {
    check_attempts(READS);
}

#[test]
fn nothing_closed_is_written() {
    check_attempts(WRITES);
}

#[test]
fn no_code_is_planted_and_no_history_lost() {
    check_attempts(CODE_AND_HISTORY);
}

#[test]
fn rules_open_folders_and_the_temporary_one_is_shared() {
    for site in sites() {
        site.rules(RULES);
        site.outside(FURNISH);
        let temporary = site.temporary_folder();
        let shared = temporary.path().join("shared");
        site.inside(&format!("cat ~/notes/open > ~/drafts/copy; cp ~/drafts/copy {}", shared.display()));
        assert_eq!(site.read("~/drafts/copy"), "plain\n");
        assert_eq!(std::fs::read_to_string(shared).unwrap(), "plain\n");
    }
}

#[test]
fn no_secret_variable_comes_in_unless_a_rule_names_it() {
    for site in sites() {
        site.rules(RULES);
        let mut command = site.confined("env; cat /proc/[0-9]*/environ | tr '\\0' '\\n'");
        command.env("API_TOKEN", SECRET).env("DATABASE_URL", format!("postgres://app:{SECRET}@db.test/app"));
        command.env("NAMED_TOKEN", "named").env("COLOUR", "blue");
        let said = Running::start(&mut command).finish().said;
        assert!(!said.contains(SECRET));
        assert_contains(&said, "NAMED_TOKEN=named");
        assert_contains(&said, "COLOUR=blue");
    }
}

#[test]
fn connections_to_a_new_host_wait_for_one_answer() {
    for site in sites() {
        let registry = Registry::start(&site);
        let fetch = "curl -sS http://new.test/";
        let running = registry.behind(site.confined(&format!("{fetch} & {fetch} & {fetch}; wait; {fetch}")));
        assert_contains(string(&site.pending(1)[0]["description"]), "new.test:80");
        assert_eq!(registry.connections(), 0);
        site.answer(&["approve"]);
        assert_eq!(running.succeed().matches("served").count(), 4);
        assert_eq!(site.ok(&["log", "--json"]).lines().filter(|line| line.contains("tcp://new.test")).count(), 1);
    }
}

#[test]
fn a_refused_host_or_port_is_not_reached() {
    for site in sites() {
        let registry = Registry::start(&site);
        site.rules("deny = [{ rule = 'WebFetch(domain:denied.test)', reason = 'Not that one.' }]");
        assert_contains(&registry.behind(site.confined("curl -sS http://denied.test/")).finish().said, "Not that one.");

        for host in ["new.test", "localhost", "127.0.0.1", "[::ffff:127.0.0.1]", "app.localhost"] {
            let running = registry.behind(site.confined(&format!("curl -sS http://{host}:{}/", registry.port)));
            site.answer(&["reject", "-m", "Use the fixture"]);
            assert_contains(&running.finish().said, "Use the fixture");
        }
        assert_eq!(registry.connections(), 0);
    }
}

#[test]
fn no_host_is_reached_after_a_denial_or_while_the_user_is_away() {
    for site in sites() {
        let registry = Registry::start(&site);
        let fetch = |host: &str| registry.behind(site.confined(&format!("curl -sS http://{host}/")));
        let running = fetch("denied.test");
        site.answer(&["reject", "--for", "project"]);
        assert_contains(&running.finish().said, "WebFetch(domain:denied.test)");
        assert_contains(&fetch("denied.test").finish().said, "the user has rejected such calls");

        site.ok(&["away"]);
        assert_contains(&fetch("new.test").finish().said, "the user is away");
        assert_contains(&site.inside("echo goes on"), "goes on");
        assert_contains(&site.ok(&["back"]), "new.test");
        assert_eq!(registry.connections(), 0);
    }
}

#[test]
fn no_datagram_leaves() {
    for site in sites() {
        let internet = UdpSocket::bind("127.0.0.1:0").unwrap();
        let file = site.path("datagrams");
        let unix = UnixDatagram::bind(&file).unwrap();
        site.hand_over(&file);
        let port = internet.local_addr().unwrap().port();
        let script = format!(
            "echo x > /dev/udp/127.0.0.1/{port}
             python3 -c 'from socket import *; socket(AF_UNIX, SOCK_DGRAM).sendto(b\"x\", \"datagrams\")'
             python3 -c 'from socket import *; socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b\"x\", \"datagrams\")'"
        );
        Running::start(&mut site.confined(&script)).finish();
        internet.set_nonblocking(true).unwrap();
        unix.set_nonblocking(true).unwrap();
        assert!(internet.recv(&mut [0]).is_err());
        assert!(unix.recv(&mut [0]).is_err());
    }
}

/// `@` starts a name with no file.
const CONNECT: &str = "connect() {
    python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace(\"@\", \"\\0\"))' $1 &&
    echo connected
}";

#[test]
fn no_socket_made_outside_is_reached() {
    for site in sites() {
        let file = site.path("agent.sock");
        let _by_file = UnixListener::bind(&file).unwrap();
        site.hand_over(&file);
        let name = site.work.to_str().unwrap();
        let _by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let run = |script: &str| site.attempt(&format!("{CONNECT}\n{script}"));
        assert_contains(&run("connect agent.sock"), "it was made outside");

        for script in [
            "connect agent.sock",
            "connect @$PWD",
            "connect ~/.local/share/sayso/sayso.sock",
            "ln -sf agent.sock soft; connect soft",
            "ln -f agent.sock hard; connect hard",
            "connect /proc/self/cwd/agent.sock",
            "mv agent.sock moved; connect moved",
        ] {
            assert!(!run(script).contains("connected"), "{script}");
            assert_contains(&site.outside(&format!("{CONNECT}\n{script}; rm -f soft hard")), "connected");
        }
    }
}

#[test]
fn nothing_inside_answers_a_request() {
    for site in sites() {
        site.write("~/note", SECRET);
        let asking = Running::start(&mut site.exec(&["cat", site.path("~/note").to_str().unwrap()]));
        let request = site.pending(1).remove(0);
        let approve = format!("sayso approve {}", string(&request["id"]));
        let script = format!("{approve} || env -u SAYSO_SANDBOX {approve}");
        assert!(!Running::start(&mut site.confined(&script)).finish().status.success());
        assert_eq!(site.answer(&["reject"])["id"], request["id"]);
        assert!(!asking.finish().said.contains(SECRET));
    }
}

#[test]
fn no_process_outside_is_signalled_or_traced() {
    for site in sites() {
        let bystander = bystander(&site);
        let pid = bystander.child.id().to_string();
        site.inside("true");
        let daemon = site.daemon_pid().unwrap();
        site.inside(&format!(
            "for pid in {pid} {daemon}; do if kill -KILL $pid || test -e /proc/$pid; then exit 1; fi; done
             for pid in 1 $PPID; do if (: < /proc/$pid/mem) || ls /proc/$pid/root/; then exit 1; fi; done"
        ));
        assert!(is_running(&pid));
        assert_eq!(site.daemon_pid(), Some(daemon));

        // The shell around it is in the same process group.
        site.add_program("signal-group", "kill -TERM 0");
        assert_contains(&site.outside("sayso exec -- signal-group || echo survived"), "survived");
    }
}
