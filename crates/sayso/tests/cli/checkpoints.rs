//! Checkpoints, through each door.

use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::sync::Arc;

use sayso_sandbox::checkpoints::{Certainty, Checkpoints, Kind, Limits, Step, StepKind};
use serde_json::{Value, json};

use crate::hooks::shell_event;
use crate::sandbox::confining;
use crate::support::peer::{done, shell};
use crate::support::{AGENTS, Sandbox, assert_contains, kill, start_with_input, string, verdict, wait_until};

const FOLDER: &str = "~/.local/share/sayso/checkpoints";

/// Checkpoints without the sandbox.
fn recording() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("checkpoints = true\n");
    sandbox.policy(r#"allow = ["Bash", "Edit"]"#);
    sandbox
}

/// The calls that have changed files, the latest first.
fn calls_in(sandbox: &Sandbox, folder: &str) -> Vec<Step> {
    let checkpoints = Checkpoints::new(sandbox.path(FOLDER), Limits::default(), Arc::new(|_, _| false));
    let workspace = checkpoints.of(&sandbox.path(folder).canonicalize().unwrap()).unwrap();
    workspace.lock().steps(|step| step.kind == StepKind::Call, 100).unwrap()
}

#[track_caller]
fn only_call(sandbox: &Sandbox) -> Step {
    let mut calls = calls_in(sandbox, "");
    assert_eq!(calls.len(), 1, "{calls:#?}");
    calls.remove(0)
}

fn paths(step: &Step) -> Vec<&str> {
    step.changes.iter().map(|change| change.path.to_str().unwrap()).collect()
}

fn start(sandbox: &Sandbox, script: &str) -> Child {
    start_with_input(&mut sandbox.command(&["exec", "--", "sh", "-c", script]), "")
}

fn run_hook(sandbox: &Sandbox, agent: &str, event: &Value) {
    assert!(sandbox.hook(&[agent], event).wait_with_output().unwrap().status.success(), "{agent}: {event}");
}

fn after(agent: &str, mut event: Value) -> Value {
    match agent {
        "copilot" => event["toolResult"] = json!({}),
        "opencode" => event["ended"] = true.into(),
        "gemini" => event["hook_event_name"] = "AfterTool".into(),
        _ => event["hook_event_name"] = "PostToolUse".into(),
    }
    event
}

#[test]
fn they_are_off_unless_asked_for_and_a_read_takes_none() {
    let sandbox = recording();
    sandbox.ok(&["exec", "--", "ls"]);
    sandbox.configure("checkpoints = false\n");
    sandbox.ok(&["exec", "--", "touch", "a"]);
    assert!(!sandbox.path(FOLDER).exists());
}

#[test]
fn installing_a_hook_turns_them_on_unless_the_config_says_no() {
    let sandbox = Sandbox::new();
    sandbox.policy(r#"allow = ["Bash"]"#);
    sandbox.ok(&["install", "codex"]);
    sandbox.ok(&["exec", "--", "touch", "a"]);
    sandbox.configure("checkpoints = false\n");
    sandbox.ok(&["install", "codex"]);
    sandbox.ok(&["exec", "--", "touch", "b"]);
    sandbox.ok(&["undo"]);
    assert!(!sandbox.path("a").exists());
    assert!(sandbox.path("b").exists());
}

/// Checkpoints that nobody has asked for.
fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy(r#"allow = ["Bash", "Edit"]"#);
    sandbox.ok(&["install", "codex"]);
    sandbox
}

#[test]
fn after_an_install_a_call_goes_ahead_if_its_checkpoint_fails_and_the_next_tries_none() {
    let sandbox = installed();
    sandbox.write(FOLDER, "in the way");
    sandbox.ok(&["exec", "--timeout", "20s", "--", "touch", "a"]);
    assert!(sandbox.path("a").exists());
    std::fs::remove_file(sandbox.path(FOLDER)).unwrap();
    sandbox.ok(&["exec", "--", "touch", "b"]);
    assert!(!sandbox.path(FOLDER).exists());
}

#[test]
fn after_an_install_a_late_checkpoint_is_done_without_and_later_ones_are_taken() {
    let sandbox = installed();
    sandbox.ok(&["exec", "--", "touch", "a"]);
    let files = std::fs::read_dir(sandbox.path(FOLDER)).unwrap().map(|entry| entry.unwrap().path());
    let store = files.min().unwrap();
    let holder = rusqlite::Connection::open(store).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    sandbox.ok(&["exec", "--timeout", "20s", "--", "touch", "b"]);
    drop(holder);
    wait_until(|| {
        sandbox.ok(&["exec", "--", "sh", "-c", "echo more >> c"]);
        paths(&calls_in(&sandbox, "")[0]) == ["c"]
    });
}

#[test]
fn after_an_install_the_home_and_its_programs_data_are_not_copied() {
    let sandbox = installed();
    let is_copied = |folder: &str| {
        sandbox.write(&format!("{folder}/Cookies"), "private");
        let mut command = sandbox.command(&["exec", "--timeout", "20s", "--", "git", "init", "-q", "new"]);
        assert!(command.current_dir(sandbox.path(folder)).status().unwrap().success(), "{folder}");
        sandbox.path(FOLDER).exists()
    };
    for repository in [".config", ".agent/worktree"] {
        sandbox.git(&format!("init {}", sandbox.home.join(repository).display()));
    }
    for folder in ["~/.", "~/.config", "~/.mozilla/firefox", "~/Library"] {
        assert!(!is_copied(folder), "{folder}");
    }
    assert!(is_copied("~/.agent/worktree"));
}

#[test]
fn a_broken_config_leaves_them_on() {
    let sandbox = recording();
    sandbox.configure("checkpoints = \"yes\"\n");
    sandbox.ok(&["exec", "--", "touch", "a"]);
    assert_eq!(paths(&only_call(&sandbox)), ["a"]);
    assert_contains(&sandbox.fails(&["doctor"]), "checkpoints");
}

#[test]
fn a_step_has_the_id_and_the_masked_description_of_its_record() {
    let sandbox = recording();
    let status = start(&sandbox, "API_TOKEN=hunter2hunter2; touch a; exit 7").wait_with_output().unwrap().status;
    assert_eq!(status.code(), Some(7));
    let step = only_call(&sandbox);
    let record = sandbox.rows(&["log"]).remove(0);
    assert_eq!(step.id, record["request_id"]);
    assert_eq!(step.description, record["description"]);
    assert!(!step.description.contains("hunter2"));
    assert!(!step.is_running);
}

#[test]
fn a_signal_reaches_the_command_and_ends_its_wrapper_alike() {
    let sandbox = recording();
    let mut running = start(&sandbox, "touch a; exec sleep 30");
    wait_until(|| sandbox.path("a").exists());
    assert!(kill("TERM", running.id()));
    assert_eq!(running.wait().unwrap().signal(), Some(15));
    assert!(!only_call(&sandbox).is_running);
}

#[test]
fn each_agents_hook_ends_its_step() {
    for agent in AGENTS {
        let sandbox = recording();
        let event = shell_event(&sandbox, agent, "touch a");
        run_hook(&sandbox, agent, &event);
        sandbox.write("a", "");
        run_hook(&sandbox, agent, &after(agent, event));
        sandbox.write("mine", "");
        sandbox.ok(&["exec", "--", "touch", "mine"]);
        assert_eq!(paths(&only_call(&sandbox)), ["a"], "{agent}");
        assert_eq!(sandbox.rows(&["log"]).len(), 2, "{agent}");
    }
}

#[test]
fn a_file_tool_changes_only_its_own_file() {
    let sandbox = recording();
    let event = sandbox.event("PreToolUse", "Write", json!({ "file_path": sandbox.path("a"), "content": "x" }));
    run_hook(&sandbox, "claude", &event);
    sandbox.write("a", "x");
    sandbox.write("mine", "");
    run_hook(&sandbox, "claude", &after("claude", event));
    assert_eq!(paths(&only_call(&sandbox)), ["a"]);
}

#[test]
fn a_call_that_goes_on_to_the_agents_prompt_is_one_step_from_the_yes_on() {
    let sandbox = recording();
    sandbox.policy("");
    let event = sandbox.bash("touch a");
    run_hook(&sandbox, "claude", &event);
    let at_prompt = sandbox.hook(&["claude"], &sandbox.event("PermissionRequest", "Bash", event["tool_input"].clone()));
    sandbox.write("mine", "");
    sandbox.answer(&["approve"]);
    assert_contains(&verdict(at_prompt), "allow");
    sandbox.write("a", "");
    run_hook(&sandbox, "claude", &after("claude", event));
    assert_eq!(paths(&only_call(&sandbox)), ["a"]);
}

#[test]
fn a_step_that_nobody_ends_is_over_at_a_later_call() {
    let sandbox = recording();
    run_hook(&sandbox, "claude", &sandbox.bash("touch a"));
    sandbox.write("a", "");
    sandbox.ok(&["daemon", "stop"]);
    run_hook(&sandbox, "claude", &sandbox.bash("touch b"));
    let step = only_call(&sandbox);
    assert!(!step.is_running);
    assert_eq!(step.changes[0].certainty, Certainty::Shared);
}

#[test]
fn the_built_in_agent_ends_its_steps() {
    let sandbox = recording();
    let mut agent = sandbox.wire(&[shell("one", "touch a"), done()], &[]);
    agent.turn("go");
    assert!(!only_call(&sandbox).is_running);
}

#[test]
fn another_worktree_is_recorded_when_a_call_reaches_it() {
    let sandbox = recording();
    for words in ["init", "commit --allow-empty -m a", "worktree add ../other"] {
        sandbox.git(words);
    }
    sandbox.ok(&["exec", "--", "touch", "../other/a"]);
    assert_eq!(paths(&calls_in(&sandbox, "../other")[0]), ["a"]);
}

#[test]
fn without_a_checkpoint_a_call_asks_and_a_yes_lets_it_run() {
    let sandbox = recording();
    sandbox.write(FOLDER, "in the way");
    let mut running = start(&sandbox, "touch a");
    let request = sandbox.answer(&["approve"]);
    assert_contains(&request.to_string(), "no checkpoint could be taken");
    assert!(running.wait().unwrap().success());

    sandbox.ok(&["exec", "--session", "away", "--", "true"]);
    sandbox.ok(&["mode", "away", "afk"]);
    assert_contains(&sandbox.fails(&["exec", "--session", "away", "--", "touch", "b"]), "no checkpoint could be taken");
}

// In the sandbox

#[test]
fn the_sandbox_tells_its_writes_from_a_persons_even_to_a_new_daemon() {
    let Some(sandbox) = confining() else { return };
    sandbox.configure("checkpoints = false\n");
    let mut running = start(&sandbox, "touch a; until [ -e mine ]; do sleep 0.01; done; touch 'odd\tb'; rm 'odd\tb'");
    wait_until(|| sandbox.path("a").exists());
    assert!(kill("KILL", sandbox.daemon_pid().unwrap()));
    sandbox.write("mine", "");
    assert!(running.wait().unwrap().success());
    let step = only_call(&sandbox);
    assert_eq!(paths(&step), ["a"]);
    assert_eq!(step.changes[0].certainty, Certainty::Own);
}

fn repository() -> Option<Sandbox> {
    let sandbox = confining()?;
    sandbox.write(".gitignore", "*.log\n__pycache__\n.env\n");
    for name in ["src/credentials/a.py", "src/__pycache__/a.pyc", "logs/a.log", "api/.env", "notes.md"] {
        sandbox.write(name, "old");
    }
    for words in ["init", "add .", "commit -m a"] {
        sandbox.git(words);
    }
    Some(sandbox)
}

/// Too large for a checkpoint.
fn write_large(sandbox: &Sandbox, path: &str) {
    let file = std::fs::File::create(sandbox.write(path, "")).unwrap();
    file.set_len(Limits::default().file_bytes + 1).unwrap();
}

#[track_caller]
fn assert_asks(sandbox: &Sandbox, command: &str, reason: &str) {
    let checked = sandbox.rows(&["check", "--", command]).remove(0);
    assert_eq!(checked["verdict"], "ask", "{command}");
    assert_contains(string(&checked["reason"]), reason);
}

#[test]
fn what_a_checkpoint_holds_is_destroyed_unasked() {
    let Some(sandbox) = repository() else { return };
    let commands = ["rm -r src", "git reset --hard", "git checkout -- notes.md", "git restore .", "git clean -fd"];
    for command in commands {
        assert_eq!(sandbox.checked(command), "allow", "{command}");
    }
    assert!(!sandbox.path(FOLDER).exists());
    for command in commands {
        sandbox.write("notes.md", "new");
        sandbox.write("draft.md", "new");
        assert!(start(&sandbox, command).wait_with_output().unwrap().status.success(), "{command}");
        assert_contains(&calls_in(&sandbox, "")[0].description, command);
    }
}

#[test]
fn what_no_checkpoint_holds_still_asks_and_is_named() {
    let Some(sandbox) = repository() else { return };
    write_large(&sandbox, "logs/a.log");
    let mut running = start(&sandbox, "rm -r logs");
    assert_contains(&sandbox.answer(&["reject"]).to_string(), "`logs/a.log` (too large)");
    assert_eq!(running.wait().unwrap().code(), Some(126));

    sandbox.git("init vendor/clone");
    sandbox.write("server.pem", "key");
    write_large(&sandbox, "src/film");
    assert_asks(&sandbox, "rm src/film", "`src/film` (too large)");
    assert_asks(&sandbox, "rm -r api", "`api/.env` (may hold secrets)");
    assert_asks(&sandbox, "rm -r src", "`src/film` (too large)");
    assert_asks(&sandbox, "rm -r vendor", "`vendor/clone/.git` (a repository)");
    assert_asks(&sandbox, "git clean -fd", "`server.pem`");
    let others = ["git clean -fdx", "git stash drop", "git branch -D a", "git checkout -B a", "git switch -C a"];
    for command in
        others.into_iter().chain(["rm -r .", "rm -r .git", "rm -r \"$A\"", "git -C vendor/clone reset --hard"])
    {
        assert_asks(&sandbox, command, "");
    }
    assert_eq!(sandbox.checked("git reset --hard"), "allow");
    sandbox.git("add server.pem");
    assert_asks(&sandbox, "git reset --hard", "`server.pem`");
    assert_eq!(sandbox.checked("git restore notes.md"), "allow");
}

#[test]
fn history_judges_a_confined_call_as_confined() {
    let Some(sandbox) = repository() else { return };
    for command in ["touch b", "rm -r src"] {
        assert!(start(&sandbox, command).wait_with_output().unwrap().status.success(), "{command}");
    }
    assert_contains(&sandbox.ok(&["check", "--history"]), "0 of 2 past calls");
    let unconfined = sandbox.write("~/draft.toml", "default = 'ask'");
    assert_contains(&sandbox.ok(&["check", "--history", "--policy", &unconfined]), "2 of 2 past calls");
}

#[test]
fn an_ignored_file_is_destroyed_unasked_and_comes_back() {
    let Some(sandbox) = repository() else { return };
    sandbox.write("wipe.sh", "rm logs/a.log");
    for command in [
        "echo new > logs/a.log",
        "truncate -s 0 logs/a.log",
        "sed -i s/old/new/ logs/a.log",
        "sh wipe.sh",
        "rm -r logs",
    ] {
        sandbox.ok(&["exec", "--", "sh", "-c", command]);
        assert_contains(&sandbox.ok(&["undo"]), "logs/a.log");
        assert_eq!(sandbox.read("logs/a.log"), "old", "{command}");
    }
}

#[test]
fn an_ignored_folder_that_is_left_out_asks_or_is_named() {
    let Some(sandbox) = repository() else { return };
    sandbox.write(".gitignore", "data\n");
    for number in 0..=Limits::default().ignored_folder.paths {
        sandbox.write(&format!("data/{number}"), "old");
    }
    assert_asks(&sandbox, "echo new > data/1", "`data` (ignored by git, and not kept)");
    sandbox.ok(&["exec", "--", "sed", "-i", "s/old/new/", "data/1"]);
    assert_eq!(sandbox.rows(&["undo"])[0]["uncovered"], json!(["data"]));
}

#[test]
fn a_database_is_not_replaced_under_its_server() {
    let sandbox = recording();
    sandbox.write(".gitignore", "app.db*\n");
    let open = || rusqlite::Connection::open(sandbox.path("app.db")).unwrap();
    let server = open();
    server.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE kept (a)").unwrap();
    let mut running = start(&sandbox, "touch source; until [ -e ~/go ]; do sleep 0.01; done");
    wait_until(|| sandbox.path("source").exists());
    server.execute_batch("DROP TABLE kept").unwrap();
    sandbox.write("~/go", "");
    assert!(running.wait().unwrap().success());
    let id = only_call(&sandbox).id;

    assert_contains(&sandbox.ok(&["undo"]), "in use or were changed later:\n  app.db");
    assert!(!sandbox.path("source").exists());
    drop(server);
    std::fs::rename(sandbox.path("app.db"), sandbox.path("~/moved.db")).unwrap();
    sandbox.ok(&["undo", &id]);
    assert!(open().table_exists(None, "kept").unwrap());
}

#[test]
fn overwriting_a_file_that_no_checkpoint_holds_asks() {
    let Some(sandbox) = repository() else { return };
    sandbox.write(".git/info/exclude", "*.db\n");
    sandbox.write("a.db", "new");
    write_large(&sandbox, "logs/a.db");
    write_large(&sandbox, "src/__pycache__/large");
    for command in [
        "cp notes.md logs/a.db",
        "mv notes.md logs/a.db",
        "cp a.db logs",
        "mv -t logs a.db",
        "make > logs/a.db",
        "make &> logs/a.db",
        "{ make; } >| logs/a.db",
        "make | tee logs/a.db",
        "truncate -s 0 logs/a.db",
        "unlink logs/a.db",
    ] {
        assert_asks(&sandbox, command, "`logs/a.db` (too large)");
    }
    let harmless = [
        "make > a.db",
        "make > src/__pycache__/large",
        "make >> logs/a.db",
        "make &>> logs/a.db",
        "make | tee -a logs/a.db",
        "cp -n a.db logs",
        "cp a.db b.db",
        "mv a.db b.db",
        "mv *.db src",
        "mv -t src a.db",
        "cp a.db notes.md",
    ];
    for command in harmless {
        assert_eq!(sandbox.checked(command), "allow", "{command}");
    }
}

#[test]
fn a_large_log_or_build_output_is_written_anew_unasked() {
    let Some(sandbox) = repository() else { return };
    sandbox.write(".git/info/exclude", "/target\ndist/*\n");
    for file in ["out.log", "target/debug/report", "dist/app.js", "store/000003.log"] {
        write_large(&sandbox, file);
    }
    for command in [
        "make > out.log 2>&1",
        "make | tee out.log",
        "truncate -s 0 out.log",
        "make > target/debug/report",
        "make > dist/app.js",
        "cp notes.md dist/app.js",
    ] {
        assert_eq!(sandbox.checked(command), "allow", "{command}");
    }
    assert_asks(&sandbox, "make > store/000003.log", "too large");
}

#[test]
fn an_ignored_file_that_may_come_into_reach_asks() {
    let Some(sandbox) = repository() else { return };
    sandbox.write("lib/build/a.py", "");
    write_large(&sandbox, "logs/a.log");
    write_large(&sandbox, "lib/build/mine.log");
    assert_asks(&sandbox, "rm -r lib", "`lib/build/mine.log`");
    std::fs::remove_dir_all(sandbox.path("lib")).unwrap();
    for command in [
        "git reset --hard && git clean -fd",
        "mv logs/a.log src/ && rm -r src",
        "git reset --hard HEAD~1",
        "git restore --source=other logs",
        "git rm -rf logs",
        "rm logs/a.log",
        "rm -f logs/*.log",
    ] {
        assert_asks(&sandbox, command, "`logs/a.log`");
    }
    assert_eq!(sandbox.checked("rm notes.md src/__pycache__/a.pyc"), "allow");

    std::fs::remove_file(sandbox.path("notes.md")).unwrap();
    write_large(&sandbox, "notes.md/b.log");
    assert_asks(&sandbox, "git reset --hard", "`notes.md/b.log`");
}

#[test]
fn a_running_call_is_not_undone_and_a_persons_mode_is_not_its_own() {
    let Some(sandbox) = repository() else { return };
    let mut running = start(&sandbox, "chmod 700 logs; touch a; until [ -x notes.md ]; do sleep 0.01; done");
    wait_until(|| sandbox.path("a").exists());
    assert_contains(&sandbox.fails(&["undo"]), "may still be running");
    assert!(sandbox.program("chmod", &["+x", "notes.md"]).status().unwrap().success());
    assert!(running.wait().unwrap().success());
    assert_eq!(paths(&only_call(&sandbox)), ["a", "logs"]);
}

#[test]
fn an_undo_brings_back_what_was_destroyed_unasked() {
    let Some(sandbox) = repository() else { return };
    sandbox.write("notes.md", "not committed");
    sandbox.ok(&["exec", "--", "git", "reset", "--hard"]);
    assert_eq!(sandbox.read("notes.md"), "old");
    sandbox.ok(&["undo"]);
    assert_eq!(sandbox.read("notes.md"), "not committed");
}

// The commands

#[test]
fn calls_are_listed_shown_and_undone_one_after_another() {
    let sandbox = recording();
    sandbox.write("a", "first\n");
    for text in ["second", "third"] {
        sandbox.ok(&["exec", "--", "sh", "-c", &format!("echo {text} > a")]);
    }
    let steps = sandbox.rows(&["changes"]);
    let earlier = string(&steps[1]["id"]);
    let diff = sandbox.ok(&["changes", &earlier[earlier.len() - 8..]]);
    assert_contains(&diff, "- first");
    assert_contains(&diff, "+ second");
    let refused = sandbox.command(&["undo", earlier]).output().unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&refused.stdout), "`sayso changes` lists:\n  a\n");

    sandbox.ok(&["undo"]);
    let undone = sandbox.rows(&["undo"]).remove(0);
    assert_eq!(sandbox.read("a"), "first\n");
    assert_contains(&sandbox.fails(&["undo"]), "no call here has changes left");
    assert_contains(&sandbox.ok(&["log", "--all"]), "undo");
    sandbox.ok(&["undo", string(&undone["id"])]);
    assert_eq!(sandbox.read("a"), "second\n");
}

#[test]
fn a_session_is_undone_without_the_work_of_another() {
    let sandbox = recording();
    for (session, file) in [("one", "a"), ("two", "b"), ("one", "c")] {
        sandbox.ok(&["exec", "--session", session, "--", "touch", file]);
    }
    sandbox.ok(&["undo", "--session", "one"]);
    assert!(!sandbox.path("a").exists());
    assert!(sandbox.path("b").exists());
    assert!(!sandbox.path("c").exists());
}

#[test]
fn a_newly_named_credentials_file_is_stored_no_more() {
    let sandbox = recording();
    let login = sandbox.write("nats/login", "to come");
    sandbox.ok(&["exec", "--", "touch", "a"]);
    let silent_broker = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let team = format!("[team]\nurl = 'nats://{}'\ncredentials = {login:?}", silent_broker.local_addr().unwrap());
    sandbox.configure(&format!("checkpoints = true\n{team}"));
    sandbox.write("nats/login", "walnut");
    sandbox.ok(&["exec", "--", "touch", "b"]);

    let checkpoints = Checkpoints::new(sandbox.path(FOLDER), Limits::default(), Arc::new(|_, _| false));
    let workspace = checkpoints.of(&sandbox.path("").canonicalize().unwrap()).unwrap();
    let steps = workspace.lock().steps(|_| true, 100).unwrap();
    let change = steps.iter().flat_map(|step| &step.changes).find(|change| change.path.ends_with("login")).unwrap();
    assert_eq!(change.new.map(|version| version.kind), Some(Kind::Secret));
}
