//! The front-ends that a terminal shows.

use std::process::Child;

use crate::support::peer::{done, shell};
use crate::support::pty::Terminal;
use crate::support::{Sandbox, column, kill, string, verdict, wait_until};

const CTRL_D: &str = "\u{4}";
/// Clears the line.
const CTRL_U: &str = "\u{15}";
const ENTER: &str = "\r";
const ESC: &str = "\u{1b}";

fn open_inbox(sandbox: &Sandbox) -> Terminal {
    let inbox = Terminal::of_size(sandbox, &["inbox"], 80, 24);
    inbox.wait_for("1 Inbox");
    inbox
}

/// Makes a call that waits, and waits until the inbox lists it.
fn hold(sandbox: &Sandbox, inbox: &Terminal, command: &str) -> Child {
    let hook = sandbox.hook(&["claude", "--wait"], &sandbox.bash(command));
    inbox.wait_for(command);
    hook
}

#[test]
fn the_inbox_answers_a_hook_and_gives_the_terminal_back() {
    let sandbox = Sandbox::new();
    let mut inbox = Terminal::start(&sandbox, &["inbox"]);
    inbox.wait_for("sayso install claude");
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("make test # \u{1b}]0;title\u{7}"));
    inbox.wait_for("<ESC>]0;title");
    inbox.press_until("p", || inbox.shows("allow for this project"));
    inbox.press(&format!("{CTRL_U}Bash(make *)\r"));
    assert_eq!(verdict(held), "allow");
    assert_eq!(column(&sandbox.rows(&["grants"]), "rule"), ["Bash(make *)"]);

    let held = sandbox.hook(&["codex", "--wait"], &sandbox.bash("cargo test"));
    sandbox.answer(&["reject"]);
    inbox.wait_for("cargo test: rejected in the shell");
    assert_eq!(verdict(held), "deny");
    inbox.press("q");
    assert_eq!(inbox.exit_code(), 0);
    wait_until(|| !inbox.screen.lock().screen().alternate_screen());
}

#[test]
fn the_agent_asks_in_its_terminal() {
    let sandbox = Sandbox::new();
    let config = sandbox.scripted(&[shell("a", "touch made"), done()]);
    let mut agent = Terminal::start(&sandbox, &["agent", "--config-file", &config]);
    agent.wait_for("\n>");
    agent.press("go\r");
    agent.wait_for("always: allow Bash(touch *)");
    agent.press_until("y", || sandbox.path("made").exists());
    agent.press_until(CTRL_D, || agent.shows("sayso agent --session"));
    assert_eq!(agent.exit_code(), 0);
}

#[test]
fn exec_asks_on_its_terminal_and_in_the_inbox_at_once() {
    let sandbox = Sandbox::new();
    let mut exec = Terminal::start(&sandbox, &["exec", "--", "touch", "made"]);
    exec.wait_for("approve once");
    sandbox.pending(1);
    exec.press_until("n", || exec.shows("rejected by terminal"));
    assert_eq!(exec.exit_code(), 126);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn exec_with_piped_input_asks_on_its_terminal_and_leaves_the_input_to_the_command() {
    let sandbox = Sandbox::new();
    let mut exec = Terminal::with_input(&sandbox, &["exec", "--", "tee", "made"], "no, not a key");
    exec.wait_for("approve once");
    exec.press_until("y", || sandbox.path("made").exists());
    assert_eq!(exec.exit_code(), 0);
    assert_eq!(sandbox.read("made"), "no, not a key");
}

#[test]
fn words_for_a_request_that_ends_elsewhere_decide_nothing() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    let first = hold(&sandbox, &inbox, "make one");
    let second = hold(&sandbox, &inbox, "make two");
    inbox.press_for("f", "What should it do instead?");
    sandbox.ok(&["reject", string(&sandbox.pending(2)[0]["id"])]);
    inbox.wait_for("It has ended: rejected in the shell");
    inbox.press_for("a\r", "│ aa");
    inbox.press_for("y", "ay");
    assert_eq!(sandbox.rows(&["grants"]).len(), 0);
    assert_eq!(verdict(first), "deny");

    inbox.press_for(ESC, "Bash(make two *)");
    inbox.press_for("n", "make two: rejected by inbox");
    assert_eq!(verdict(second), "deny");
}

#[test]
fn a_paste_without_brackets_presses_no_key() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    let held = hold(&sandbox, &inbox, "make one");
    inbox.press_for("f", "What should it do instead?");
    inbox.press_for("use pnpm\ryes\r", "use pnpm yes");
    inbox.press_for(ENTER, "rejected by inbox");
    assert_eq!(verdict(held), "deny");
    assert_eq!(sandbox.rows(&["log"])[0]["feedback"], "use pnpm yes");
}

#[test]
fn a_draft_outlives_the_daemon() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    let first = hold(&sandbox, &inbox, "make one");
    let second = hold(&sandbox, &inbox, "make two");
    inbox.press_for("f", "What should it do instead?");
    inbox.press_for("use pnpm", "use pnpm");
    assert!(kill("KILL", sandbox.daemon_pid().unwrap()));
    inbox.wait_for("it is waiting again");
    inbox.press_for(ENTER, "make one: rejected by inbox");
    assert_eq!(verdict(first), "deny");
    assert_eq!(sandbox.rows(&["log"])[0]["feedback"], "use pnpm");
    sandbox.answer(&["approve"]);
    assert_eq!(verdict(second), "allow");
}

#[test]
fn a_rule_is_checked_as_it_is_typed_and_can_lapse_or_deny() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    let held = hold(&sandbox, &inbox, "cargo test");
    inbox.press_for("t", "✓ covers this call");
    inbox.press(&format!("\t{CTRL_U}Bash(cargo tset *){ENTER}"));
    inbox.wait_for("✗ Bash(cargo tset *) would cover no part");
    inbox.press(&format!("{CTRL_U}Bash(cargo *)"));
    inbox.press_for(ENTER, "granting Bash(cargo *)");
    assert_eq!(verdict(held), "allow");

    let held = hold(&sandbox, &inbox, "make one");
    inbox.press_for("P", "✓ denies this call");
    inbox.press_for(ENTER, "make one: rejected");
    assert_eq!(verdict(held), "deny");
    assert_eq!(sandbox.call("make one", &[]), "deny");
    inbox.press_for("3", "(1h left) Bash(cargo *)");
    inbox.wait_for("deny Bash(make");
}

#[test]
fn an_exact_rule_is_shown_in_words() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    let held = hold(&sandbox, &inbox, "python3 -c 'print(1)'");
    inbox.press_for("s", "exactly this command (or type a rule");
    assert!(!inbox.shows("sha256"));
    inbox.press_for(ENTER, "granting exactly");
    assert_eq!(verdict(held), "allow");
}

#[test]
fn amending_to_something_grave_takes_a_second_enter() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    let held = hold(&sandbox, &inbox, "make one");
    inbox.press_for("e", "Approve this command in its place");
    inbox.press_for(CTRL_U, "the new command is empty");
    // The hook only passes a verdict on, so nothing runs this.
    inbox.press("git reset --hard");
    inbox.wait_for("because it runs git reset");
    inbox.press_for(ENTER, "Enter again does it anyway");
    sandbox.answer(&["reject"]);
    assert_eq!(verdict(held), "deny");
}

#[test]
fn a_denial_from_the_shell_says_how_to_revoke_it() {
    let sandbox = Sandbox::new();
    let held = sandbox.hook(&["claude", "--wait"], &sandbox.bash("git push origin main"));
    let said = sandbox.ok(&["reject", string(&sandbox.pending(1)[0]["id"]), "--for", "always"]);
    let wanted = "In every project, deny Bash(git push *) holds from now on. `sayso revoke 1` ends it.";
    assert!(said.contains(wanted), "{said}");
    assert_eq!(verdict(held), "deny");
}

#[test]
fn exec_runs_the_command_as_it_is_edited() {
    let sandbox = Sandbox::new();
    let mut exec = Terminal::start(&sandbox, &["exec", "--", "touch", "made"]);
    exec.press_for("e", "Approve this command in its place");
    exec.press_for("-too", "touch made-too");
    exec.press_until(ENTER, || sandbox.path("made-too").exists());
    assert_eq!(exec.exit_code(), 0);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_word_at_a_prompt_does_not_approve_by_its_first_letter() {
    let sandbox = Sandbox::new();
    let mut exec = Terminal::start(&sandbox, &["exec", "--", "touch", "made"]);
    exec.wait_for("approve once");
    exec.type_out("yof");
    exec.wait_for("What should it do instead?");
    exec.press_for(ENTER, "rejected by terminal");
    assert_eq!(exec.exit_code(), 126);
}

#[test]
fn exec_keeps_the_terminal_from_words_for_a_request_that_has_ended() {
    let sandbox = Sandbox::new();
    let mut exec = Terminal::start(&sandbox, &["exec", "--", "touch", "made"]);
    exec.press_for("f", "What should it do instead?");
    sandbox.answer(&["reject"]);
    exec.wait_for("What you type decides nothing");
    exec.press_for(ESC, "sayso: ");
    assert_eq!(exec.exit_code(), 126);
}

#[test]
fn the_agent_asks_nothing_more_of_somebody_who_is_still_typing() {
    let sandbox = Sandbox::new();
    let config = sandbox.scripted(&[shell("a", "touch one"), shell("b", "touch two"), done()]);
    let agent = Terminal::start(&sandbox, &["agent", "--config-file", &config, "-p", "go"]);
    agent.wait_for("approve once");
    agent.press_for("f", "What should it do instead?");
    sandbox.answer(&["approve"]);
    agent.wait_for("What you type decides nothing");
    agent.press("y");
    agent.press_for(ESC, "touch two");
    agent.press_for("n", "rejected by terminal");
    assert!(!sandbox.path("two").exists());
}

#[test]
fn history_finds_an_early_call_and_keeps_up() {
    let sandbox = Sandbox::new();
    verdict(sandbox.hook(&["codex"], &sandbox.bash("ls early")));
    sandbox.call("ls late", &[]);
    let inbox = open_inbox(&sandbox);
    inbox.press_for("2", "1 of 2 calls");
    sandbox.call("ls latest", &[]);
    inbox.wait_for("2 of 3 calls");
    inbox.press_for("a", "Which agent?");
    inbox.press("jj");
    inbox.press_for(ENTER, "Only codex");
    inbox.wait_for("1 of 1 call ");
    inbox.wait_for("ls early");
}

#[test]
fn sessions_keep_up_and_take_a_mode_for_a_time() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    let inbox = open_inbox(&sandbox);
    inbox.press_for("4", "claude   manual");
    sandbox.ok(&["mode", "s1", "yolo"]);
    inbox.wait_for("claude   yolo");
    inbox.press_for("t", "to yolo for a time");
    inbox.press_for("\t", "to afk for a time");
    inbox.press_for(ENTER, "afk 1h left");
    inbox.press_for("Y", "is in yolo mode for 1h");
    inbox.wait_for("yolo 1h left");
    inbox.wait_for("last call ");
    inbox.press_for("M", "is in manual mode.");
    inbox.press_for("Y", "with no time limit");
    inbox.press_for("1", "Nothing is waiting.");
    assert!(!inbox.shows("To connect one"));
}

#[test]
fn only_yolo_and_afk_are_offered_for_a_time_and_plan_mode_is_said_to_come_back() {
    let sandbox = Sandbox::new();
    sandbox.call("ls", &[]);
    sandbox.ok(&["mode", "s1", "plan"]);
    let inbox = open_inbox(&sandbox);
    inbox.press_for("4", "claude   plan");

    inbox.press_for("t", "to yolo for a time");
    inbox.press_for("\t", "to afk for a time");
    inbox.press("\t");
    inbox.wait_for("to yolo for a time");
    inbox.press_for(ENTER, "Its mode goes back to plan");
}

#[test]
fn coming_back_lists_what_was_refused() {
    let sandbox = Sandbox::new();
    let inbox = open_inbox(&sandbox);
    inbox.press_for("z", "Go away");
    inbox.press_for(ENTER, "You are away");
    assert_eq!(verdict(sandbox.hook(&["claude", "--wait"], &sandbox.bash("make one"))), "deny");
    inbox.press_for("b", "Refused while you were away: 1 call");
    inbox.wait_for("make one");
}
