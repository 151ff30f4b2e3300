//! Sends a person's answer, and says what came of it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sayso_common::one_line;
use sayso_gate::{
    Answer, Answered, Ending, FAR, Filter, Fit, Gate, GateError, Holder, Home, Outcome, PageQuery, Preview, Reply,
    Request, Scope, SessionKey, Store,
};

use super::{gate, outages};
use crate::inboxes::view::stored::rule_of;
use crate::inboxes::view::{ending, far};
use crate::output::{close_span, say, time_left, warn};

/// An id of such a length is taken for the end of a UUID.
const SHORT_ID_BYTES: Range<usize> = 4..36;
/// How far back in the log a short id is looked for.
const RECENT_RECORDS: usize = 1000;
const MOST_OFFERED_IDS: usize = 4;
const WORDS_WIDTH: usize = 2000;

pub async fn send(answer: Answer, home: &Home) -> Result<ExitCode> {
    let sent = deliver(answer, home).await;
    let is_refused = sent.as_ref().is_err_and(|error| matches!(error.downcast_ref(), Some(GateError::Invalid(_))));
    if is_refused {
        outages::tell(home).await;
    }
    sent
}

async fn deliver(mut answer: Answer, home: &Home) -> Result<ExitCode> {
    ensure!(!answer.request_id.trim().is_empty(), "the id is empty. `sayso pending` lists the requests that wait");
    let gate = gate(home);
    if SHORT_ID_BYTES.contains(&answer.request_id.len())
        && let Some(whole) = id_ending_in(&answer.request_id, gate.as_ref(), home).await?
    {
        answer.request_id = whole;
    }
    let far_request = far_request(&answer.request_id, gate.as_ref()).await?;
    let machine = far_request.as_deref().and_then(far::machine);
    // It comes before any word that the far gate has a say in.
    let named = machine.as_ref().map(|machine| format!(" {machine}")).unwrap_or_default();
    let reply = answer.response;
    let preview = if answer.stores_rules() { Some(gate.preview(answer.clone()).await?) } else { None };
    let amends = answer.command.is_some();
    let Answered { first, outcome } = gate.answer(answer.clone()).await?;
    if let Some(words) = far_request.and_then(|request| far::out_of_reach(&request, &outcome)) {
        warn(format_args!("that request{named} is {words}"));
        return Ok(ExitCode::FAILURE);
    }
    if outcome.result == Ending::Counted {
        ensure!(reply == Reply::Approve, "you approved that request, and it is not waiting any more");
        say!("The request{named} has your approval, and waits for {}.", far::awaited(&outcome));
        return Ok(ExitCode::SUCCESS);
    }
    let ended_as_wanted = match reply {
        Reply::Reject => outcome.result == Ending::Rejected,
        Reply::Approve | Reply::ApproveForSession => outcome.result.may_run(),
    };
    // An earlier answer may have approved another command than this one does.
    let is_of_other_command = !first && (amends || outcome.amended.is_some());
    if !ended_as_wanted || is_of_other_command {
        warn(format_args!("that request{named} has ended otherwise: {}", ending(&outcome)));
        return Ok(ExitCode::FAILURE);
    }
    let verb = if first { "is" } else { "was already" };
    let subject = if machine.is_some() { "The request" } else { "It" };
    say!("{subject}{named} {verb} {}.", ending(&outcome));
    match preview {
        Some(preview) => tell_of_rules(&answer, &preview, &outcome, machine.as_deref(), home),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Says what became of the rules that an answer was to store, on `machine` or here.
fn tell_of_rules(
    answer: &Answer,
    preview: &Preview,
    outcome: &Outcome,
    machine: Option<&str>,
    home: &Home,
) -> Result<ExitCode> {
    if answer.response == Reply::Reject && outcome.denied.is_empty() {
        warn("no denial was stored, since the request had ended. Add a deny rule to your policy file");
        return Ok(ExitCode::FAILURE);
    }
    if answer.response == Reply::ApproveForSession && outcome.granted.is_empty() {
        let why = if outcome.guarded { ": this call must be answered each time" } else { "" };
        say!("Nothing was granted{why}.");
        return Ok(ExitCode::SUCCESS);
    }
    if preview.fit == Fit::Partial {
        say!("That {}.", one_line(&preview.words, WORDS_WIDTH));
    }
    match machine {
        Some(machine) => say_what_is_stored_on(machine, answer)?,
        None if answer.request_id.starts_with(FAR) => {}
        None => say_what_is_stored(answer, outcome, home)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The request with this id, if it waits on another machine.
async fn far_request(id: &str, gate: &(dyn Gate + 'static)) -> Result<Option<Arc<Request>>> {
    if !id.starts_with(FAR) {
        return Ok(None);
    }
    let page = gate.pending_page(PageQuery { id_ends_with: id.to_owned(), after: None }).await?;
    Ok(page.requests.into_iter().find(|request| request.id == id))
}

fn reach(scope: Scope) -> &'static str {
    match scope {
        Scope::Session => "this session",
        Scope::Project => "this project",
        Scope::Always => "every project",
    }
}

/// The store of this machine knows nothing of it.
fn say_what_is_stored_on(machine: &str, answer: &Answer) -> Result<()> {
    let term = answer.lasts_ms.map(|span| format!(", for {}", close_span(span.cast_signed()))).unwrap_or_default();
    say!("That is stored {machine}, for {}{term}. There, `sayso grants` lists it.", reach(answer.scope));
    Ok(())
}

/// A rule that was there already may last longer than the answer said.
fn say_what_is_stored(answer: &Answer, outcome: &Outcome, home: &Home) -> Result<()> {
    let store = Store::open_or_empty(&home.store_file())?;
    let Some(record) = store.decision(&outcome.request_id)? else { return Ok(()) };
    let key = SessionKey { agent: record.agent, session: record.session };
    let holder = Holder::new(answer.scope, &key, &record.project);
    let reach = reach(answer.scope);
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
    ensure!(is_clear, "several requests end in {end}. {}", whole_ids(&waiting.requests));
    Ok(fitting.into_iter().next().cloned())
}

/// One request can come both through a link and through the team, but so can another that only poses as it.
fn whole_ids(waiting: &[Arc<Request>]) -> String {
    if !(1..=MOST_OFFERED_IDS).contains(&waiting.len()) {
        return "`sayso pending --json` shows whole ids".to_owned();
    }
    let mut choices = Vec::new();
    for request in waiting {
        let id = shlex::try_quote(&request.id).unwrap_or_default();
        let machine = far::machine(request).unwrap_or_else(|| far::HERE.to_owned());
        choices.push(format!("{} for the one {machine}", one_line(&id, WORDS_WIDTH)));
    }
    format!("Give a whole id: {}", choices.join(", or "))
}
