//! What a confined command asks on its way out.

use super::*;

/// A server outside the sandbox, and a script that fetches from it.
fn serve(sandbox: &Sandbox) -> Server {
    let server = Server::start(vec![reply(200, "text/plain", "served")]);
    let port = server.url.rsplit(':').next().unwrap();
    let fetch = format!("exec 3<>/dev/tcp/127.0.0.1/{port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3");
    sandbox.write("fetch.sh", &fetch);
    server
}

#[test]
fn a_connection_pauses_and_outlasts_the_daemon() {
    let Some(sandbox) = furnished() else { return };
    let _server = serve(&sandbox);
    let running = start(&sandbox, &["bash", "fetch.sh"]);
    let request = sandbox.pending(1).remove(0);
    assert_contains(string(&request["description"]), "Connect to `localhost:");
    assert_contains(string(&request["description"]), "`bash fetch.sh`");
    assert_eq!(request["session"], "s");

    assert!(kill("KILL", sandbox.daemon_pid().unwrap()));
    assert_eq!(sandbox.answer(&["approve"])["id"], request["id"]);
    assert_contains(&said(running), "served");
}

#[test]
fn a_rejected_connection_fails_with_the_feedback_and_no_secret_is_logged() {
    let Some(sandbox) = furnished() else { return };
    let _server = serve(&sandbox);
    let running = start(&sandbox, &["bash", "fetch.sh", "--password", "hunter2hunter2"]);
    sandbox.answer(&["reject", "-m", "Use the fixture"]);
    let said = said(running);
    assert_contains(&said, "Use the fixture");
    assert!(!said.contains("served"));
    assert!(!sandbox.ok(&["log", "--json"]).contains("hunter2"));
}

#[cfg(target_os = "linux")]
#[test]
fn two_commands_that_connect_at_once_make_one_request() {
    use std::os::unix::fs::MetadataExt;

    let Some(sandbox) = furnished() else { return };
    let _server = serve(&sandbox);
    let first = start(&sandbox, &["bash", "fetch.sh"]);
    sandbox.pending(1);
    let second = start(&sandbox, &["bash", "fetch.sh"]);
    let tickets = sandbox.path("~/.local/share/sayso/tickets").read_dir().unwrap().flatten();
    let meeting = tickets.into_iter().find(|entry| entry.path().extension().is_some()).unwrap();
    let inode = format!(":{} ", meeting.metadata().unwrap().ino());
    crate::support::wait_until(|| {
        let locks = std::fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|lock| lock.contains("->") && lock.contains(&inode))
    });
    sandbox.answer(&["approve"]);
    assert_contains(&said(first), "served");
    assert_contains(&said(second), "served");
}

#[test]
fn exec_inside_asks_to_run_one_command_outside() {
    let Some(sandbox) = furnished() else { return };
    sandbox.write("leave.sh", "sayso exec -- sh where.sh; sh where.sh");
    let folder = std::path::Path::new(SAYSO_RUN).parent().unwrap();
    let mut command = sandbox.command(&["exec", "--", "sh", "leave.sh"]);
    let running = start_with_input(command.env("PATH", format!("{}:/usr/bin:/bin", folder.display())), "");
    assert_eq!(sandbox.answer(&["approve"])["description"], "Run command `sh where.sh`, outside the sandbox");
    assert_eq!(text(&running.wait_with_output().unwrap().stdout), "outside\ninside\n");
}

#[test]
fn a_request_names_its_exit_and_a_second_run_of_it_asks_again() {
    let Some(sandbox) = furnished() else { return };
    sandbox.write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.invalid\n");
    let setup = "git init -q -b main && git commit -q --allow-empty -m Start && git init -q --bare ~/remote.git && \
                 git remote add origin ~/remote.git";
    assert!(bash(&sandbox, setup).status.success());
    sandbox.write("push.sh", "git push -q origin main");
    let running = start(&sandbox, &["sh", "-c", "sh push.sh; git push -q origin main"]);
    sandbox.pending(1);
    assert_contains(&sandbox.ok(&["pending"]), "(outside the sandbox: git push -q origin main)");
    assert_eq!(sandbox.answer(&["approve"])["runs_outside"], json!(["git push -q origin main"]));

    let unforeseen = sandbox.answer(&["reject"]);
    assert_eq!(unforeseen["display"][0]["command"], "git push -q origin main");
    assert_eq!(unforeseen["sandboxed"], false);
    assert_contains(&said(running), "The user rejected this call");
    assert_eq!(text(&bash(&sandbox, "git -C ~/remote.git branch").stdout).trim(), "main");
}

#[test]
fn the_built_in_agent_runs_commands_confined() {
    let Some(sandbox) = furnished() else { return };
    let mut wire = sandbox.wire(&[shell("a", "sh where.sh"), done()], &[]);
    wire.turn("go");
    assert_eq!(wire.result_of("a")["output"], "inside\n");
}

#[test]
fn the_demo_shows_the_sandbox() {
    let Some(sandbox) = confining() else { return };
    let said = said(start_with_input(&mut sandbox.command(&["demo"]), ""));
    assert_contains(&said, "Built out/greet.sh");
    assert_contains(&said, "The token in .env is out of reach");
    assert_contains(&said, "The policy cannot be changed");
}
