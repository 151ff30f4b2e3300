//! Each way into the sandbox, and what a confined command asks on its way out.

mod asking;
mod claude;
mod exec;
mod rewriting;
mod setup;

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

fn bash(sandbox: &Sandbox, script: &str) -> Output {
    sandbox.program("bash", &["-c", script]).output().unwrap()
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

const CLAUDE_SETTINGS: &str = "~/.claude/settings.json";
const PREFIX: &str = "~/.local/share/sayso/sayso-prefix";

fn with_claude() -> Option<Sandbox> {
    let sandbox = furnished()?;
    sandbox.ok(&["install", "claude", "--sandbox"]);
    Some(sandbox)
}
