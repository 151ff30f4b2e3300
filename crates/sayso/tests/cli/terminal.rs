//! The front-ends that a terminal shows.

use crate::support::peer::{done, shell};
use crate::support::pty::Terminal;
use crate::support::{Sandbox, column, verdict, wait_until};

const CTRL_D: &str = "\u{4}";
/// Clears the line.
const CTRL_U: &str = "\u{15}";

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
    inbox.wait_for("cargo test: rejected by command line");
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
