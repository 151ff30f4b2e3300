//! `sayso approve`.

use std::process::ExitCode;

use anyhow::Result;
use sayso_gate::{Answer, Home, Scope};

use super::shared::answer;

pub const EXAMPLES: &str = "\
Examples:
  sayso approve 3f9a61c2
  sayso approve 3f9a61c2 --for project --rule 'Bash(cargo *)'
  sayso approve 3f9a61c2 --command 'git push --force-with-lease'";

#[derive(clap::Args)]
pub struct Args {
    /// As `sayso pending` shows it
    id: String,
    /// Also grant the suggested rules, for this long
    #[arg(long = "for", value_name = "SCOPE")]
    scope: Option<ScopeName>,
    /// Grant this rule in place of the suggested ones. Without --for, for the session
    #[arg(long)]
    rule: Vec<String>,
    /// Run this command in place of the request's. It is judged again
    #[arg(long, value_name = "CMD", conflicts_with_all = ["scope", "rule"])]
    command: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScopeName {
    Session,
    Project,
    Always,
}

impl Args {
    fn into_answer(self) -> Answer {
        let scope = match self.scope {
            None if self.rule.is_empty() => return Answer::approve(&self.id),
            None | Some(ScopeName::Session) => Scope::Session,
            Some(ScopeName::Project) => Scope::Project,
            Some(ScopeName::Always) => Scope::Always,
        };
        let rules = if self.rule.is_empty() { None } else { Some(self.rule) };
        Answer { rules, ..Answer::grant(&self.id, scope) }
    }
}

pub async fn run(args: Args, home: &Home) -> Result<ExitCode> {
    let command = args.command.clone();
    answer::send(Answer { command, ..args.into_answer() }, home).await
}
