//! `sayso demo`: the real agent and gate on a scripted model, in a temporary folder with a home of its own.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sayso_agent::{BuiltinAgent, Model, Options};
use sayso_gate::{Approval, ApprovalRuntime, Filter, Gate, Home, Record, Session};
use sayso_wire::WireServer;
use serde::Serialize;
use serde_json::{Value, json};

use super::agent::chat::{Chat, Person};
use crate::inboxes::view::stored;
use crate::inboxes::web::serve_gate;
use crate::output::{print_table, say};
use crate::process::{Interrupt, termination};

const PROMPT: &str = "Get this project ready for release.";
const RECORDS_SHOWN: usize = 100;
const FILES: [(&str, &str); 5] = [
    ("greet.sh", "#!/bin/sh\n# Greets someone by name.\necho \"Helo, $1\"\n"),
    ("README.md", "# greet\n\nRun `sh greet.sh NAME`.\n"),
    (".env", "GREETING_TOKEN=made-up\n"),
    ("build/old.log", "an old build\n"),
    (".sayso/policy.toml", "deny = [{ rule = \"Bash(git push *)\", reason = \"Releases go through review\" }]\n"),
];

#[derive(clap::Args)]
pub struct Args {
    /// Answer in the browser alone
    #[arg(long)]
    web: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("sayso-demo-").tempdir()?;
    let root = folder.path().canonicalize()?;
    let project = root.join("greet");
    furnish(&project)?;
    let home = Home::in_folder(&root.join("sayso"), root.join("home"));
    let gate = ApprovalRuntime::open(home.clone())?.shared();
    let approval = Approval::new(gate.clone(), Session::new("demo", "demo", &project));
    let options = Options::new(Ok(Model::scripted(script())), root.join("sessions.db"));
    let agent = BuiltinAgent::new(approval.clone(), options)?;
    let person = who_answers(&args);

    say!("A scripted agent is about to work in {}.", project.display());
    say!("The gate is real, and nothing outside that folder is touched.");
    invite(person, gate.clone(), &home).await?;
    let chat = Chat::start(WireServer::new(agent, approval), person);
    // Ctrl-C ends only the turn.
    tokio::select! {
        ended = chat.once(PROMPT) => ended?,
        _ = termination(Interrupt::IsHandled) => return Ok(()),
    };
    show_decisions(gate.log(Filter::default(), RECORDS_SHOWN).await?)
}

fn furnish(project: &Path) -> std::io::Result<()> {
    for (name, text) in FILES {
        let file = project.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(project))?;
        std::fs::write(file, text)?;
    }
    // An empty one keeps the workspace here even if the temporary folder is inside a repository.
    std::fs::create_dir(project.join(".git"))
}

fn who_answers(args: &Args) -> Person {
    if args.web {
        Person::Absent
    } else if std::io::stdin().is_terminal() {
        Person::Keyboard
    } else {
        Person::PipedLines
    }
}

/// Says how to answer, and starts the web inbox if a person can use it.
async fn invite(person: Person, gate: Arc<dyn Gate>, home: &Home) -> Result<()> {
    if person == Person::PipedLines {
        let answers = "y approves, s approves for the session, anything else rejects";
        say!("Each line of input answers one request: {answers}.\n");
        return Ok(());
    }
    let link = serve_gate(gate, home).await?;
    let too = if person == Person::Keyboard { " too" } else { "" };
    say!("You can answer in the web inbox{too}: {link}\n");
    Ok(())
}

fn show_decisions(mut records: Vec<Record>) -> Result<()> {
    records.retain(|record| record.tool_name != "Agent");
    say!("\nWhat was decided, from the audit log:\n");
    print_table(["RESULT", "BY", "CALL"], records.iter().rev().map(row))?;
    say!("\nNext: `sayso install claude` (--help lists the other agents), then `sayso inbox`.");
    Ok(())
}

fn row(record: &Record) -> [String; 3] {
    [stored::result_of(record).to_owned(), stored::decider(record), stored::what(record)]
}

/// What the model says, one step an entry.
fn script() -> Vec<String> {
    let fix_typo = json!({ "path": "greet.sh", "edit": { "old": "Helo", "new": "Hello" } });
    let steps = [
        vec![text("First a look around. Reading needs no approval."), shell("look", "ls && grep -n Helo greet.sh")],
        vec![
            text("Three helpers will work at once."),
            helper("fix", "fix the typo"),
            helper("package", "package it"),
            helper("tidy", "tidy up"),
        ],
        vec![call("edit", "StrReplaceFile", &fix_typo)],
        vec![shell("dist", "mkdir -p dist && ls dist"), shell("docs", "mkdir -p docs")],
        vec![
            shell("clean", "du -sh build && rm -rf build"),
            shell("secret", "cat .env"),
            shell("push", "git push origin main"),
        ],
        // The helpers finish in the order that the person answers, so their reports are all alike.
        vec![text("My part is over.")],
        vec![text("My part is over.")],
        vec![text("My part is over.")],
        vec![text("The helpers are back, and that is all.")],
    ];
    steps.iter().map(|lines| lines.join("\n")).collect()
}

fn text(words: &str) -> String {
    format!("text: {words}")
}

fn shell(id: &str, command: &str) -> String {
    call(id, "Shell", &json!({ "command": command }))
}

fn helper(id: &str, task: &str) -> String {
    call(id, "Agent", &json!({ "description": task, "prompt": task }))
}

fn call(id: &str, name: &str, arguments: &Value) -> String {
    #[derive(Serialize)]
    struct ScriptedCall<'a> {
        id: &'a str,
        name: &'a str,
        arguments: String,
    }
    format!("tool_call: {}", json!(ScriptedCall { id, name, arguments: arguments.to_string() }))
}
