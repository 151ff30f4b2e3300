//! The commands that a person can type in place of a prompt.

use sayso_gate::ModeChange;
use sayso_wire::{Content, Event, SlashCommand, Status, rpc};

use crate::steps::Run;

const fn command(name: &'static str, description: &'static str) -> SlashCommand {
    SlashCommand { name, description, aliases: &[] }
}

pub(crate) const COMMANDS: &[SlashCommand] = &[
    command("compact", "Replace the context with a summary of it"),
    SlashCommand { aliases: &["reset"], ..command("clear", "Forget the context") },
    command("yolo", "Switch yolo mode: allow calls unless a rule says to ask or deny"),
    command("afk", "Switch afk mode: like yolo, but deny what would ask, and dismiss questions"),
    command("plan", "Switch plan mode: only reads run"),
];

/// `None` if the input is a prompt.
pub(crate) async fn run(run: &mut Run<'_>, input: &Content) -> Option<Result<(), rpc::Error>> {
    let text = input.text();
    let line = text.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // A prompt may start with a path.
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
    is_name.then_some(())?;
    Some(match obey(run, name, rest.trim()).await {
        Ok((report, status)) => {
            run.client.emit(Event::text(report)).await;
            if let Some(status) = status {
                run.client.emit(Event::StatusUpdate(status)).await;
            }
            Ok(())
        }
        Err(error) => Err(error),
    })
}

async fn obey(run: &mut Run<'_>, name: &str, rest: &str) -> Result<(String, Option<Status>), rpc::Error> {
    let report = match name {
        "yolo" | "afk" | "plan" => return switch(run, name, rest).await,
        "clear" | "reset" => {
            run.start_afresh();
            "The context is cleared."
        }
        "compact" if run.context.messages.is_empty() => "The context is empty.",
        "compact" => run.compact(rest).await.map(|()| "The context is compacted.")?,
        _ => {
            let known: Vec<String> =
                COMMANDS.iter().map(|command| format!("/{}: {}", command.name, command.description)).collect();
            let unknown = if name == "help" { String::new() } else { format!("Unknown slash command \"/{name}\".\n") };
            return Ok((unknown + &known.join("\n"), None));
        }
    };
    Ok((report.to_owned(), Some(run.context_status(run.context.tokens))))
}

async fn switch(run: &Run<'_>, name: &str, wanted: &str) -> Result<(String, Option<Status>), rpc::Error> {
    let now = run.agent.approval.mode().await?;
    let mut change = ModeChange::default();
    let (switch, is_on) = match name {
        "yolo" => (&mut change.yolo, now.yolo),
        "afk" => (&mut change.afk, now.afk),
        _ => (&mut change.plan, now.plan),
    };
    let on = match wanted {
        "" => !is_on,
        "on" => true,
        "off" => false,
        _ => return Ok((format!("Use /{name}, /{name} on or /{name} off."), None)),
    };
    *switch = Some(on);
    let mode = run.agent.approval.set_mode(change, &format!("/{name}")).await?;
    run.client.note_plan_mode(mode.plan);
    let status = change.plan.map(|_| Status { plan_mode: Some(mode.plan), ..Status::default() });
    Ok((format!("{name} mode is {}.", if on { "on" } else { "off" }), status))
}
