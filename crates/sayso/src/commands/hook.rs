//! `sayso hook`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use sayso_relay::{Failure, Options, parse_seconds};

use super::shared::agent_name;
use crate::doors::agent::{Agent, Told};
use crate::doors::hook::reply_to_failure;

pub const EXAMPLES: &str = "\
Example:
  sayso hook claude --wait --deadline 55";

#[derive(clap::Parser)]
pub struct Args {
    #[arg(value_parser = agent_name::parser())]
    agent: &'static Agent,
    /// Hold a call that needs a person until one answers in Sayso, in place of leaving it to the agent's own prompt
    #[arg(long)]
    wait: bool,
    /// Refuse after this long. It must be shorter than the agent's time-out for the hook
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    deadline: Option<Duration>,
    /// The folder of your rules, whatever the environment says
    #[arg(long, value_name = "FOLDER")]
    config: Option<PathBuf>,
    /// The folder of the store, whatever the environment says
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
}

pub fn run(args: &Args) -> ExitCode {
    let agent = args.agent;
    let deadline = args.deadline.unwrap_or(agent.hook.usual_deadline);
    let options = Options {
        agent: agent.name.to_owned(),
        waits: args.wait,
        deadline,
        config: args.config.clone(),
        data: args.data.clone(),
    };
    sayso_relay::run(&options, |input, failure| {
        let told = match failure {
            Failure::TimedOut | Failure::Cancelled => Told::Refused(failure.to_string()),
            Failure::Other(_) => Told::Failed(failure.to_string()),
        };
        reply_to_failure(agent, input, &told)
    })
}
