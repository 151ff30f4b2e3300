//! Sends a person's answer, and says what came of it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sayso_gate::{
    Answer, Answered, Ending, Filter, Fit, Gate, Holder, Home, Outcome, PageQuery, Reply, Scope, SessionKey, Store,
};

use super::gate;
use crate::inboxes::view::ending;
use crate::inboxes::view::stored::rule_of;
use crate::output::{say, time_left, warn};

/// An id of such a length is taken for the end of a UUID.
const SHORT_ID_BYTES: Range<usize> = 4..36;
/// How far back in the log a short id is looked for.
const RECENT_RECORDS: usize = 1000;

pub async fn send(mut answer: Answer, home: &Home) -> Result<ExitCode> {
    ensure!(!answer.request_id.trim().is_empty(), "the id is empty. `sayso pending` lists the requests that wait");
    let gate = gate(home);
    if SHORT_ID_BYTES.contains(&answer.request_id.len())
        && let Some(whole) = id_ending_in(&answer.request_id, gate.as_ref(), home).await?
    {
        answer.request_id = whole;
    }
    let reply = answer.response;
    let preview = if answer.stores_rules() { Some(gate.preview(answer.clone()).await?) } else { None };
    let amends = answer.command.is_some();
    let Answered { first, outcome } = gate.answer(answer.clone()).await?;
    let ended_as_wanted = match reply {
        Reply::Reject => outcome.result == Ending::Rejected,
        Reply::Approve | Reply::ApproveForSession => outcome.result.may_run(),
    };
    // An earlier answer may have approved another command than this one does.
    let is_of_other_command = !first && (amends || outcome.amended.is_some());
    if !ended_as_wanted || is_of_other_command {
        warn(format_args!("that request has ended otherwise: {}", ending(&outcome)));
        return Ok(ExitCode::FAILURE);
    }
    let verb = if first { "is" } else { "was already" };
    say!("It {verb} {}.", ending(&outcome));
    let Some(preview) = preview else { return Ok(ExitCode::SUCCESS) };
    if reply == Reply::Reject && outcome.denied.is_empty() {
        warn("no denial was stored, since the request had ended. Add a deny rule to your policy file");
        return Ok(ExitCode::FAILURE);
    }
    if reply == Reply::ApproveForSession && outcome.granted.is_empty() {
        let why = if outcome.guarded { ": this call must be answered each time" } else { "" };
        say!("Nothing was granted{why}.");
        return Ok(ExitCode::SUCCESS);
    }
    if preview.fit == Fit::Partial {
        say!("That {}.", preview.words);
    }
    say_what_is_stored(&answer, &outcome, home)?;
    Ok(ExitCode::SUCCESS)
}

/// A rule that was there already may last longer than the answer said.
fn say_what_is_stored(answer: &Answer, outcome: &Outcome, home: &Home) -> Result<()> {
    let store = Store::open_or_empty(&home.store_file())?;
    let Some(record) = store.decision(&outcome.request_id)? else { return Ok(()) };
    let key = SessionKey { agent: record.agent, session: record.session };
    let holder = Holder::new(answer.scope, &key, &record.project);
    let reach = match answer.scope {
        Scope::Session => "this session",
        Scope::Project => "this project",
        Scope::Always => "every project",
    };
    for grant in store.grants()? {
        let stored = if grant.denies { &outcome.denied } else { &outcome.granted };
        if grant.holder != holder || !stored.contains(&grant.rule) {
            continue;
        }
        let term = match grant.lapses_at {
            Some(time) => format!("for {}", time_left(time)),
            None if answer.lasts_ms.is_some() => "already, with no end".to_owned(),
            None => "from now on".to_owned(),
        };
        say!("In {reach}, {} holds {term}. `sayso revoke {}` ends it.", rule_of(&grant), grant.id);
    }
    Ok(())
}

/// Looks among the requests that wait, and those that ended lately.
async fn id_ending_in(end: &str, gate: &(dyn Gate + 'static), home: &Home) -> Result<Option<String>> {
    let waiting = gate.pending_page(PageQuery { id_ends_with: end.to_owned(), after: None }).await?;
    let recent = Store::open_or_empty(&home.store_file())?.latest(&Filter::default(), RECENT_RECORDS)?;
    let waiting_ids = waiting.requests.iter().map(|request| &request.id);
    let recent_ids = recent.iter().map(|record| &record.request_id);
    let fitting: BTreeSet<&String> = waiting_ids.chain(recent_ids).filter(|id| id.ends_with(end)).collect();
    let is_clear = fitting.len() <= 1 && waiting.next.is_none();
    ensure!(is_clear, "several requests end in {end}. `sayso pending --json` shows whole ids");
    Ok(fitting.into_iter().next().cloned())
}
