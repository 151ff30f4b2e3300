//! No door lets anybody here approve a call under a rule with `by`.

use std::net::TcpListener;

use serde_json::json;

use crate::hooks::shell_event;
use crate::sandbox::{POLICY, confining};
use crate::support::peer::{Peer, done, shell};
use crate::support::{AGENTS, SAYSO, Sandbox, assert_contains, column, start_with_input, string, verdict};

const CONFIG: &str = "~/.config/sayso/config.toml";
const APPLY: &str = "terraform apply";

fn key(letter: char) -> String {
    nkeys::KeyPair::new_from_raw(nkeys::KeyPairType::User, [letter as u8; 32]).unwrap().public_key()
}

fn policy() -> String {
    let rule = "{ rule = 'Bash(terraform apply *)', by = 'ops', approvals = 2 }";
    format!("ask = [{rule}]\n[approvers]\nops = ['{} alice', '{}']\n", key('A'), key('B'))
}

/// A machine whose broker never answers.
struct Member {
    sandbox: Sandbox,
    _broker: TcpListener,
}

fn member(more_settings: &str) -> Member {
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = Sandbox::new();
    sandbox.policy(&policy());
    sandbox.join_team(&format!("nats://{}", broker.local_addr().unwrap()), more_settings);
    Member { sandbox, _broker: broker }
}

#[track_caller]
fn assert_refusal(said: &str, agent: &str) {
    assert!(matches!(said, "deny" | "exit 2"), "{agent}: {said}");
}

#[track_caller]
fn assert_takes_only_a_rejection(sandbox: &Sandbox) {
    let request = sandbox.pending(1).remove(0);
    let refusal = sandbox.fails(&["approve", string(&request["id"])]);
    for words in ["their own request", "2 of ops", "alice"] {
        assert_contains(&refusal, words);
    }
    sandbox.answer(&["reject"]);
}

#[test]
fn every_hook_holds_it_with_no_inbox_open_and_takes_only_a_rejection() {
    let Member { sandbox, _broker } = member("");
    for agent in AGENTS {
        let hook = sandbox.hook(&[agent], &shell_event(&sandbox, agent, APPLY));
        assert_takes_only_a_rejection(&sandbox);
        assert_refusal(&verdict(hook), agent);
    }
}

#[test]
fn a_hook_that_runs_out_of_time_refuses() {
    let Member { sandbox, _broker } = member("");
    sandbox.call("ls", &[]);
    let hooks = AGENTS.map(|agent| sandbox.hook(&[agent, "--deadline", "2"], &shell_event(&sandbox, agent, APPLY)));
    for (agent, hook) in AGENTS.into_iter().zip(hooks) {
        assert_refusal(&verdict(hook), agent);
    }
    assert_eq!(column(&sandbox.rows(&["log"]), "result")[1..], ["timed_out"; AGENTS.len()]);
}

#[test]
fn claudes_own_dialog_is_closed_with_a_refusal() {
    let Member { sandbox, _broker } = member("");
    let event = sandbox.event("PermissionRequest", "Bash", json!({ "command": APPLY }));
    assert_eq!(verdict(sandbox.hook(&["claude"], &event)), "deny");
    assert_contains(string(&sandbox.rows(&["log"])[0]["reason"]), "own prompt must not answer");
}

#[test]
fn an_editor_is_not_asked() {
    let Member { sandbox, _broker } = member("");
    let mut proxy = Peer::start(&mut sandbox.command(&["acp", "--", "cat"]));
    proxy.begin("initialize", json!({}));
    let options = ["allow_once", "reject_once"].map(|kind| json!({ "optionId": kind, "name": kind, "kind": kind }));
    let call = json!({ "toolCallId": "c", "kind": "execute", "rawInput": { "command": APPLY } });
    let params = json!({ "sessionId": "s", "toolCall": call, "options": options });
    proxy.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "session/request_permission", "params": params }));
    sandbox.answer(&["reject"]);
    let first = proxy.until(|message| message["id"] == 1);
    assert_eq!(first["result"]["outcome"]["optionId"], "reject_once");
}

#[test]
fn a_wire_clients_yes_leaves_it_waiting() {
    let Member { sandbox, _broker } = member("");
    sandbox.call("ls", &[]);
    let mut client = sandbox.wire(&[shell("c1", APPLY), done()], &[]);
    client.prompt("go");
    let request = client.request();
    client.answer(&request, "approve");
    sandbox.answer(&["reject", "-m", "from the shell"]);
    client.response("prompt");
    assert_eq!(column(&sandbox.rows(&["log"]), "feedback").last(), Some(&"from the shell"));
}

#[test]
fn an_mcp_server_does_not_get_the_call() {
    let Member { sandbox, _broker } = member("");
    sandbox.policy(&policy().replace("Bash(terraform apply *)", "mcp__db__drop"));
    let mut proxy = Peer::start(&mut sandbox.command(&["mcp", "--name", "db", "--", "cat"]));
    proxy.begin("tools/list", json!({}));
    proxy.next_message();
    proxy.reply(&"tools/list".into(), json!({ "tools": [{ "name": "drop" }] }));
    proxy.next_message();
    proxy.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "drop" } }));
    assert_takes_only_a_rejection(&sandbox);
    assert_eq!(proxy.until(|message| message["id"] == 1)["result"]["isError"], true);
}

#[test]
fn a_confined_script_gets_neither_out_nor_to_a_host() {
    let Some(sandbox) = confining() else { return };
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.join_team(&format!("nats://{}", broker.local_addr().unwrap()), "");
    let exit = format!("{SAYSO} exec -- touch left");
    let connection = "bash -c 'exec 3<> /dev/tcp/prod.test/80 && cat <&3'".to_owned();
    for (rule, script) in [("Bash(touch *)", exit), ("WebFetch(domain:prod.test)", connection)] {
        sandbox.policy(&format!("{POLICY}{}", policy().replace("Bash(terraform apply *)", rule)));
        sandbox.write("job.sh", &script);
        let job = start_with_input(&mut sandbox.command(&["exec", "--", "sh", "job.sh"]), "");
        assert_takes_only_a_rejection(&sandbox);
        job.wait_with_output().unwrap();
        assert_eq!(column(&sandbox.rows(&["log"]), "result").last(), Some(&"rejected"), "{rule}");
    }
    assert!(!sandbox.path("left").exists());
}

#[test]
fn a_clusters_list_of_brokers_is_a_team() {
    let Member { sandbox, _broker: broker } = member("");
    let url = format!("nats://{}", broker.local_addr().unwrap());
    sandbox.configure(&format!("[team]\nurl = [{url:?}, {url:?}]"));
    let hook = sandbox.hook(&["claude"], &sandbox.bash(APPLY));
    assert_takes_only_a_rejection(&sandbox);
    assert_eq!(verdict(hook), "deny");
}

#[test]
fn a_new_rule_in_a_broken_file_is_not_taken_for_one_that_was_read() {
    let Member { sandbox, _broker } = member("");
    let table = |program: &str| format!("[[ask]]\nrule = 'Bash({program} *)'\nby = 'ops'\n");
    let sound = format!("[approvers]\nops = ['{}']\n{}", key('A'), table("terraform"));
    sandbox.policy(&sound);
    sandbox.ok(&["exec", "--", "ls"]);
    sandbox.policy(&format!("{sound}{}oops", table("touch")));
    assert_contains(&sandbox.fails(&["exec", "--timeout", "5s", "--", "touch", "a"]), "nobody can approve");
}

#[test]
fn broken_settings_without_a_team_change_no_decision() {
    let sandbox = Sandbox::new();
    let verdict_on_ls = || sandbox.rows(&["check", "ls"])[0]["verdict"].clone();
    std::fs::create_dir_all(sandbox.path(CONFIG)).unwrap();
    assert_eq!(verdict_on_ls(), "allow");
    std::fs::remove_dir(sandbox.path(CONFIG)).unwrap();
    sandbox.configure("# as my team has it\nmodel = 'steam'\ncredentials = [");
    assert_eq!(verdict_on_ls(), "allow");
    sandbox.configure("[team]\ncredentials = [");
    assert_eq!(verdict_on_ls(), "ask");
}

#[test]
fn exec_is_refused_at_once_where_there_is_no_team() {
    let sandbox = Sandbox::new();
    sandbox.policy(&policy());
    assert_contains(&sandbox.fails(&["exec", "--", "terraform", "apply"]), "no team is set up");
}

#[test]
fn a_gate_that_asks_a_group_holds_what_it_would_leave_to_the_agent() {
    let Member { sandbox, _broker } = member("ask = 'ops'");
    let hook = sandbox.hook(&["claude"], &sandbox.bash("make"));
    sandbox.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn check_says_who_must_approve() {
    let sandbox = Sandbox::new();
    sandbox.policy(&policy());
    assert!(!sandbox.ok(&["check"]).contains("warning"));
    let said = sandbox.ok(&["check", "--", APPLY]);
    assert_contains(&said, "It needs the approval of 2 of ops:");
    assert_contains(&said, &format!("alice ({})", key('A')));
    let quorums = &sandbox.rows(&["check", "--mode", "yolo", APPLY])[0]["quorums"];
    assert_eq!(quorums[0]["approvals"], 2);

    sandbox.policy(&policy().replace("by = 'ops'", "by = 'opps'"));
    let listing = sandbox.run(&["check"]);
    assert!(!listing.status.success());
    assert_contains(&String::from_utf8_lossy(&listing.stdout), "there is no group opps");
    assert_contains(&sandbox.fails(&["check", "--expect", "ask", "--", APPLY]), "there is no group opps");
}

#[test]
fn a_projects_approvers_are_shown_by_trust_and_count_only_after_it() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/sayso/policy.toml", "");
    sandbox.write(".sayso/approvers.toml", &policy());
    sandbox.write(".sayso/policy.toml", "include = ['approvers.toml']");
    assert_contains(&sandbox.ok(&["check", "--", APPLY]), "Nobody can approve it");
    assert_contains(&sandbox.ok(&["check"]), "wait for `sayso trust`");
    assert_contains(&sandbox.ok(&["trust"]), &format!("ops: alice ({})", key('A')));
    assert_contains(&sandbox.ok(&["check", "--", APPLY]), "alice");
}
