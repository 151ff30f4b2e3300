//! The commands that a person can type in place of a prompt.

use sayso_gate::ModeChange;
use sayso_policy::Mode;
use sayso_wire::{Content, Event, SlashCommand, Status, rpc};

use crate::steps::Run;

const fn command(name: &'static str, description: &'static str) -> SlashCommand {
    SlashCommand { name, description, aliases: &[] }
}

pub(crate) const COMMANDS: &[SlashCommand] = &[
    command("compact", "Replace the context with a summary of it"),
    SlashCommand { aliases: &["reset"], ..command("clear", "Forget the context") },
    command("yolo", "Switch yolo mode: allow calls unless a rule says to ask or deny"),
    command(
        "afk",
        "Switch afk mode: allow what yolo allows, refuse what would ask even in yolo, and dismiss questions",
    ),
    command("plan", "Switch plan mode: only reads run"),
];

/// A command as it was typed.
pub(crate) struct Typed {
    name: String,
    rest: String,
}

impl Typed {
    /// `None` if the input is a prompt.
    pub fn parse(input: &Content) -> Option<Self> {
        let text = input.text();
        let line = text.trim().strip_prefix('/')?;
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A prompt may start with a path.
        if name.is_empty() || !name.chars().all(is_name_character) {
            return None;
        }
        Some(Self { name: name.to_owned(), rest: rest.trim().to_owned() })
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_:".contains(c)
}

/// A mode that the command of its name switches.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Switch {
    Yolo,
    Afk,
    Plan,
}

impl Switch {
    fn is_on(self, mode: Mode) -> bool {
        match self {
            Self::Yolo => mode.yolo,
            Self::Afk => mode.afk,
            Self::Plan => mode.plan,
        }
    }

    fn change_to(self, on: bool) -> ModeChange {
        match self {
            Self::Yolo => ModeChange { yolo: Some(on), ..ModeChange::default() },
            Self::Afk => ModeChange { afk: Some(on), ..ModeChange::default() },
            Self::Plan => ModeChange { plan: Some(on), ..ModeChange::default() },
        }
    }
}

/// What the client is told after a command.
struct Report {
    text: String,
    status: Option<Status>,
}

impl Report {
    fn plain(text: String) -> Self {
        Self { text, status: None }
    }

    fn on_context(run: &Run<'_>, text: &str) -> Self {
        Self { text: text.to_owned(), status: Some(run.context_status(run.context.tokens)) }
    }
}

pub(crate) async fn run(run: &mut Run<'_>, typed: &Typed) -> Result<(), rpc::Error> {
    let report = obey(run, typed).await?;
    run.client.emit(Event::text(report.text)).await;
    if let Some(status) = report.status {
        run.client.emit(Event::StatusUpdate(status)).await;
    }
    Ok(())
}

async fn obey(run: &mut Run<'_>, typed: &Typed) -> Result<Report, rpc::Error> {
    if let Ok(switch) = typed.name.parse() {
        return set_mode(run, switch, &typed.rest).await;
    }
    match typed.name.as_str() {
        "clear" | "reset" => {
            run.start_afresh();
            Ok(Report::on_context(run, "The context is cleared."))
        }
        "compact" if run.context.messages.is_empty() => Ok(Report::on_context(run, "The context is empty.")),
        "compact" => {
            run.compact(&typed.rest).await?;
            Ok(Report::on_context(run, "The context is compacted."))
        }
        "help" => Ok(Report::plain(help())),
        unknown => Ok(Report::plain(format!("Unknown slash command \"/{unknown}\".\n{}", help()))),
    }
}

fn help() -> String {
    let lines: Vec<String> =
        COMMANDS.iter().map(|command| format!("/{}: {}", command.name, command.description)).collect();
    lines.join("\n")
}

async fn set_mode(run: &Run<'_>, switch: Switch, wanted: &str) -> Result<Report, rpc::Error> {
    let before = run.agent.approval.mode().await?;
    let on = match wanted {
        "" => !switch.is_on(before),
        "on" => true,
        "off" => false,
        _ => return Ok(Report::plain(format!("Use /{switch}, /{switch} on or /{switch} off."))),
    };
    let mode = run.agent.approval.set_mode(switch.change_to(on), &format!("/{switch}")).await?;
    run.client.note_plan_mode(mode.plan);
    let state = if on { "on" } else { "off" };
    let mut report = Report::plain(format!("{switch} mode is {state}."));
    if switch == Switch::Plan {
        report.status = Some(Status { plan_mode: Some(mode.plan), ..Status::default() });
    }
    Ok(report)
}
