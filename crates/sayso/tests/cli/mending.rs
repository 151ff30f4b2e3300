//! The daemon under accidents: stopped, short of descriptors, robbed of its files, or shared with a container.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Output};

use serde_json::{Value, json};

use crate::support::{
    SAYSO, Sandbox, assert_contains, is_running, kill, start_with_input, string, text, verdict, wait_until,
};

/// Fails, where a plain wait would hang with the process.
fn ended(mut child: Child) -> Child {
    wait_until(|| child.try_wait().unwrap().is_some());
    child
}

fn output_of(child: Child) -> Output {
    ended(child).wait_with_output().unwrap()
}

fn started_daemon(sandbox: &Sandbox) -> String {
    sandbox.ok(&["pending"]);
    sandbox.daemon_pid().unwrap().to_string()
}

/// A daemon that is stopped until this is dropped.
struct Stopped {
    pid: String,
}

impl Stopped {
    fn daemon_of(sandbox: &Sandbox) -> Self {
        let pid = started_daemon(sandbox);
        assert!(kill("STOP", &pid));
        Self { pid }
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        kill("CONT", &self.pid);
    }
}

#[test]
fn hooks_replace_a_stopped_daemon_and_keep_their_requests() {
    let sandbox = Sandbox::new();
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"));
    let request = sandbox.pending(1).remove(0);
    let stopped = Stopped::daemon_of(&sandbox);
    let quick = sandbox.hook(&["claude", "--deadline", "600"], &sandbox.bash("ls"));
    assert_eq!(verdict(ended(quick)), "allow");
    assert!(!is_running(&stopped.pid));
    assert_eq!(sandbox.answer(&["approve"])["id"], request["id"]);
    assert_eq!(verdict(held), "allow");
}

#[test]
fn no_command_hangs_on_a_stopped_daemon() {
    let cases: [(&[&str], &str); 4] = [
        (&["doctor"], "ok     daemon"),
        (&["pending"], "Nothing is waiting"),
        (&["daemon", "stop"], "no sign of life"),
        (&["exec", "--", "echo", "ran"], "ran"),
    ];
    std::thread::scope(|scope| {
        for (args, wanted) in cases {
            scope.spawn(move || {
                let sandbox = Sandbox::new();
                let _stopped = Stopped::daemon_of(&sandbox);
                let output = output_of(start_with_input(&mut sandbox.command(args), ""));
                assert_contains(&text(&[output.stdout, output.stderr].concat()), wanted);
            });
        }
    });
}

#[test]
fn a_stopped_daemon_that_cannot_be_identified_is_not_signalled() {
    let sandbox = Sandbox::new();
    let stopped = Stopped::daemon_of(&sandbox);
    std::fs::remove_file(sandbox.store().with_file_name("daemon.pulse")).unwrap();
    let hook = sandbox.hook(&["claude", "--deadline", "600"], &sandbox.bash("ls"));
    let command = start_with_input(&mut sandbox.command(&["pending"]), "");
    assert_contains(&text(&output_of(hook).stderr), "no sign of life");
    assert_contains(&text(&output_of(command).stderr), "no sign of life");
    assert!(is_running(&stopped.pid));
}

#[test]
fn a_deleted_file_is_made_anew_once_its_daemon_has_left() {
    for name in ["daemon.lock", "sayso.sock", "daemon.pulse"] {
        let sandbox = Sandbox::new();
        let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"));
        let request = sandbox.pending(1).remove(0);
        let old_pid = started_daemon(&sandbox);
        let file = sandbox.store().with_file_name(name);
        std::fs::remove_file(&file).unwrap();
        assert_eq!(sandbox.call("ls", &[]), "allow", "{name}");
        wait_until(|| file.exists());
        wait_until(|| !is_running(&old_pid));
        assert_eq!(sandbox.answer(&["approve"])["id"], request["id"], "{name}");
        assert_eq!(verdict(held), "allow", "{name}");
        sandbox.ok(&["verify"]);
    }
}

#[test]
fn no_daemon_serves_beside_a_stopped_one_whose_lock_was_deleted() {
    let sandbox = Sandbox::new();
    let stopped = Stopped::daemon_of(&sandbox);
    std::fs::remove_file(sandbox.store().with_file_name("daemon.lock")).unwrap();
    assert_eq!(sandbox.call("ls", &[]), "allow");
    assert!(!is_running(&stopped.pid));
}

#[test]
fn at_its_descriptor_limit_it_refuses_calls_and_lets_people_in() {
    const HOOKS: usize = 70;
    let sandbox = Sandbox::new();
    let started = sandbox.program("sh", &["-c", "ulimit -n 64; exec $0 pending", SAYSO]).output().unwrap();
    assert!(started.status.success());
    let mut hooks: Vec<Child> =
        (0..HOOKS).map(|_| sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"))).collect();
    let mut count_running = || hooks.iter_mut().map(|hook| hook.try_wait().unwrap()).filter(Option::is_none).count();
    wait_until(|| count_running() < HOOKS / 2);
    wait_until(|| count_running() == sandbox.rows(&["pending"]).len());

    let request = sandbox.rows(&["pending"]).remove(0);
    sandbox.ok(&["approve", string(&request["id"]), "--for", "project"]);
    for hook in hooks {
        let output = output_of(hook);
        if !output.status.success() {
            assert_contains(&text(&output.stderr), "limit of open files");
        }
    }
    assert_eq!(sandbox.call("ls", &[]), "allow");
}

#[test]
fn the_first_list_after_a_restart_waits_for_the_askers() {
    let sandbox = Sandbox::new();
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make"));
    sandbox.pending(1);
    kill("STOP", held.id());
    sandbox.ok(&["daemon", "stop"]);
    let listing = start_with_input(&mut sandbox.command(&["pending"]), "");
    wait_until(|| sandbox.daemon_pid().is_some());
    kill("CONT", held.id());
    assert_contains(&text(&output_of(listing).stdout), "make");
    sandbox.answer(&["reject"]);
    assert_eq!(verdict(held), "deny");
}

/// Sends these to the daemon, and returns the reply to the last.
fn last_reply(sandbox: &Sandbox, messages: &[Value]) -> Value {
    let mut socket = UnixStream::connect(sandbox.socket()).unwrap();
    for message in messages {
        writeln!(socket, "{message}").unwrap();
    }
    let last_id = &messages.last().unwrap()["id"];
    let mut replies = BufReader::new(socket).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    replies.find(|reply| &reply["id"] == last_id).unwrap()
}

fn identification() -> Value {
    json!({ "method": "sayso/identify", "params": { "name": "phone" } })
}

fn greeting(extensions: &Value) -> Value {
    let params = json!({ "protocol_version": "1.10", "capabilities": { "sayso": extensions } });
    json!({ "id": 1, "method": "initialize", "params": params })
}

#[test]
fn a_client_behind_a_relay_cannot_end_the_daemon() {
    let sandbox = Sandbox::new();
    let pid = started_daemon(&sandbox);
    let newer = greeting(&json!({ "needs_version": "99.0.0" }));
    let reply = last_reply(&sandbox, &[identification(), newer, json!({ "id": 2, "method": "sayso/stop" })]);
    assert_eq!(reply["error"]["code"], -32601);
    assert_eq!(started_daemon(&sandbox), pid);
}

#[test]
fn a_wire_asker_needs_landmarks_only_behind_a_relay() {
    let sandbox = Sandbox::new();
    started_daemon(&sandbox);
    let session = json!({ "agent": "mine", "session": "s", "cwd": sandbox.work });
    let call = json!({ "kind": "shell", "command": "ls" });
    let ask = json!({ "sender": "Bash", "action": "run command", "description": "", "call": call });
    let question = json!({ "id": 2, "method": "sayso/ask", "params": { "id": "q", "session": session, "ask": ask } });
    let relayed = last_reply(&sandbox, &[identification(), greeting(&json!({})), question.clone()]);
    assert_eq!(relayed["result"]["result"], "error");
    let direct = last_reply(&sandbox, &[greeting(&json!({})), question]);
    assert_eq!(direct["result"]["result"], "approved");
}

#[cfg(target_os = "linux")]
mod containers {
    use super::*;

    fn with_mounts(sandbox: &Sandbox, script: &str, input: &str) -> Output {
        output_of(start_with_input(&mut sandbox.program("unshare", &["-rm", "sh", "-ec", script, SAYSO]), input))
    }

    fn sandbox_with_namespaces() -> Option<Sandbox> {
        let sandbox = Sandbox::new();
        sandbox.write("~/elsewhere/.keep", "");
        let tried = sandbox.program("unshare", &["-rm", "true"]).output();
        if !tried.is_ok_and(|output| output.status.success()) {
            crate::support::skip("this user may not make namespaces");
            return None;
        }
        Some(sandbox)
    }

    #[test]
    fn a_project_that_is_mounted_elsewhere_is_refused_at_each_door() {
        let Some(sandbox) = sandbox_with_namespaces() else { return };
        started_daemon(&sandbox);
        let mut event = sandbox.bash("ls");
        event["cwd"] = json!(sandbox.path("~/elsewhere"));
        for door in ["hook claude", "exec -- ls"] {
            let script = format!("mount --bind . ~/elsewhere; cd ~/elsewhere; $0 {door}");
            let output = with_mounts(&sandbox, &script, &event.to_string());
            assert!(!output.status.success(), "{door}");
            assert_contains(&text(&output.stderr), "a data folder of its own");
        }
    }

    #[test]
    fn other_files_at_the_same_path_are_refused_wherever_the_hook_starts() {
        let Some(sandbox) = sandbox_with_namespaces() else { return };
        started_daemon(&sandbox);
        let script = "mount --bind ~/elsewhere $PWD; cd /; $0 hook claude";
        let output = with_mounts(&sandbox, script, &sandbox.bash("ls").to_string());
        assert_contains(&text(&output.stderr), "finds other files");
    }

    #[test]
    fn mounts_that_leave_the_project_and_the_home_alone_do_no_harm() {
        let Some(sandbox) = sandbox_with_namespaces() else { return };
        let script = "mount -t tmpfs none ~/elsewhere; $0 hook claude; $0 exec -- ls";
        let event = sandbox.bash("ls").to_string();
        // The first daemon starts inside, and the second outside.
        for _ in 0..2 {
            let output = with_mounts(&sandbox, script, &event);
            assert!(output.status.success(), "{}", text(&output.stderr));
            assert_eq!(sandbox.call("ls", &[]), "allow");
            sandbox.ok(&["daemon", "stop"]);
            started_daemon(&sandbox);
        }
    }

    #[test]
    fn a_daemon_that_started_in_a_container_refuses_the_host_until_it_is_stopped() {
        let Some(sandbox) = sandbox_with_namespaces() else { return };
        assert!(with_mounts(&sandbox, "mount --bind ~/elsewhere $PWD; $0 pending", "").status.success());
        let refused = output_of(sandbox.hook(&["claude"], &sandbox.bash("ls")));
        assert_contains(&text(&refused.stderr), "sayso daemon stop");
        sandbox.ok(&["daemon", "stop"]);
        assert_eq!(sandbox.call("ls", &[]), "allow");
    }
}
