//! `sayso approve`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Answer, Home, Reply};

use super::shared::answer;
use super::shared::term::Term;

pub const EXAMPLES: &str = "\
Examples:
  sayso approve 3f9a61c2
  sayso approve 3f9a61c2 --for 1h
  sayso approve 3f9a61c2 --for project --rule 'Bash(cargo *)'
  sayso approve 3f9a61c2 --command 'git push --force-with-lease'";

#[derive(clap::Args)]
pub struct Args {
    /// As `sayso pending` shows it
    id: String,
    /// Also grant the suggested rules: for the session, the project, always, or in this project for a span such as 1h
    #[arg(long = "for", value_name = "SCOPE|SPAN", value_parser = Term::parse)]
    scope: Option<Term>,
    /// Grant this rule in place of the suggested ones. Without --for, for the session
    #[arg(long)]
    rule: Vec<String>,
    /// Run this command in place of the request's. It is judged again
    #[arg(long, value_name = "CMD", conflicts_with_all = ["scope", "rule"])]
    command: Option<String>,
}

impl Args {
    fn into_answer(self) -> Answer {
        match Term::of_options(self.scope, &self.rule) {
            Some(term) => term.applied_to(Answer::new(&self.id, Reply::ApproveForSession), self.rule),
            None => Answer::approve(&self.id),
        }
    }
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    let command = args.command.clone();
    answer::send(Answer { command, ..args.into_answer() }, home).await
}
