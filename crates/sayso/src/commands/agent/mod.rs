//! `sayso agent`: the built-in agent, for a Wire client or in the terminal.

mod asking;
pub mod chat;
mod transcript;
mod turn;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sayso_agent::{BuiltinAgent, Config, McpConfig, Model, Options, latest_session};
use sayso_common::parse_config;
use sayso_gate::{Approval, ApprovalRuntime, Home, Mode, Session};
use sayso_wire::WireServer;

use self::chat::{Chat, Person};
use crate::daemon;
use crate::inboxes::view;
use crate::output::warn;
use crate::process::{Interrupt, SIGNALLED, stdio, termination};

pub const EXAMPLES: &str = "\
Examples:
  sayso agent --model claude-sonnet-4-5
  sayso agent --model ollama/qwen3 -p 'Fix the failing test'
  sayso --wire --work-dir .";

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Run this one prompt, and exit
    #[arg(short, long, conflicts_with = "wire")]
    prompt: Option<String>,
    /// Serve the Wire protocol on standard input and output
    #[arg(long)]
    wire: bool,
    /// A model from the configuration, or one such as claude-sonnet-4-5 or ollama/qwen3
    #[arg(short, long)]
    model: Option<String>,
    /// The folder to work in
    #[arg(short, long, default_value = ".")]
    work_dir: PathBuf,
    /// Add a folder to the workspace
    #[arg(long, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
    /// Resume this session, or start it
    #[arg(short = 'S', long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Resume the folder's latest session
    #[arg(short = 'C', long = "continue", conflicts_with = "session")]
    resume: bool,
    /// Let the model think
    #[arg(long, overrides_with = "no_thinking")]
    thinking: bool,
    /// Do not let the model think (Kimi and Anthropic only)
    #[arg(long)]
    no_thinking: bool,
    /// Allow calls unless a rule says to ask or deny
    #[arg(short, long, visible_aliases = ["yes", "auto-approve"])]
    yolo: bool,
    /// Allow what --yolo allows, refuse what would ask even then, and dismiss questions
    #[arg(long)]
    afk: bool,
    /// Let only reads run
    #[arg(long)]
    plan: bool,
    /// Ask about shell commands that only read, too
    #[arg(long)]
    strict: bool,
    /// Give up on a request after this long
    #[arg(long, value_name = "SECS")]
    approval_timeout: Option<u64>,
    /// Keep the gate in this process
    #[arg(long)]
    no_daemon: bool,
    /// The configuration itself, as TOML or JSON
    #[arg(long, value_name = "TEXT", conflicts_with = "config_file")]
    config: Option<String>,
    /// The configuration's file, in place of Sayso's own
    #[arg(long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// End a turn after this many steps
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_steps_per_turn: Option<u32>,
    /// Call a failing model this many times in all
    #[arg(long, value_name = "N")]
    max_retries_per_step: Option<u32>,
    /// MCP servers, as {"mcpServers": {…}}
    #[arg(long, value_name = "JSON")]
    mcp_config: Vec<String>,
    /// The same, in a file
    #[arg(long, value_name = "FILE")]
    mcp_config_file: Vec<PathBuf>,
    #[arg(long, hide = true)]
    agent_file: Option<PathBuf>,
    #[arg(long, hide = true)]
    skills_dir: Vec<PathBuf>,
}

impl Args {
    fn options(&self, home: &Home) -> Result<Options> {
        if self.agent_file.is_some() || !self.skills_dir.is_empty() {
            bail!(
                "--agent-file and --skills-dir are not supported: the built-in agent has no agent files or skills. \
                 Put instructions in AGENTS.md"
            );
        }
        let config = self.read_config(home)?;
        let mcp = self.read_mcp_config()?;
        let mut limits = config.loop_control;
        limits.max_steps_per_turn = self.max_steps_per_turn.unwrap_or(limits.max_steps_per_turn);
        limits.max_retries_per_step = self.max_retries_per_step.or(limits.max_retries_per_step);
        let model = config.model(self.model.as_deref(), self.wants_thinking());
        if self.no_thinking && model.as_ref().is_ok_and(Model::ignores_no_thinking) {
            warn("--no-thinking works only for Kimi and Anthropic, so this model may still think");
        }
        Ok(Options {
            resume: self.resume || self.session.is_some(),
            limits,
            mcp,
            waits_for_background: !self.wire,
            glossary: home.glossary,
            // A confined command puts its requests to the daemon, which would not know this session.
            sandbox: if self.no_daemon { None } else { Some(home.clone()) },
            ..Options::new(model, home.sessions_file())
        })
    }

    fn read_config(&self, home: &Home) -> Result<Config> {
        if let Some(text) = &self.config {
            ensure!(!Path::new(text).is_file(), "--config takes the text itself. Give a file as --config-file");
            return Ok(parse_config("--config", text)?);
        }
        if let Some(file) = &self.config_file {
            return Ok(Config::read(file)?);
        }
        Ok(Config::find(&home.config_file(), &home.user)?)
    }

    fn read_mcp_config(&self) -> Result<McpConfig> {
        let mut mcp = McpConfig::default();
        for file in &self.mcp_config_file {
            let text = std::fs::read_to_string(file)
                .with_context(|| format!("cannot read {}, which --mcp-config-file names", file.display()))?;
            mcp.merge(parse_config(&file.to_string_lossy(), &text)?);
        }
        for text in &self.mcp_config {
            mcp.merge(parse_config("--mcp-config", text)?);
        }
        Ok(mcp)
    }

    /// `None` leaves it to the configuration.
    fn wants_thinking(&self) -> Option<bool> {
        if self.thinking || self.no_thinking { Some(self.thinking) } else { None }
    }

    fn session(&self, options: &Options) -> Result<Session> {
        let cwd = real_folder(&self.work_dir)?;
        let id = match &self.session {
            Some(id) => id.clone(),
            None if self.resume => latest_session(&options.store, &cwd)?
                .context("this folder has no session to continue. Leave out --continue")?,
            None => uuid::Uuid::new_v4().to_string(),
        };
        let added_folders = self.add_dir.iter().map(|path| real_folder(path)).collect::<Result<_>>()?;
        let mode = Mode { yolo: self.yolo, afk: self.afk, plan: self.plan, strict: self.strict };
        Ok(Session { added_folders, mode, ..Session::new("sayso", id, cwd) })
    }

    fn approval(&self, session: Session, home: Home) -> Result<Approval> {
        let gate = if self.no_daemon { ApprovalRuntime::open(home)?.shared() } else { daemon::gate(&home, "agent") };
        let mut approval = Approval::new(gate, session);
        if let Some(seconds) = self.approval_timeout {
            approval = approval.with_timeout(Duration::from_secs(seconds));
        }
        if !self.wire && !has_terminal() {
            approval = approval.unattended();
        }
        Ok(approval)
    }
}

fn real_folder(path: &Path) -> Result<PathBuf> {
    let found = path.canonicalize().ok().filter(|found| found.is_dir());
    found.with_context(|| {
        format!("{} is not a folder. Give --work-dir and --add-dir folders that exist", path.display())
    })
}

fn has_terminal() -> bool {
    std::io::stdin().is_terminal()
}

pub async fn run(args: Args, home: Home) -> Result<ExitCode> {
    let options = args.options(&home)?;
    let model_name = match &options.model {
        Ok(model) => model.name().to_owned(),
        // A Wire client is told when it sends a prompt.
        Err(_) if args.wire => String::new(),
        Err(why) => bail!("{why}"),
    };
    let session = args.session(&options)?;
    let approval = args.approval(session, home)?;
    let agent = BuiltinAgent::new(approval.clone(), options)?;
    let server =
        WireServer::new(agent.clone(), approval.clone()).with_views(view::of).with_stored_views(view::stored::LAYOUT);
    // In a chat, Ctrl-C ends only the turn.
    let interrupt = if args.wire { Interrupt::Ends } else { Interrupt::IsHandled };
    // Ending by dropping the work kills the commands that it started.
    let ended = tokio::select! {
        biased;
        signal = termination(interrupt) => Ok(ExitCode::from(SIGNALLED + signal)),
        ended = work(server, &args, &model_name, &approval) => ended,
    };
    agent.shut_down().await;
    ended
}

async fn work(server: WireServer, args: &Args, model_name: &str, approval: &Approval) -> Result<ExitCode> {
    if args.wire {
        let (input, output, _flags) = stdio()?;
        server.serve(input, output).await;
        return Ok(ExitCode::SUCCESS);
    }
    let person = if has_terminal() { Person::Keyboard } else { Person::Absent };
    let chat = Chat::start(server, approval.gate().clone(), person);
    match &args.prompt {
        Some(prompt) => chat.once(prompt).await,
        None if person == Person::Keyboard => chat.converse(model_name, &approval.session()).await,
        None => chat.once(&std::io::read_to_string(std::io::stdin())?).await,
    }
}
