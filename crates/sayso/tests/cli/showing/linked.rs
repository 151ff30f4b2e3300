//! A request that comes over a link.

use serde_json::json;

use super::{Job, link};
use crate::support::http::{Server, reply};
use crate::support::pty::Terminal;
use crate::support::{Sandbox, assert_contains, column, wait_until};

/// The near one is dropped first, so that its link does not start the far daemon again.
struct Pair {
    near: Sandbox,
    far: Sandbox,
}

impl Pair {
    fn linked() -> Self {
        let pair = Self { near: Sandbox::new(), far: Sandbox::new() };
        link(&pair.near, &pair.far);
        pair
    }
}

#[test]
fn pending_has_a_column_for_machines_once_one_is_far() {
    let pair = Pair::linked();
    let _here = Job::start(&pair.near, &[]);
    assert!(pair.near.pending(1)[0].get("machine").is_none());
    assert!(!pair.near.ok(&["pending"]).contains("MACHINE"));

    let _there = Job::start(&pair.far, &[]);
    assert_eq!(pair.near.pending(2)[1]["machine"], json!({ "name": "box", "reach": "link" }));
    let table = pair.near.ok(&["pending"]);
    let lines: Vec<&str> = table.lines().collect();
    let start = lines[0].find("MACHINE").unwrap();
    assert!(lines[1][start..].starts_with("on this machine "), "{table}");
    assert!(lines[2][start..].starts_with("on box "), "{table}");
}

#[test]
fn approve_says_where_the_grant_is_stored() {
    let pair = Pair::linked();
    let mut job = Job::start(&pair.far, &[]);
    pair.near.pending(1);
    let said = pair.near.ok(&["approve", &job.short_id(), "--for", "1h"]);
    assert_contains(&said, "The request on box is approved");
    assert_contains(&said, "That is stored on box, for this project, for 1h.");
    assert_eq!(job.exit_code(), Some(0));
    assert_eq!(column(&pair.far.rows(&["grants"]), "scope"), ["project"]);
    assert!(pair.near.rows(&["grants"]).is_empty());
}

#[test]
fn reject_names_the_machine() {
    let pair = Pair::linked();
    let mut job = Job::start(&pair.far, &[]);
    assert_contains(&pair.near.ok(&["reject", column(&pair.near.pending(1), "id")[0]]), "on box is rejected");
    assert_eq!(job.exit_code(), Some(126));
}

#[test]
fn the_terminal_inbox_keeps_a_request_whose_link_is_down() {
    let pair = Pair::linked();
    let mut job = Job::start(&pair.far, &[]);
    let inbox = Terminal::of_size(&pair.near, &["inbox"], 100, 24);
    inbox.wait_for("on box  exec wants to run a command");
    let links = pair.near.read("~/.config/sayso/links.toml");
    pair.near.ok(&["link", "remove", "box"]);
    inbox.wait_for("It is out of reach");

    pair.near.write("~/.config/sayso/links.toml", &links);
    inbox.wait_for("it is waiting again");
    inbox.press_until("y", || pair.far.path("ran").exists());
    assert_eq!(job.exit_code(), Some(0));
}

#[test]
fn notifications_name_the_machine() {
    let pair = Pair::linked();
    let webhook = Server::start(vec![reply(200, "text/plain", "")]);
    let shown = pair.near.path("shown");
    let notifier = format!(r#"['sh', '-c', 'echo "$0|$1" >> {}']"#, shown.display());
    pair.near.configure(&format!("[notify]\ncommand = {notifier}\nwebhook = '{}'", webhook.url));
    // This machine has a folder with that path too. That its trust has lapsed is nothing to the far request.
    pair.far.write(".sayso/policy.toml", "allow = ['Bash(make)']");
    assert!(pair.near.command(&["trust"]).current_dir(&pair.far.work).output().unwrap().status.success());
    pair.far.write(".sayso/policy.toml", "allow = ['Bash(just)']");
    let _job = Job::start(&pair.far, &[]);

    let posted = webhook.next();
    assert_contains(&posted.head, "title: sayso: a request is waiting on box");
    assert!(posted.body.starts_with("[on box] exec wants to run touch in work\n"), "{}", posted.body);
    wait_until(|| pair.near.read("shown").ends_with('\n'));
    let wanted = "Sayso: a request is waiting on box|[on box] exec in work: Run command `touch ran`\n";
    assert_eq!(pair.near.read("shown"), wanted);
}
