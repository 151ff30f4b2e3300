//! Keeps the inbox up to date with the gate.

use std::sync::Arc;
use std::time::Instant;

use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::one_line;
use sayso_gate::{Answered, Ending, GateError, Missed, Mode, ModeSwitch, Outcome, Session, SessionInfo, Status};

use super::app::{App, Tab};
use super::errand::{Errand, Report};
use crate::inboxes::view::{self, EXEC_AGENT, stored};
use crate::output::{call_line, close_span, counted, folder_name};

const MISSED_WIDTH: usize = 400;

impl App {
    pub fn poll(&mut self) {
        if !self.awaits_status {
            self.awaits_status = true;
            self.outgoing.push(Errand::FetchStatus);
        }
    }

    /// Fetches the open tab's rows again. The inbox's come by themselves.
    pub fn refresh(&mut self) {
        match self.tab {
            Tab::Inbox if self.knows_an_agent => {}
            Tab::History => self.history.refresh(),
            Tab::Grants => self.outgoing.push(Errand::FetchGrants),
            Tab::Inbox | Tab::Sessions => self.outgoing.push(Errand::FetchSessions),
        }
    }

    pub fn take_report(&mut self, report: Result<Report, GateError>, now: Instant) {
        match report {
            Ok(Report::Answered { request_id, receipt }) => self.take_receipt(&request_id, receipt, now),
            Ok(Report::Preview(answer, preview)) => {
                if let Some(form) = self.form() {
                    form.take_preview(&answer, preview);
                }
            }
            Ok(Report::Status(status)) => self.take_status(status),
            Ok(Report::History(query, page)) => self.history.take(&query, page),
            Ok(Report::Grants(grants)) => {
                self.guard_first_row(Tab::Grants, self.grants.items().len(), now);
                self.grants.replace(grants, |new, old| new.id == old.id);
            }
            Ok(Report::Sessions(sessions)) => {
                self.knows_an_agent |= sessions.iter().any(|session| session.key.agent != EXEC_AGENT);
                self.guard_first_row(Tab::Sessions, self.sessions.items().len(), now);
                self.sessions.replace(sessions, |new, old| new.key == old.key);
            }
            Ok(Report::Diff(pick, diff)) => self.take_diff(pick, diff),
            Ok(Report::Undone(undone)) => self.take_undone(&undone),
            Ok(Report::Missed(missed)) => {
                self.away = None;
                self.show_note("You are back", missed_lines(&missed));
            }
            Ok(Report::Revoked(grant)) => {
                self.notice(&format!("Revoked {}", stored::grant_view(&grant).rule));
                self.refresh();
            }
            Ok(Report::ModeSet(switch)) => {
                self.notice(&switch_words(&switch));
                self.poll();
            }
            Ok(Report::WentAway) => self.poll(),
            Err(error) => {
                self.notice(&format!("Error: {error}"));
                // What could not be fetched is then asked for again.
                self.revision = None;
            }
        }
    }

    /// The first row to come to an empty list is selected without a key.
    fn guard_first_row(&mut self, tab: Tab, rows_so_far: usize, now: Instant) {
        if self.tab == tab && rows_so_far == 0 {
            self.guard.restart(now);
        }
    }

    fn take_receipt(&mut self, id: &str, answered: Result<Answered, GateError>, now: Instant) {
        let form = self.form().filter(|form| form.is_for(id));
        match (answered, form) {
            (Ok(answered), Some(form)) if !answered.first => form.take_lateness(&Arc::new(answered.outcome)),
            (Ok(answered), None) if !answered.first => {
                self.notice(&lateness_words(&answered.outcome));
            }
            (Ok(_), Some(form)) => {
                if form.take_receipt() {
                    self.close_dialog(now);
                }
            }
            (Ok(_), None) => {}
            (Err(error), form) => {
                match form {
                    Some(form) => form.take_refusal(&error),
                    None => self.notice(&format!("Error: {error}")),
                }
                self.answered.remove(id);
            }
        }
    }

    fn take_status(&mut self, status: Result<Status, GateError>) {
        self.awaits_status = false;
        self.trouble = status.as_ref().err().map(ToString::to_string);
        let Ok(Status { revision, away }) = status else { return };
        if self.away.is_some() && away.is_none() {
            self.notice("You are no longer away. b lists what was refused.");
        }
        self.away = away;
        // A session also goes idle with time alone.
        if self.revision != Some(revision) || self.tab == Tab::Sessions {
            self.revision = Some(revision);
            self.refresh();
        }
    }
}

fn lateness_words(outcome: &Outcome) -> String {
    let ending = view::ending(outcome);
    match outcome.result {
        Ending::Counted => format!("You had answered that already: {ending}"),
        Ending::Error => format!("Your answer was not taken: {ending}"),
        _ => format!("That was already {ending}"),
    }
}

fn switch_words(switch: &ModeSwitch) -> String {
    let mode = switch.change.applied_to(Mode::default());
    let term = match switch.lasts_ms {
        Some(span) => format!(" for {}. To drop the limit, press M first", close_span(span.cast_signed())),
        None if mode.yolo || mode.afk => ", with no time limit".to_owned(),
        None => String::new(),
    };
    let Session { key, cwd, .. } = &switch.session;
    format!("{} in {} is in {} mode{term}.", key.agent, folder_name(cwd), SessionInfo::mode_name(mode))
}

fn missed_lines(missed: &Missed) -> Vec<Line<'static>> {
    if missed.count == 0 {
        return vec![Line::from("Nothing was refused for want of you.")];
    }
    let mut lines = vec![Line::from(format!("Refused while you were away: {}", counted(missed.count, "call"))).bold()];
    for record in &missed.records {
        let who = one_line(&format!("{} · {}", stored::place(record), record.agent), MISSED_WIDTH);
        lines.push(Line::from_iter([who.dim(), "  ".into(), call_line(&stored::what(record), MISSED_WIDTH).into()]));
    }
    if missed.count > missed.records.len() {
        lines.push(Line::from(format!("History has the {} earlier ones.", missed.count - missed.records.len())));
    }
    lines
}
