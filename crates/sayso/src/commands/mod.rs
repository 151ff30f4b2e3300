//! The command line. Each command has a file, with its `Args` and its `run`.

mod acp;
mod agent;
mod approve;
mod away;
mod back;
mod changes;
mod check;
mod completions;
mod daemon;
mod demo;
mod doctor;
mod exec;
mod grants;
pub mod help;
pub mod hook;
mod import;
mod inbox;
mod info;
mod install;
mod link;
mod log;
mod man;
mod mcp;
mod mode;
mod pending;
mod prune;
mod reject;
mod revoke;
mod schema;
mod shared;
mod stats;
mod suggest;
mod team;
mod tools;
mod trust;
mod undo;
mod uninstall;
mod verify;
mod web;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use sayso_gate::Home;

use crate::doors::agents::GLOSSARY;
use crate::process::block_on;

/// One approval gate for every AI agent.
#[derive(Parser)]
#[command(
    name = "sayso",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  sayso demo                        See it work, with no key
  sayso install claude --sandbox    Put Claude Code behind the gate
  sayso inbox                       Answer every agent from this terminal
  sayso check -- 'git push'         See what the gate would say
  sayso log --since 2h              See what ran, and why"
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Watch the gate at work on a scripted model, in a temporary folder
    #[command(after_help = demo::EXAMPLES)]
    Demo(demo::Args),
    /// Set up an agent's hook
    #[command(after_help = install::EXAMPLES)]
    Install(install::Args),
    /// Remove an agent's hook
    #[command(after_help = uninstall::EXAMPLES)]
    Uninstall(uninstall::Args),
    /// Check the gate and each hook, and say how to fix what is wrong
    #[command(after_help = doctor::EXAMPLES)]
    Doctor,
    /// List an agent's tools, and what the gate takes each for
    #[command(after_help = tools::EXAMPLES)]
    Tools(tools::Args),
    /// Answer requests in this terminal
    #[command(after_help = inbox::EXAMPLES)]
    Inbox,
    /// Answer requests in a browser, or on a phone
    #[command(after_help = web::EXAMPLES)]
    Web(web::Args),
    /// List the requests that are waiting
    #[command(after_help = pending::EXAMPLES)]
    Pending(pending::Args),
    /// Approve a request
    #[command(after_help = approve::EXAMPLES)]
    Approve(approve::Args),
    /// Reject a request
    #[command(after_help = reject::EXAMPLES)]
    Reject(reject::Args),
    /// Refuse every call that would ask, until you are back
    #[command(after_help = away::EXAMPLES)]
    Away(away::Args),
    /// Let calls ask again, and list those that were refused meanwhile
    #[command(after_help = back::EXAMPLES)]
    Back(back::Args),
    /// Answer the requests of a container or another machine here
    #[command(subcommand, after_help = link::EXAMPLES)]
    Link(link::Command),
    /// List the calls that changed files here, or show one's diff
    #[command(after_help = changes::EXAMPLES)]
    Changes(changes::Args),
    /// Take back what a call or a session changed
    #[command(after_help = undo::EXAMPLES)]
    Undo(undo::Args),
    /// List the grants and denials in force
    #[command(after_help = grants::EXAMPLES)]
    Grants(grants::Args),
    /// Withdraw a grant or a denial
    #[command(after_help = revoke::EXAMPLES)]
    Revoke(revoke::Args),
    /// Show the sessions' modes, or set one
    #[command(after_help = mode::EXAMPLES)]
    Mode(mode::Args),
    /// Show what the gate would say to a call, without running it
    #[command(after_help = check::EXAMPLES)]
    Check(check::Args),
    /// Let this project's own allow rules hold, as they are now
    #[command(after_help = trust::EXAMPLES)]
    Trust(trust::Args),
    /// Bring in another agent's permission rules
    #[command(after_help = import::EXAMPLES)]
    Import(import::Args),
    /// Propose rules for what you keep approving
    #[command(after_help = suggest::EXAMPLES)]
    Suggest(suggest::Args),
    /// Show the audit log
    #[command(after_help = log::EXAMPLES)]
    Log(log::Args),
    /// Summarise the audit log
    #[command(after_help = stats::EXAMPLES)]
    Stats(stats::Args),
    /// Check that no record of the audit log was changed
    #[command(after_help = verify::EXAMPLES)]
    Verify(verify::Args),
    /// Delete old records from the audit log
    #[command(after_help = prune::EXAMPLES)]
    Prune(prune::Args),
    /// Run the built-in agent, in the terminal or for a Wire client
    #[command(after_help = agent::EXAMPLES)]
    Agent(Box<agent::Args>),
    /// Gate any command, then run it
    #[command(after_help = exec::EXAMPLES)]
    Exec(exec::Args),
    /// Stand between an MCP client and a server
    #[command(after_help = mcp::EXAMPLES)]
    Mcp(mcp::Args),
    /// Stand between an editor and an ACP agent
    #[command(after_help = acp::EXAMPLES)]
    Acp(acp::Args),
    /// What an agent runs before each tool call. `install` sets it up
    #[command(after_help = hook::EXAMPLES)]
    Hook(hook::Args),
    /// Show your key for a team, or how this gate stands with it
    #[command(subcommand, after_help = team::EXAMPLES)]
    Team(team::Command),
    /// Run, show or stop the daemon. It starts by itself when needed
    #[command(subcommand, after_help = daemon::EXAMPLES)]
    Daemon(daemon::Command),
    /// Show versions and where the files are
    #[command(after_help = info::EXAMPLES)]
    Info(info::Args),
    /// Print the JSON Schema of Wire with Sayso's extensions
    #[command(after_help = schema::EXAMPLES)]
    Schema,
    /// Print completions for a shell
    #[command(after_help = completions::EXAMPLES)]
    Completions(completions::Args),
    /// Print the man page
    #[command(after_help = man::EXAMPLES)]
    Man,
}

impl Command {
    /// Whether it does without the user's daemon, store and settings, which the sandbox hides.
    fn works_in_sandbox(&self) -> bool {
        matches!(
            self,
            Self::Completions(_)
                | Self::Demo(_)
                | Self::Exec(_)
                | Self::Hook(_)
                | Self::Man
                | Self::Schema
                | Self::Tools(_)
        )
    }
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.command.works_in_sandbox() || !sayso_sandbox::is_inside(),
            "this runs in the sandbox, where the gate, its rules and its log are out of reach. Run it in a terminal \
             of your own, or ask the user with `sayso exec -- sayso …`"
        );
        match self.command {
            // These choose their own exit status.
            Command::Acp(args) => return block_on(acp::run(args, &home()?)),
            Command::Agent(args) => return block_on(agent::run(*args, home()?)),
            Command::Approve(args) => return block_on(approve::run(args, &home()?)),
            Command::Check(args) => return check::run(&args, &home()?),
            Command::Daemon(command) => return daemon::run(command, home()?),
            Command::Doctor => return block_on(doctor::run(&home()?)),
            Command::Exec(args) if sayso_sandbox::is_inside() => return exec::leave_sandbox(&args),
            Command::Exec(args) => return block_on(exec::run(args, &home()?)),
            Command::Hook(args) => return Ok(hook::run(&args)),
            Command::Link(command) => return block_on(link::run(command, &home()?)),
            Command::Mcp(args) => return block_on(mcp::run(args, &home()?)),
            Command::Reject(args) => return block_on(reject::run(args, &home()?)),
            Command::Team(command) => return team::run(command, &home()?),
            Command::Undo(args) => return block_on(undo::run(&args, &home()?)),
            Command::Verify(args) => return verify::run(&args, &home()?),

            Command::Away(args) => block_on(away::run(&args, &home()?))?,
            Command::Back(args) => block_on(back::run(&args, &home()?))?,
            Command::Changes(args) => block_on(changes::run(&args, &home()?))?,
            Command::Completions(args) => completions::run(&args, Self::command())?,
            Command::Demo(args) => block_on(demo::run(args))?,
            Command::Grants(args) => grants::run(&args, &home()?)?,
            Command::Import(args) => import::run(&args, &home()?)?,
            Command::Inbox => block_on(inbox::run(&home()?))?,
            Command::Info(args) => info::run(&args, &home()?)?,
            Command::Install(args) => install::run(&args, &home()?)?,
            Command::Log(args) => log::run(&args, &home()?)?,
            Command::Man => man::run(Self::command())?,
            Command::Mode(args) => block_on(mode::run(&args, &home()?))?,
            Command::Pending(args) => block_on(pending::run(&args, &home()?))?,
            Command::Prune(args) => prune::run(&args, &home()?)?,
            Command::Revoke(args) => block_on(revoke::run(args, &home()?))?,
            Command::Schema => schema::run()?,
            Command::Stats(args) => stats::run(&args, &home()?)?,
            Command::Suggest(args) => suggest::run(&args, &home()?)?,
            Command::Tools(args) => tools::run(&args)?,
            Command::Trust(args) => trust::run(&args, &home()?)?,
            Command::Uninstall(args) => uninstall::run(&args, &home()?)?,
            Command::Web(args) => block_on(web::run(args, home()?))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Wire clients run `sayso --wire …`, with the flags in any order. That is short for `sayso agent --wire …`.
pub fn with_wire_command(mut words: Vec<OsString>) -> Vec<OsString> {
    let starts_with_flag = words.get(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"-"));
    if starts_with_flag && words.iter().any(|word| word == "--wire") {
        words.insert(1, "agent".into());
    }
    words
}

/// Found only for a command that needs it, so that the others work without `HOME`.
fn home() -> Result<Home> {
    Ok(Home { glossary: &GLOSSARY, ..Home::from_env()? })
}
