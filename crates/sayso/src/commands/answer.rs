//! `sayso pending`, `approve` and `reject`.

use std::process::ExitCode;

use crate::inboxes::view;
use anyhow::{Result, bail};
use sayso_gate::{Answer, Answered, Home, Request, Scope};
use serde_json::json;

use super::WHO;
use crate::commands::Listing;
use crate::inboxes::view::ending;
use crate::output::{age, folder_name, print_json, print_table, say, short_id, warn};

#[derive(clap::Args)]
pub struct ApproveArgs {
    /// As `sayso pending` shows it
    id: String,
    /// Also grant the suggested rules, for this long
    #[arg(long = "for", value_name = "SCOPE")]
    scope: Option<ScopeName>,
    /// Grant this rule in place of the suggested ones. Without --for, for the session
    #[arg(long)]
    rule: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScopeName {
    Session,
    Project,
    Always,
}

#[derive(clap::Args)]
pub struct RejectArgs {
    /// As `sayso pending` shows it
    id: String,
    /// Tell the agent what to do instead
    #[arg(short, long)]
    message: Option<String>,
}

pub async fn pending(listing: &Listing, home: &Home) -> Result<()> {
    let requests = crate::daemon::gate(home, WHO).pending().await?;
    let requests: Vec<&Request> = requests.iter().map(AsRef::as_ref).collect();
    if listing.json {
        return requests.iter().try_for_each(|Request { id, session, origin, ask, project, asked_at, decision }| {
            print_json(&json!({
                "id": id, "session": session.key.session, "agent": session.key.agent, "agent_id": origin.agent_id,
                "subagent_type": origin.subagent_type, "tool_call_id": origin.tool_call_id, "tool_name": ask.sender,
                "action": ask.action, "description": ask.description, "display": ask.display, "cwd": session.cwd,
                "project": project, "asked_at": asked_at, "reason": decision.reason, "once_only": decision.once_only(),
                "suggested": decision.suggested,
            }))
        });
    }
    if requests.is_empty() {
        say!("Nothing is waiting.");
        return Ok(());
    }
    let row = |request: &Request| {
        [
            short_id(&request.id).to_owned(),
            age(request.asked_at),
            folder_name(&request.project),
            view::asker(request),
            view::summary(request),
        ]
    };
    print_table(["ID", "AGE", "PROJECT", "AGENT", "CALL"], requests.into_iter().map(row))?;
    say!("\n`sayso inbox` shows each in full. `sayso approve ID` and `sayso reject ID` answer one.");
    Ok(())
}

pub async fn approve(args: ApproveArgs, home: &Home) -> Result<ExitCode> {
    let scope = match args.scope {
        None if args.rule.is_empty() => return send(Answer::approve(&args.id), home).await,
        None | Some(ScopeName::Session) => Scope::Session,
        Some(ScopeName::Project) => Scope::Project,
        Some(ScopeName::Always) => Scope::Always,
    };
    send(Answer { rules: Some(args.rule).filter(|rules| !rules.is_empty()), ..Answer::grant(&args.id, scope) }, home)
        .await
}

pub async fn reject(args: RejectArgs, home: &Home) -> Result<ExitCode> {
    send(Answer::reject(&args.id, args.message), home).await
}

async fn send(mut answer: Answer, home: &Home) -> Result<ExitCode> {
    let gate = crate::daemon::gate(home, WHO);
    if (4..36).contains(&answer.request_id.len()) {
        let waiting = gate.pending().await?;
        let recent = || sayso_gate::Store::open_or_empty(&home.store_file())?.latest(&Default::default(), 1000);
        let ids = waiting
            .into_iter()
            .map(|request| request.id.clone())
            .chain(recent()?.into_iter().map(|record| record.request_id));
        match &ids
            .filter(|id| id.ends_with(&answer.request_id))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()[..]
        {
            [] => {}
            [only] => answer.request_id = only.clone(),
            _ => bail!("several requests end in {}. `sayso pending --json` shows whole ids", answer.request_id),
        }
    }
    let reply = answer.response;
    let Answered { first, outcome } = gate.answer(answer).await?;
    let wanted_no = reply == sayso_gate::Reply::Reject;
    if !(wanted_no && outcome.result == sayso_gate::Ending::Rejected || !wanted_no && outcome.result.may_run()) {
        warn(format_args!("that request has ended otherwise: {}", ending(&outcome)));
        return Ok(ExitCode::FAILURE);
    }
    say!("It {} {}.", if first { "is" } else { "was already" }, ending(&outcome));
    if reply == sayso_gate::Reply::ApproveForSession && outcome.granted.is_empty() {
        say!("Nothing was granted{}.", if outcome.guarded { ": this call must be answered each time" } else { "" });
    }
    Ok(ExitCode::SUCCESS)
}
