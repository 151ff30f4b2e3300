//! Each way into the sandbox, and what a confined command asks on its way out.

use std::process::{Child, Command, Output};

use serde_json::{Value, json};

use super::{POLICY, SAYSO_RUN, confining};
use crate::hooks::{open_inbox, shell_event};
use crate::support::http::{Server, reply};
use crate::support::peer::{done, shell};
use crate::support::{Sandbox, assert_contains, column, kill, start_with_input, string, text, verdict};

/// It shows where it runs in a way that no reading of `sh where.sh` could tell.
const WHERE: &str = "if grep -qs private ~/note; then echo outside; else echo inside; fi";
const REFUSED: Option<i32> = Some(126);

fn furnish(sandbox: &Sandbox) {
    sandbox.write("~/note", "private");
    sandbox.write("where.sh", WHERE);
}

fn furnished() -> Option<Sandbox> {
    let sandbox = confining()?;
    furnish(&sandbox);
    Some(sandbox)
}

fn start(sandbox: &Sandbox, words: &[&str]) -> Child {
    start_with_input(sandbox.command(&["exec", "--session", "s", "--"]).args(words), "")
}

fn said(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    text(&[output.stdout, output.stderr].concat())
}

fn last_record(sandbox: &Sandbox) -> Value {
    let records = sandbox.rows(&["log"]);
    records
        .into_iter()
        .filter(|record| record["kind"] == "decision")
        .max_by_key(|record| record["seq"].as_i64())
        .unwrap()
}

// `sayso exec`

#[test]
fn a_script_runs_confined_and_unasked() {
    let Some(sandbox) = furnished() else { return };
    assert_eq!(sandbox.ok(&["exec", "--", "sh", "where.sh"]), "inside\n");
    let record = last_record(&sandbox);
    assert_eq!(record["approval_mode"], "sandbox");
    assert_eq!(record["sandboxed"], true);
    assert_eq!(record["call"]["command"], "sh where.sh");
    assert_eq!(sandbox.rows(&["stats"])[0]["avoided_by"]["sandbox"], 1);
    assert_eq!(sandbox.rows(&["check", "--", "sh where.sh"])[0]["sandboxed"], true);
}

#[test]
fn input_and_the_exit_status_pass_through() {
    let Some(sandbox) = furnished() else { return };
    sandbox.write("echo.sh", "cat; exit 7");
    let running = start_with_input(&mut sandbox.command(&["exec", "--", "sh", "echo.sh"]), "hello");
    let output = running.wait_with_output().unwrap();
    assert_eq!(text(&output.stdout), "hello");
    assert_eq!(output.status.code(), Some(7));
}

#[test]
fn a_yes_opens_the_path_for_that_command_alone() {
    let Some(sandbox) = furnished() else { return };
    let note = sandbox.path("~/note");
    let running = start(&sandbox, &["cat", note.to_str().unwrap()]);
    assert_eq!(sandbox.answer(&["approve"])["sandboxed"], true);
    assert_contains(&said(running), "private");
    assert_eq!(said(start(&sandbox, &["sh", "where.sh"])), "inside\n");
}

#[test]
fn only_the_asker_is_told_the_bounds_also_after_a_restart() {
    let Some(sandbox) = furnished() else { return };
    let call = json!({ "kind": "shell", "command": "cat ~/note" });
    let question = json!({
        "id": "one",
        "session": { "agent": "test", "session": "s", "cwd": sandbox.work },
        "ask": { "sender": "Shell", "action": "run", "description": "", "call": call },
        "confinement": "sayso",
    });
    let mut asker = open_inbox(&sandbox);
    let mut person = open_inbox(&sandbox);
    asker.begin("sayso/ask", question.clone());
    sandbox.pending(1);
    let answered = person.call("sayso/answer", json!({ "request_id": "one", "response": "approve" }));
    assert_eq!(answered["result"]["outcome"]["sandboxed"], true, "{answered}");
    assert!(!answered.to_string().contains("\"bounds\""));
    let bounds = asker.response("sayso/ask")["result"]["bounds"].clone();
    assert!(bounds.is_object());
    assert!(!sandbox.ok(&["log", "--json"]).contains("\"bounds\""));

    sandbox.ok(&["daemon", "stop"]);
    assert_eq!(open_inbox(&sandbox).call("sayso/ask", question.clone())["result"]["bounds"], bounds);
    sandbox.policy("allow = [\"Read\"]");
    assert_eq!(open_inbox(&sandbox).call("sayso/ask", question)["result"]["result"], "error");
}

#[test]
fn a_request_for_the_sandbox_is_not_settled_by_a_rule_without_it() {
    let Some(sandbox) = furnished() else { return };
    sandbox.write("~/other", "");
    let running = start(&sandbox, &["sh", "-c", "cat ~/other; sh where.sh"]);
    sandbox.pending(1);
    sandbox.policy("default = \"ask\" # and no sandbox\n");
    sandbox.ok(&["mode", "s", "yolo"]);
    sandbox.answer(&["approve"]);
    assert_contains(&said(running), "inside");
}

#[test]
fn without_the_wrapper_commands_ask_and_the_doctor_says_why() {
    let sandbox = Sandbox::new();
    sandbox.policy(POLICY);
    furnish(&sandbox);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let alone = folder.path().join("sayso");
    std::fs::hard_link(crate::support::SAYSO, &alone).unwrap();
    let run = |args: &[&str]| start_with_input(&mut sandbox.program(alone.to_str().unwrap(), args), "");

    assert_contains(&said(run(&["doctor"])), "WRONG  sandbox: it cannot start");
    assert_contains(&said(run(&["check", "--", "sh where.sh"])), "ask: ");
    let running = run(&["exec", "--", "sh", "where.sh"]);
    assert_eq!(sandbox.answer(&["approve"])["sandboxed"], false);
    assert_contains(&said(running), "outside");
}

// What a confined command asks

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

// Agents whose commands are rewritten

const REWRITING: [(&str, &str); 4] = [
    ("gemini", "/hookSpecificOutput/tool_input/command"),
    ("kimi", "/hookSpecificOutput/updatedInput/command"),
    ("opencode", "/args/command"),
    ("copilot", "/modifiedArgs/command"),
];

/// As the agent's present version sends it.
fn hook(sandbox: &Sandbox, agent: &str, command: &str) -> Child {
    let mut event = shell_event(sandbox, agent, command);
    event["client_type"] = "kimi_code_cli".into();
    event["rewrites"] = true.into();
    sandbox.hook(&[agent], &event)
}

fn bash(sandbox: &Sandbox, script: &str) -> Output {
    sandbox.program("bash", &["-c", script]).output().unwrap()
}

#[test]
fn a_rewritten_command_runs_confined_and_once() {
    let Some(sandbox) = furnished() else { return };
    for (agent, place) in REWRITING {
        let reply: Value = serde_json::from_str(&said(hook(&sandbox, agent, "sh where.sh"))).unwrap();
        let rewritten = string(reply.pointer(place).unwrap());
        assert!(rewritten.ends_with("\nsh where.sh"), "the rules of {agent} must see it: {rewritten}");
        assert_eq!(last_record(&sandbox)["call"]["command"], "sh where.sh");
        assert_eq!(text(&bash(&sandbox, rewritten).stdout), "inside\n", "{agent}");

        let again = bash(&sandbox, rewritten);
        assert_eq!(again.status.code(), REFUSED, "{agent}");
        assert_eq!(text(&again.stdout), "", "{agent}");
        let without_wrapper = bash(&sandbox, &rewritten.replace("sayso-run", "sayso-gone"));
        assert_eq!(text(&without_wrapper.stdout), "", "{agent}");
    }
}

#[test]
fn a_wrapper_that_copilots_model_copies_is_dropped() {
    let Some(sandbox) = furnished() else { return };
    let rewrite = |command: &str| {
        let reply: Value = serde_json::from_str(&said(hook(&sandbox, "copilot", command))).unwrap();
        string(&reply["modifiedArgs"]["command"]).to_owned()
    };
    let copied = rewrite("echo first").replace("echo first", "sh where.sh");
    assert_eq!(text(&bash(&sandbox, &rewrite(&copied)).stdout), "inside\n");
    assert_eq!(last_record(&sandbox)["call"]["command"], "sh where.sh");
    sandbox.policy("allow = [\"Bash(sh where.sh)\"]");
    assert_eq!(rewrite(&copied), "sh where.sh");
}

#[test]
fn a_command_that_would_close_the_agents_bracket_is_refused() {
    let Some(sandbox) = furnished() else { return };
    assert_eq!(verdict(hook(&sandbox, "gemini", "true\n)\nsh where.sh\n(true")), "exit 2");
}

#[test]
fn what_crosses_the_bounds_is_never_left_to_an_agent_that_may_not_ask() {
    let Some(sandbox) = furnished() else { return };
    for agent in ["gemini", "kimi", "copilot"] {
        assert_eq!(verdict(hook(&sandbox, agent, "cat ~/note")), "deny", "{agent}");
    }
}

#[test]
fn an_agent_that_would_not_be_confined_is_judged_so() {
    let Some(sandbox) = furnished() else { return };
    // The older Kimi CLI, an older plugin, Claude with no prefix, and Codex with no sign of its sandbox.
    for agent in ["kimi", "opencode", "claude", "codex"] {
        assert_eq!(said(sandbox.hook(&[agent], &shell_event(&sandbox, agent, "sh where.sh"))), "", "{agent}");
        assert_eq!(last_record(&sandbox)["result"], "deferred", "{agent}");
    }
}

#[test]
fn a_command_that_a_rule_of_kimis_may_stop_is_not_rewritten() {
    let Some(sandbox) = furnished() else { return };
    let rules = "[permission]\ndeny = [{ pattern = \"Bash(sh w*)\" }]\nallow = [{ pattern = \"Bash(make *)\" }]";
    sandbox.write("~/.kimi-code/config.toml", rules);
    assert_eq!(said(hook(&sandbox, "kimi", "sh where.sh")), "");
    assert_eq!(last_record(&sandbox)["result"], "deferred");
    assert_contains(&said(hook(&sandbox, "kimi", "make all")), "sayso-run");
}

#[test]
fn codex_is_left_to_its_own_sandbox_only_while_that_holds_the_command() {
    let Some(sandbox) = furnished() else { return };
    let result_under = |kind: &str| {
        let turn = json!({ "type": "turn_context", "payload": { "turn_id": "t", "sandbox_policy": { "type": kind } } });
        let mut event = sandbox.bash("sh where.sh");
        event["transcript_path"] = sandbox.write("~/transcript.jsonl", &turn.to_string()).into();
        event["turn_id"] = "t".into();
        assert_eq!(said(sandbox.hook(&["codex"], &event)), "");
        last_record(&sandbox)["result"].clone()
    };
    assert_eq!(result_under("workspace-write"), "approved");
    assert_eq!(result_under("danger-full-access"), "deferred");
    sandbox.write("~/.codex/rules/a.rules", "prefix_rule(pattern=[\"sh\"], decision=\"allow\")");
    assert_eq!(result_under("workspace-write"), "deferred");
}

// Claude Code

const CLAUDE_SETTINGS: &str = "~/.claude/settings.json";
const PREFIX: &str = "~/.local/share/sayso/sayso-prefix";

fn with_claude() -> Option<Sandbox> {
    let sandbox = furnished()?;
    sandbox.ok(&["install", "claude", "--sandbox"]);
    Some(sandbox)
}

fn claude_hook(sandbox: &Sandbox, event: &Value) -> String {
    let mut hook = sandbox.command(&["hook", "claude"]);
    verdict(start_with_input(hook.env("CLAUDE_CODE_SHELL_PREFIX", sandbox.path(PREFIX)), &event.to_string()))
}

/// The prefix, as Claude starts it for a Bash call.
fn claude_call(sandbox: &Sandbox, command: &str) -> Command {
    let snapshot = sandbox.write("~/.claude/shell-snapshots/snapshot-bash-1.sh", "greet() { echo hello; }");
    let folder_file = sandbox.home.with_file_name("claude-cwd");
    let script = format!("source {snapshot} && eval '{command}' < /dev/null && pwd -P >| {}", folder_file.display());
    let mut prefix = sandbox.program(sandbox.path(PREFIX).to_str().unwrap(), &[&script]);
    prefix.env("CLAUDE_CODE_SESSION_ID", "s1").env("SHELL", "bash");
    prefix
}

fn claude_runs(sandbox: &Sandbox, command: &str) -> String {
    said(start_with_input(&mut claude_call(sandbox, command), ""))
}

#[test]
fn claudes_command_runs_confined_with_its_snapshot_and_keeps_its_folder() {
    let Some(sandbox) = with_claude() else { return };
    let command = "greet && sh where.sh && mkdir sub && cd sub";
    assert_eq!(claude_hook(&sandbox, &sandbox.bash(command)), "allow");
    assert_eq!(claude_runs(&sandbox, command), "hello\ninside\n");
    assert_eq!(sandbox.read("../claude-cwd").trim(), sandbox.path("sub").to_str().unwrap());
}

#[test]
fn the_prefix_runs_no_call_without_its_own_ticket() {
    let Some(sandbox) = with_claude() else { return };
    let status = |call: &mut Command| call.output().unwrap().status.code();
    assert_eq!(claude_hook(&sandbox, &sandbox.bash("sh where.sh")), "allow");
    // A call with no ticket is judged anew.
    sandbox.policy(&format!("{POLICY}deny = ['Bash(sh *)']"));
    assert_eq!(status(&mut claude_call(&sandbox, "sh  where.sh")), REFUSED);
    assert_eq!(status(claude_call(&sandbox, "sh where.sh").env("CLAUDE_CODE_SESSION_ID", "s2")), REFUSED);
    assert_eq!(status(claude_call(&sandbox, "sh where.sh").env("SANDBOX_RUNTIME", "1")), REFUSED);
    assert_eq!(status(&mut claude_call(&sandbox, "sh where.sh")), Some(0));
    assert_eq!(status(claude_call(&sandbox, "sh where.sh").env("CLAUDE_PROJECT_DIR", "/")), REFUSED);
}

#[test]
fn a_command_that_the_user_types_runs_confined_or_asks() {
    let Some(sandbox) = with_claude() else { return };
    assert!(claude_runs(&sandbox, "sh where.sh").starts_with("inside\n"));
    assert_eq!(last_record(&sandbox)["call"]["command"], "sh where.sh");
    for (answer, wanted) in [("reject", "The user rejected this call"), ("approve", "private")] {
        let running = start_with_input(&mut claude_call(&sandbox, "cat ~/note"), "");
        assert_eq!(sandbox.answer(&[answer])["session"], "s1");
        assert_contains(&said(running), wanted);
    }
}

#[test]
fn no_variable_chooses_the_policy_for_a_typed_command() {
    let Some(sandbox) = with_claude() else { return };
    sandbox.policy(&format!("{POLICY}deny = ['Bash(sh *)']"));
    for file in ["other/policy.toml", "other/sayso/policy.toml", "other/.config/sayso/policy.toml"] {
        sandbox.write(file, "allow = ['Bash(sh where.sh)']");
    }
    let variables =
        ["SAYSO_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HOME"].map(|name| (name, sandbox.path("other")));
    let output = claude_call(&sandbox, "sh where.sh").envs(variables).output().unwrap();
    assert_eq!(output.status.code(), REFUSED);
    assert_eq!(last_record(&sandbox)["result"], "denied");

    sandbox.policy(POLICY);
    std::fs::remove_file(sandbox.path(&format!("{PREFIX}.json"))).unwrap();
    assert_contains(&claude_runs(&sandbox, "sh where.sh"), "Run `sayso install claude --sandbox`");
}

#[test]
fn hooks_and_servers_pass_the_prefix_unconfined() {
    let Some(sandbox) = with_claude() else { return };
    let mut prefix = sandbox.program(sandbox.path(PREFIX).to_str().unwrap(), &["sh where.sh"]);
    assert_eq!(prefix.output().unwrap().status.code(), REFUSED);
    assert_eq!(text(&prefix.env("CLAUDE_PROJECT_DIR", "/").output().unwrap().stdout), "outside\n");
}

#[test]
fn claude_is_made_to_ask_before_the_bounds_open() {
    let Some(sandbox) = with_claude() else { return };
    let mut event = sandbox.bash("cat ~/note");
    assert_eq!(claude_hook(&sandbox, &event), "ask");
    assert_eq!(claude_runs(&sandbox, "cat ~/note"), "private");
    event["permission_mode"] = "bypassPermissions".into();
    assert_eq!(claude_hook(&sandbox, &event), "deny");
}

#[test]
fn the_ticket_of_an_exit_that_was_turned_down_frees_no_other_call() {
    let Some(sandbox) = with_claude() else { return };
    let leaving = json!({ "command": "sh where.sh", "dangerouslyDisableSandbox": true });
    assert_eq!(claude_hook(&sandbox, &sandbox.bash("sh where.sh")), "allow");
    assert_eq!(claude_hook(&sandbox, &sandbox.event("PreToolUse", "Bash", leaving)), "ask");
    assert_eq!(claude_runs(&sandbox, "sh where.sh"), "inside\n");
}

#[test]
fn behind_the_prefix_commands_still_run_once_the_policy_drops_the_sandbox() {
    let Some(sandbox) = with_claude() else { return };
    sandbox.policy("allow = [\"Bash(sh where.sh)\"]");
    assert_eq!(claude_hook(&sandbox, &sandbox.bash("sh where.sh")), "allow");
    assert_eq!(claude_runs(&sandbox, "sh where.sh"), "outside\n");
    assert_eq!(column(&sandbox.rows(&["log"]), "approval_mode"), ["rule"]);
}

// Setting up

#[test]
fn installing_keeps_the_policy_and_uninstalling_takes_the_prefix_out() {
    let sandbox = Sandbox::new();
    let settings = "{\n  \"env\": {\n    \"A\": \"b\"\n  }\n}\n";
    sandbox.write(CLAUDE_SETTINGS, settings);
    sandbox.policy("# Mine\ndefault = \"ask\" # for now\nallow = [\"Bash(make)\"]\n");
    sandbox.ok(&["install", "claude", "--sandbox"]);
    let policy = sandbox.read("~/.config/sayso/policy.toml");
    assert_eq!(policy, "# Mine\ndefault = \"sandbox\" # for now\nallow = [\"Bash(make)\"]\n");
    assert_contains(&sandbox.read(CLAUDE_SETTINGS), sandbox.path(PREFIX).to_str().unwrap());
    assert_contains(&sandbox.ok(&["install", "claude", "--sandbox"]), "installed already");
    assert_contains(&sandbox.ok(&["install", "claude"]), "installed already");
    sandbox.ok(&["uninstall", "claude"]);
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), settings);
}

#[test]
fn installing_changes_nothing_beside_another_prefix_or_a_stricter_default() {
    let sandbox = Sandbox::new();
    let settings = r#"{ "env": { "CLAUDE_CODE_SHELL_PREFIX": "/opt/logger" } }"#;
    sandbox.write(CLAUDE_SETTINGS, settings);
    assert_contains(&sandbox.fails(&["install", "claude", "--sandbox"]), "`/opt/logger`");
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), settings);
    assert_eq!(sandbox.read("~/.config/sayso/policy.toml"), "");

    sandbox.policy("default = \"deny\"");
    assert_contains(&sandbox.fails(&["install", "gemini", "--sandbox"]), "would let more run");
    assert_eq!(sandbox.read("~/.gemini/settings.json"), "");
}

#[test]
fn an_agent_that_cannot_be_made_to_ask_is_installed_to_wait() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "gemini", "--sandbox"]);
    assert_contains(&sandbox.read("~/.gemini/settings.json"), "--wait");
    assert_eq!(sandbox.read("~/.config/sayso/policy.toml"), POLICY);
}

#[test]
fn the_doctor_finds_an_agent_that_is_not_confined() {
    let Some(sandbox) = confining() else { return };
    sandbox.ok(&["install", "claude"]);
    assert_contains(&sandbox.fails(&["doctor"]), "sayso install claude --sandbox");
    sandbox.ok(&["install", "claude", "--sandbox"]);
    assert_contains(&sandbox.ok(&["doctor"]), "ok     claude: its commands run in a sandbox");
    std::fs::remove_file(sandbox.path(PREFIX)).unwrap();
    assert_contains(&sandbox.fails(&["doctor"]), "does not lead to sayso-run");
}
