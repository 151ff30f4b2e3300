//! `sayso demo`: the real agent and gate on a scripted model, in a temporary folder with a home of its own.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;
use sayso_agent::{BuiltinAgent, Model, Options};
use sayso_gate::{Approval, ApprovalRuntime, Filter, Home, Record, Session};
use sayso_wire::WireServer;
use serde_json::{Value, json};

use super::agent::chat::{Chat, Person};
use crate::inboxes::view::stored;
use crate::output::say;
use crate::process::termination;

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

fn script() -> Vec<String> {
    let call = |id: &str, name: &str, arguments: Value| {
        format!("tool_call: {}", json!({ "id": id, "name": name, "arguments": arguments.to_string() }))
    };
    let shell = |id: &str, command: &str| call(id, "Shell", json!({ "command": command }));
    let helper = |id: &str, task: &str| call(id, "Agent", json!({ "description": task, "prompt": task }));
    let text = |words: &str| format!("text: {words}");
    let steps = [
        vec![text("First a look around. Reading needs no approval."), shell("look", "ls && grep -n Helo greet.sh")],
        vec![
            text("Three helpers will work at once."),
            helper("fix", "fix the typo"),
            helper("package", "package it"),
            helper("tidy", "tidy up"),
        ],
        vec![call("edit", "StrReplaceFile", json!({ "path": "greet.sh", "edit": { "old": "Helo", "new": "Hello" } }))],
        vec![shell("dist", "mkdir -p dist && ls dist"), shell("docs", "mkdir -p docs")],
        vec![
            shell("clean", "du -sh build && rm -rf build"),
            shell("secret", "cat .env"),
            shell("push", "git push origin main"),
        ],
    ];
    // The helpers finish in the order that the person answers, so their reports are all alike.
    let reports = std::iter::repeat_n(text("My part is over."), 3);
    steps
        .into_iter()
        .map(|lines| lines.join("\n"))
        .chain(reports)
        .chain([text("The helpers are back, and that is all.")])
        .collect()
}

fn furnish(project: &Path) -> std::io::Result<()> {
    FILES.iter().try_for_each(|(name, text)| {
        let file = project.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(project))?;
        std::fs::write(file, text)
    })
}

pub async fn run(args: Args) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("sayso-demo-").tempdir()?;
    let root = folder.path().canonicalize()?;
    let (project, home) = (root.join("greet"), Home::in_folder(&root.join("sayso"), root.join("home")));
    furnish(&project)?;
    // An empty one keeps the workspace here even if the temporary folder is inside a repository.
    std::fs::create_dir(project.join(".git"))?;
    let gate = ApprovalRuntime::open(home.clone())?.shared();
    let approval = Approval::new(gate.clone(), Session::new("demo", "demo", &project));
    let agent =
        BuiltinAgent::new(approval.clone(), Options::new(Ok(Model::scripted(script())), root.join("sessions.db")))?;
    let person = match (args.web, std::io::stdin().is_terminal()) {
        (true, _) => Person::Absent,
        (_, true) => Person::Keyboard,
        (_, false) => Person::PipedLines,
    };
    say!(
        "A scripted agent is about to work in {}.\nThe gate is real, and nothing outside that folder is touched.",
        project.display()
    );
    if person == Person::PipedLines {
        say!(
            "Each line of input answers one request: y approves, s approves for the session, anything else rejects.\n"
        );
    } else {
        say!(
            "You can answer in the web inbox{}: {}\n",
            if args.web { "" } else { " too" },
            crate::inboxes::web::serve_gate(gate.clone(), &home).await?
        );
    }
    tokio::select! {
        ended = Chat::start(WireServer::new(agent, approval), person).once("Get this project ready for release.") => ended?,
        _ = termination(false) => return Ok(()),
    };
    let mut records: Vec<Record> = gate.log(Filter::default(), 100).await?;
    records.retain(|record| record.tool_name != "Agent");
    say!("\nWhat was decided, from the audit log:\n");
    let row = |record: &Record| [stored::result_of(record).to_owned(), stored::decider(record), stored::what(record)];
    crate::output::print_table(["RESULT", "BY", "CALL"], records.iter().rev().map(row))?;
    say!("\nNext: `sayso install claude` (or codex, gemini, kimi, opencode), then `sayso inbox`.");
    Ok(())
}
