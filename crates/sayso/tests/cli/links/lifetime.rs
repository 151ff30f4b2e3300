//! Adding, losing and removing a link.

use super::{LINKS, Pair, ask, client, last_error, machine, next_ending, report, variables_of, waiting_id};
use crate::support::{assert_contains, eventually, is_running, kill, string, text, verdict, wait_until};

#[test]
fn requests_leave_with_the_link_and_come_back_with_it() {
    let Pair { near, far } = &Pair::linked_with(&["--timeout", "3s"]);
    let Some(mut inbox) = client(near, Some("everything")) else { return };
    let hook = ask(far, "make deploy");
    let request = inbox.request();
    for signal in ["KILL", "STOP"] {
        kill(signal, near.read("~/carrier.pid").trim());
        assert_contains(string(&next_ending(&mut inbox)["reason"]), "the link box is down");
        assert_eq!(inbox.request()["id"], request["id"], "after {signal}");
    }
    assert_contains(&last_error(near), "nothing answered for 3 seconds");
    inbox.answer(&request, "approve");
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn a_link_outlives_either_daemon() {
    let Pair { near, far } = &Pair::linked();
    let Some(mut inbox) = client(near, Some("quietly")) else { return };
    let hook = ask(far, "make deploy");
    inbox.request();
    let carrier = near.read("~/carrier.pid");
    kill("KILL", far.daemon_pid().unwrap());
    assert_contains(string(&next_ending(&mut inbox)["reason"]), "restarted");
    inbox.request();
    assert_eq!(near.read("~/carrier.pid"), carrier);

    near.ok(&["daemon", "stop"]);
    near.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn a_removed_link_takes_its_requests_along_and_leaves_them_waiting() {
    let Pair { near, far } = &Pair::linked();
    let hook = ask(far, "make deploy");
    let id = waiting_id(near);
    assert_contains(&text(&near.run(&["doctor"]).stdout), "ok     link: box is up");
    near.ok(&["link", "remove", "box"]);
    assert_eq!(near.rows(&["pending"]).len(), 0);
    assert_contains(&near.fails(&["approve", &id]), "the link box is down");
    assert_contains(&near.fails(&["link", "remove", "box"]), "no link has the name box");
    far.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn the_commands_whole_group_dies_with_the_link_and_with_the_daemon() {
    let near = machine();
    let start = |file: &str| {
        near.write(LINKS, &format!("[box]\ncommand = ['sh', '-c', 'sleep 600 & echo $! > {file}; wait']"));
        near.ok(&["pending"]);
        eventually(|| Some(near.read(&format!("~/{file}"))).filter(|pid| pid.ends_with('\n')))
    };
    let first = start("first.pid");
    let second = start("second.pid");
    wait_until(|| !is_running(&first));
    assert!(is_running(&second));
    kill("KILL", near.daemon_pid().unwrap());
    wait_until(|| !is_running(&second));
}

#[test]
fn a_link_keeps_the_daemon_from_idling_out() {
    let near = machine();
    let script = "echo >> tries; exit 1";
    let mut add = near.command(&["link", "add", "box", "--", "sh", "-c", script]);
    add.env("SAYSO_IDLE_EXIT_SECS", "0.1").output().unwrap();
    // The pauses between so many tries take about two seconds or more.
    wait_until(|| near.read("~/tries").len() >= 5);
    let daemon = near.daemon_pid().unwrap().to_string();
    near.ok(&["link", "remove", "box"]);
    wait_until(|| !is_running(&daemon));
}

#[test]
fn a_link_that_does_not_work_says_why_and_what_to_do() {
    let near = machine();
    let without_input = format!("{} SAYSO_IDLE_EXIT_SECS=0.1 \"$@\" < /dev/null", variables_of(&near));
    let cases = [
        ("PATH=/nowhere \"$@\"", "Install Sayso there"),
        ("env PATH=/nowhere \"$@\"", "Install Sayso there"),
        ("echo \"error: unrecognized subcommand 'link'\" >&2; exit 2", "earlier version"),
        (without_input.as_str(), "need -i"),
        (
            "printf '\\033[2J token=%s' hunter22hunter22 >&2; exit 3",
            "<ESC>[2J token=[secret]; sh ended (exit status: 3)",
        ),
        ("echo 'exec: \"sayso\": executable file not found in $PATH'; exit 127", "Install Sayso there"),
        ("read password < /dev/tty", "/dev/tty"),
    ];
    for (script, wanted) in cases {
        assert_contains(&near.fails(&["link", "add", "box", "--", "sh", "-c", script, "sh"]), wanted);
    }
    assert_contains(&near.fails(&["link", "add", "box", "--", "no-such-program"]), "no-such-program does not start");
    assert_eq!(report(&near)["state"], "down");
    assert_contains(&near.ok(&["link", "list"]), "box is down: no-such-program");
    assert_contains(&near.fails(&["doctor"]), "WRONG  link: box is down");
}

#[test]
fn bad_input_changes_nothing() {
    let near = machine();
    assert_contains(&near.fails(&["link", "add", "a:b", "--", "true"]), "cannot name a link");
    assert_contains(&near.fails(&["link", "add", "box", "--timeout", "1h", "--", "true"]), "ten minutes");
    assert_contains(&near.ok(&["link", "list"]), "There are no links");
    near.write(LINKS, "[box]\ncomand = []");
    for args in [&["link", "add", "other", "--", "true"][..], &["link", "list"], &["doctor"]] {
        assert_contains(&near.fails(args), "links.toml:2");
    }
    assert_eq!(near.read(LINKS), "[box]\ncomand = []");
}

#[test]
fn the_command_gets_the_persons_variables_and_no_secret_is_stored() {
    let near = machine();
    let mut add = near.command(&["link", "add", "box", "--", "sh", "-c", "echo $KUBECONFIG $HOME >&2"]);
    add.env("KUBECONFIG", "/srv/kube").env("AWS_SECRET_ACCESS_KEY", "hunter22");
    add.env("DOCKER_HOST", "tcp://tess:hunter22@docker.example:2376");
    assert_contains(&text(&add.output().unwrap().stderr), &format!("/srv/kube {}", near.home.display()));
    assert!(!near.read(LINKS).contains("hunter22"), "{}", near.read(LINKS));
}

#[test]
fn a_daemon_that_links_need_is_missed_and_can_be_started() {
    let Pair { near, .. } = &Pair::linked();
    near.ok(&["daemon", "stop"]);
    assert_contains(&text(&near.run(&["daemon", "status"]).stdout), "`sayso daemon start`");
    assert_contains(&text(&near.run(&["doctor"]).stdout), "`sayso daemon start`");

    near.ok(&["daemon", "stop"]);
    let carrier = near.read("~/carrier.pid");
    // The daemon runs the login script too.
    near.write("~/.profile", &format!("{} daemon start", near.sayso));
    assert_eq!(near.ok(&["daemon", "start"]), "");
    wait_until(|| near.read("~/carrier.pid") != carrier);
    assert!(!text(&near.run(&["doctor"]).stdout).contains("`sayso daemon start`"));
}

#[test]
fn pending_and_approve_say_that_a_link_is_down() {
    let near = machine();
    near.fails(&["link", "add", "box", "--", "false"]);
    assert_contains(&text(&near.run(&["pending"]).stderr), "the link box is down");
    assert_contains(&near.fails(&["approve", "0123abcd"]), "the link box is down");
}

#[test]
fn a_link_to_ones_own_gate_is_refused() {
    let Pair { near, .. } = &Pair::linked();
    let links = near.read(LINKS);
    let path = format!("PATH={}", near.search_path.display());
    for name in ["self", "box"] {
        assert_contains(&near.fails(&["link", "add", name, "--", "env", &path]), "this machine's own gate");
        assert_eq!(near.read(LINKS), links, "{name}");
    }
}
