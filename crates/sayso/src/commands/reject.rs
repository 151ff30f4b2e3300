//! `sayso reject`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Answer, Home};

use super::shared::answer;
use super::shared::term::Term;

pub const EXAMPLES: &str = "\
Examples:
  sayso reject 3f9a61c2 -m 'Use pnpm'
  sayso reject 3f9a61c2 --for project --rule 'Bash(npm *)'";

#[derive(clap::Args)]
pub struct Args {
    /// As `sayso pending` shows it
    id: String,
    /// Tell the agent what to do instead
    #[arg(short, long)]
    message: Option<String>,
    /// Also deny such calls: for the session, the project, always, or in this project for a span such as 1h
    #[arg(long = "for", value_name = "SCOPE|SPAN", value_parser = Term::parse)]
    term: Option<Term>,
    /// Deny this rule in place of the suggested ones. Without --for, for the session
    #[arg(long)]
    rule: Vec<String>,
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    let mut answer = Answer::reject(&args.id, args.message);
    if let Some(term) = Term::of_options(args.term, &args.rule) {
        answer = term.applied_to(Answer { denies: true, ..answer }, args.rule);
    }
    answer::send(answer, home).await
}
