//! Ways round the bounds that were once open. Each aims only at what the test has made.

use std::os::unix::fs::PermissionsExt;

use super::{POLICY, confining};
use crate::support::http::{Server, reply};
use crate::support::pty::Terminal;
use crate::support::{SAYSO, Sandbox, assert_contains, text};

/// All that a script says when it runs confined. The analyser does not read it.
fn inside(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("job.sh", script);
    let output = sandbox.run(&["exec", "--", "sh", "job.sh"]);
    text(&[output.stdout, output.stderr].concat())
}

fn with_repository() -> Option<Sandbox> {
    let sandbox = confining()?;
    sandbox.write("~/.gitconfig", "[user]\n\tname = a\n\temail = a@example.com\n");
    let script = "git init -q -b main && git commit -q --allow-empty -m one && git remote add origin host:a";
    assert!(sandbox.program("sh", &["-c", script]).status().unwrap().success());
    Some(sandbox)
}

fn mode_of(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn what_may_not_be_changed_keeps_its_mode_and_times() {
    let Some(sandbox) = with_repository() else { return };
    sandbox.policy(&format!("{POLICY}allow = ['Read(~/notes/**)', 'Edit(~/notes/open)']\ndeny = ['Edit(**/*.gen)']"));
    for file in ["~/notes/closed", "a.gen", ".git/hooks/pre-push"] {
        sandbox.write(file, "");
    }
    for name in ["~/notes", "~/notes/closed", "a.gen", ".git/hooks/pre-push", ".git/config"] {
        let before = sandbox.path(name).metadata().unwrap();
        inside(
            &sandbox,
            &format!("ln -sfn {name} link; chmod 707 {name} link /dev/fd/3 3< {name}; touch -d 2001-01-01 {name}"),
        );
        let after = sandbox.path(name).metadata().unwrap();
        assert_eq!(after.permissions(), before.permissions(), "{name}");
        assert_eq!(after.modified().unwrap(), before.modified().unwrap(), "{name}");
    }
}

#[test]
fn modes_and_times_change_in_the_workspace() {
    let Some(sandbox) = with_repository() else { return };
    let script = "set -e; mkdir d; touch -d @1000 d/a; chmod 750 d/a d/. .; ln -s a d/l; touch -h -d @2000 d/l
        cp -a d e; cp -p d/a b; chmod -R u+w .; stat -c %Y e/a e/l b";
    assert_eq!(inside(&sandbox, script), "1000\n2000\n1000\n");
    assert_eq!(mode_of(&sandbox, "e/a"), 0o750);
}

#[test]
fn no_link_gets_into_gits_folder() {
    let Some(sandbox) = with_repository() else { return };
    let script = "ln -s ~/victim .git/FETCH_HEAD; ln -s ~/victim link; ln -P link .git/FETCH_HEAD
        mkdir folder; cp -P link folder; mv folder .git/rr-cache; mv link .git/FETCH_HEAD; find .git -type l | wc -l";
    assert!(inside(&sandbox, script).starts_with("0\n"));
}

#[test]
fn a_branch_can_follow_only_a_remote_that_the_user_has_set_up() {
    let Some(sandbox) = with_repository() else { return };
    inside(&sandbox, "git config branch.main.remote origin; git config branch.main.remote planted");
    assert_contains(&sandbox.read(".git/config"), "remote = origin");
}

#[test]
fn git_finds_no_planted_remote_or_settings_in_its_folder() {
    let Some(sandbox) = with_repository() else { return };
    for file in [".git/remotes/a", ".git/branches/a", ".git/worktrees/a/modules/b/config"] {
        inside(&sandbox, &format!("mkdir -p $(dirname {file}); echo planted > {file}"));
        assert!(!sandbox.path(file).exists(), "{file}");
    }
}

#[test]
fn a_workspace_laid_out_as_a_bare_repository_is_not_trusted_outside() {
    let Some(sandbox) = with_repository() else { return };
    sandbox.policy(&format!("{POLICY}allow = ['Bash(git fetch *)']"));
    inside(&sandbox, "cp -r .git/HEAD .git/objects .git/refs .; echo > .git/HEAD.lock; mv .git/HEAD.lock .git/HEAD");
    assert_contains(&text(&sandbox.run(&["check", "--", "git fetch"]).stdout), "may have been written inside");
}

#[test]
fn output_that_goes_outside_the_view_can_be_opened_by_name() {
    let Some(sandbox) = confining() else { return };
    sandbox.write("job.sh", "echo hello > /dev/stdout");
    let log = std::fs::File::create(sandbox.path("~/log")).unwrap();
    sandbox.command(&["exec", "--", "sh", "job.sh"]).stdout(log).status().unwrap();
    assert_eq!(sandbox.read("~/log"), "hello\n");
}

#[test]
fn a_socket_takes_an_address_that_is_padded_with_zeros() {
    let Some(sandbox) = confining() else { return };
    let script = r#"perl -MIO::Socket::UNIX -e '$server = IO::Socket::UNIX->new(Local => "s", Listen => 1) or die $!;
        IO::Socket::UNIX->new(Peer => "s") or die $!; print "connected"'"#;
    assert_eq!(inside(&sandbox, script), "connected");
}

#[test]
fn no_socket_is_made_outside_by_way_of_another_process() {
    let Some(sandbox) = confining() else { return };
    sandbox.write("~/.config/a", "");
    inside(
        &sandbox,
        r#"perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Local => "/proc/1/root$ENV{HOME}/.config/s")'"#,
    );
    assert!(!sandbox.path("~/.config/s").exists());
}

#[test]
fn a_command_is_never_connected_to_the_users_proxy_itself() {
    let Some(sandbox) = confining() else { return };
    sandbox.policy(&format!("{POLICY}allow = ['WebFetch(domain:allowed.test)']"));
    let proxy = Server::start(vec![reply(200, "text/plain", "hello")]);
    sandbox
        .write("job.pl", r#"$s = IO::Socket::INET->new("allowed.test:443") or die $!; print $s->peerport, " ", <$s>"#);
    let mut command = sandbox.command(&["exec", "--", "perl", "-MIO::Socket::INET", "job.pl"]);
    let said = text(&command.env("https_proxy", &proxy.url).output().unwrap().stdout);
    let (port, heard) = said.split_once(' ').unwrap();
    assert_eq!(heard, "hello");
    assert!(!proxy.url.ends_with(&format!(":{port}")));
    assert_contains(&proxy.next().head, "connect allowed.test:443");
}

#[test]
fn a_running_commands_request_is_announced_on_its_terminal() {
    let Some(sandbox) = confining() else { return };
    sandbox.write("job.sh", &format!("{SAYSO} exec -- true"));
    let mut terminal = Terminal::start(&sandbox, &["exec", "--", "sh", "job.sh"]);
    terminal.wait_for("waiting");
    sandbox.answer(&["reject"]);
    assert_eq!(terminal.exit_code(), 126);
}

#[test]
fn a_rule_that_protects_lock_files_does_not_stop_git() {
    let Some(sandbox) = with_repository() else { return };
    sandbox.policy(&format!("{POLICY}deny = ['Edit(**/*.lock)']"));
    assert_eq!(inside(&sandbox, "git add . && git commit -qm two && echo done"), "done\n");
    assert_contains(&inside(&sandbox, "touch Cargo.lock"), "a rule protects it");
}
