//! The command line.

mod agent;
mod answer;
mod check;
mod daemon;
mod demo;
mod doctor;
mod history;
mod import;
mod log;
mod manage;
mod policy_file;
mod stats;
mod suggest;
mod verify;
mod web;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use sayso_gate::Home;

use crate::doors::{GLOSSARY, acp, exec, hook as hooks, mcp, setup};
use crate::process::block_on;

/// How the log names a person at the command line.
const WHO: &str = "command line";

/// One approval gate for every AI agent.
#[derive(Parser)]
#[command(
    name = "sayso",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  sayso demo                   See it work, with no key
  sayso install claude         Put Claude Code behind the gate
  sayso inbox                  Answer every agent from this terminal
  sayso check -- 'git push'    See what the gate would say
  sayso log --since 2h         See what ran, and why"
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch the gate at work on a scripted model, in a temporary folder
    Demo(demo::Args),
    /// Set up an agent's hook
    #[command(after_help = "Examples:\n  sayso install claude\n  sayso install gemini --wait")]
    Install(setup::InstallArgs),
    /// Remove an agent's hook
    Uninstall { agent: hooks::AgentKind },
    /// Check the gate and every installed hook, and say how to fix what is wrong
    Doctor,
    /// Answer requests in this terminal
    Inbox,
    /// Answer requests in a browser, or on a phone
    #[command(
        after_help = "Examples:\n  sayso web\n  sayso web --port 7420 --public-url https://sayso.example.net\n  sayso web devices"
    )]
    Web(web::Args),
    /// List the requests that are waiting
    Pending(Listing),
    /// Approve a request
    #[command(
        after_help = "Examples:\n  sayso approve 3f9a61c2\n  sayso approve 3f9a61c2 --for project --rule 'Bash(cargo *)'"
    )]
    Approve(answer::ApproveArgs),
    /// Reject a request
    #[command(after_help = "Example:\n  sayso reject 3f9a61c2 -m 'Use pnpm'")]
    Reject(answer::RejectArgs),
    /// List the grants in force
    Grants(Listing),
    /// Withdraw a grant
    Revoke {
        /// As `sayso grants` shows it
        id: String,
    },
    /// Show the sessions' modes, or set one
    #[command(after_help = "Examples:\n  sayso mode\n  sayso mode 7c12a4c4 yolo")]
    Mode(manage::ModeArgs),
    /// Show what the gate would say to a call, without running it
    #[command(
        after_help = "Examples:\n  sayso check -- 'cargo test | tail'\n  sayso check --tool Edit -- src/lib.rs\n  sayso check --history --policy new.toml\n  sayso check"
    )]
    Check(check::Args),
    /// Let the allow rules of this project's .sayso/policy.toml hold, as they are now
    Trust(manage::TrustArgs),
    /// Bring in another agent's permission rules
    #[command(after_help = "Examples:\n  sayso import claude\n  sayso import kimi --write")]
    Import(import::Args),
    /// Propose rules for what you keep approving
    #[command(after_help = "Examples:\n  sayso suggest\n  sayso suggest --min 5 --write")]
    Suggest(suggest::Args),
    /// Show the audit log
    #[command(
        after_help = "Examples:\n  sayso log --since 2h --result denied\n  sayso log --text 'git push' --csv\n  sayso log 1042"
    )]
    Log(log::Args),
    /// Summarise the audit log
    Stats(stats::Args),
    /// Check that no record of the audit log was changed
    #[command(after_help = "Examples:\n  sayso verify\n  sayso verify --head HASH")]
    Verify(verify::Args),
    /// Delete old records from the audit log
    #[command(after_help = "Example:\n  sayso prune --before 90d")]
    Prune(verify::PruneArgs),
    /// Run the built-in agent, in the terminal or for a Wire client
    #[command(
        after_help = "Examples:\n  sayso agent --model claude-sonnet-4-5\n  sayso agent --model ollama/qwen3 -p 'Fix the failing test'\n  sayso --wire --work-dir ."
    )]
    Agent(Box<agent::Args>),
    /// Gate any command, then run it
    #[command(after_help = "Example:\n  sayso exec -- terraform apply")]
    Exec(exec::Args),
    /// Stand between an MCP client and a server
    #[command(
        after_help = "Examples:\n  sayso mcp --name files -- npx @modelcontextprotocol/server-filesystem .\n  sayso mcp --name docs --url https://example.net/mcp"
    )]
    Mcp(mcp::Args),
    /// Stand between an editor and an ACP agent
    #[command(after_help = "Example:\n  sayso acp -- gemini --acp")]
    Acp(acp::Args),
    /// What an agent runs before each tool call. `sayso install` sets it up
    Hook(hooks::Args),
    /// Run, show or stop the daemon. It starts by itself when it is needed
    #[command(subcommand)]
    Daemon(daemon::Command),
    /// Show versions and where the files are
    Info(Listing),
    /// Print the JSON Schema of Wire with Sayso's extensions
    Schema,
    /// Print completions for a shell
    #[command(after_help = "Example:\n  sayso completions bash > ~/.local/share/bash-completion/completions/sayso")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  sayso man > ~/.local/share/man/man1/sayso.1")]
    Man,
}

#[derive(clap::Args)]
pub struct Listing {
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        let home = || Home::from_env().map(|home| Home { glossary: &GLOSSARY, ..home });
        let print = |bytes: &[u8]| Ok(std::io::stdout().write_all(bytes)?);
        let done: Result<()> = match self.command {
            Command::Agent(args) => return block_on(agent::run(*args, home()?)),
            Command::Approve(args) => return block_on(answer::approve(args, &home()?)),
            Command::Reject(args) => return block_on(answer::reject(args, &home()?)),
            Command::Check(args) => return check::run(&args, &home()?),
            Command::Daemon(command) => return daemon::run(command, home()?),
            Command::Doctor => return block_on(doctor::doctor(&home()?)),
            Command::Exec(args) => {
                return block_on(async { exec::run(args, crate::daemon::gate(&home()?, "terminal")).await });
            }
            Command::Hook(args) => return Ok(hooks::run(&args)),
            Command::Mcp(args) => {
                return block_on(async { mcp::run(args, crate::daemon::gate(&home()?, "mcp")).await });
            }
            Command::Acp(args) => {
                return block_on(async { acp::run(args, crate::daemon::gate(&home()?, "editor")).await });
            }
            Command::Verify(args) => return verify::run(&args, &home()?),
            Command::Demo(args) => block_on(demo::run(args)),
            Command::Install(args) => setup::install(&args, &home()?),
            Command::Uninstall { agent } => setup::uninstall(agent, &home()?),
            Command::Inbox => {
                block_on(async { crate::inboxes::terminal::run(crate::daemon::gate(&home()?, "inbox")).await })
            }
            Command::Web(args) => block_on(web::run(args, home()?)),
            Command::Pending(listing) => block_on(answer::pending(&listing, &home()?)),
            Command::Grants(listing) => manage::grants(&listing, &home()?),
            Command::Revoke { id } => block_on(manage::revoke(id, &home()?)),
            Command::Mode(args) => block_on(manage::mode(args, &home()?)),
            Command::Trust(args) => manage::trust(&args, &home()?),
            Command::Info(listing) => manage::info(&listing, &home()?),
            Command::Import(args) => import::run(&args, &home()?),
            Command::Suggest(args) => suggest::run(&args, &home()?),
            Command::Log(args) => log::run(&args, &home()?),
            Command::Stats(args) => stats::run(&args, &home()?),
            Command::Prune(args) => verify::prune(&args, &home()?),
            Command::Schema => print(format!("{:#}\n", sayso_wire::schema()).as_bytes()),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "sayso", &mut script);
                print(&script)
            }
            Command::Man => Ok(clap_mangen::Man::new(Self::command()).render(&mut std::io::stdout())?),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
