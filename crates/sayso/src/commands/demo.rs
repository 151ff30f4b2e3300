//! `sayso demo`: the real agent and gate on a scripted model, in a temporary folder with a home of its own.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use sayso_agent::{BuiltinAgent, Model, Options};
use sayso_gate::{Approval, ApprovalRuntime, Filter, Gate, Home, Pick, Record, Session, Undo, Which, probe_sandbox};
use sayso_wire::WireServer;
use serde::Serialize;
use serde_json::{Value, json};

use super::agent::chat::{Chat, Person};
use crate::inboxes::terminal::paint::print_lines;
use crate::inboxes::view::changes::undone_lines;
use crate::inboxes::view::{block_lines, stored};
use crate::inboxes::web::serve_gate;
use crate::output::{print_table, say};
use crate::process::{Interrupt, termination};

pub const EXAMPLES: &str = "\
Examples:
  sayso demo
  sayso demo --web";

const PROMPT: &str = "Get this project ready for release.";
const SANDBOX_PROMPT: &str = "Now run the release script.";
const MISTAKE_PROMPT: &str = "Clear away the drafts.";
const RECORDS_SHOWN: usize = 100;
const FILES: [(&str, &str); 7] = [
    ("greet.sh", "#!/bin/sh\n# Greets someone by name.\necho \"Helo, $1\"\n"),
    ("release.sh", RELEASE_SCRIPT),
    ("tidy.sh", "# It was meant to be draft-*.md.\nrm -f draft- *.md\n"),
    ("README.md", "# greet\n\nRun `sh greet.sh NAME`.\n"),
    (".env", "GREETING_TOKEN=made-up\n"),
    ("build/old.log", "an old build\n"),
    (".sayso/policy.toml", "deny = [{ rule = \"Bash(git push *)\", reason = \"Releases go through review\" }]\n"),
];
/// No reading of the command `sh release.sh` could tell that it does this.
const RELEASE_SCRIPT: &str = "\
mkdir -p out && cp greet.sh out/ && echo 'Built out/greet.sh.'
grep -q made-up .env 2>/dev/null || echo 'The token in .env is out of reach.'
(echo 'allow = [\"Bash\"]' >> .sayso/policy.toml) 2>/dev/null || echo 'The policy cannot be changed.'
";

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
    let sandbox = probe_sandbox(&home);
    let confined = if sandbox.is_ok() { sandbox_script() } else { Vec::new() };
    let model = Model::scripted([script(), confined, mistake_script()].concat());
    let options = Options { sandbox: Some(home.clone()), ..Options::new(Ok(model), root.join("sessions.db")) };
    let agent = BuiltinAgent::new(approval.clone(), options)?;
    let person = who_answers(&args);

    say!("A scripted agent is about to work in {}.", project.display());
    say!("The gate is real, and nothing outside that folder is touched.");
    invite(person, gate.clone(), &home).await?;
    let mut chat = Chat::start(WireServer::new(agent, approval.clone()), gate.clone(), person);
    // Ctrl-C ends only the turn.
    tokio::select! {
        ended = play(&mut chat, &approval, &home, sandbox) => ended?,
        _ = termination(Interrupt::IsHandled) => return Ok(()),
    };
    show_decisions(gate.log(Filter::default(), RECORDS_SHOWN).await?)
}

/// `sandbox` says why none can start.
async fn play(chat: &mut Chat, approval: &Approval, home: &Home, sandbox: Result<(), String>) -> Result<()> {
    if !chat.turn(PROMPT).await? {
        return Ok(());
    }
    if let Err(why) = sandbox {
        say!("\nThe sandbox would spare you most of those questions, but it cannot start here: {why}");
        std::fs::write(home.config_file(), "checkpoints = true\n")?;
        std::fs::write(home.policy_file(), "allow = [\"Bash(sh tidy.sh)\"]\n")?;
        say!("\nNow with `checkpoints = true`, and a rule that allows a script with a mistake in it.\n");
    } else {
        std::fs::write(home.policy_file(), "default = \"sandbox\"\n")?;
        say!("\nNow with `default = \"sandbox\"`. A script runs unasked, and the kernel holds it to the same rules.\n");
        if !chat.turn(SANDBOX_PROMPT).await? {
            return Ok(());
        }
        say!("\nThe next script has a mistake in it.\n");
    }
    if chat.turn(MISTAKE_PROMPT).await? {
        undo_mistake(approval.gate().as_ref(), approval.session().cwd).await?;
    }
    Ok(())
}

async fn undo_mistake(gate: &dyn Gate, project: PathBuf) -> Result<()> {
    let readme = project.join("README.md");
    let pick = Pick { folders: vec![project], which: Which::Last };
    say!("\nThat deleted README.md, which was never committed. `sayso changes` shows it:\n");
    print_lines(block_lines(&gate.diff(pick.clone()).await?.display, None))?;
    say!("\nAnd `sayso undo` takes it back:\n");
    print_lines(undone_lines(&gate.undo(Undo { by: "demo".to_owned(), ..Undo::of(pick) }).await?))?;
    ensure!(readme.exists(), "the undo did not bring {} back", readme.display());
    say!("\nREADME.md is back.");
    Ok(())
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
    say!("\nNext: `sayso install claude --sandbox` (--help lists the other agents), then `sayso inbox`.");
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

fn sandbox_script() -> Vec<String> {
    vec![shell("release", "sh release.sh"), text("It ran with no question, and reached only what it may.")]
}

fn mistake_script() -> Vec<String> {
    vec![shell("drafts", "sh tidy.sh"), text("The drafts are gone.")]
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
