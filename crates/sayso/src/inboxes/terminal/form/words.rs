//! What a form says.

use ratatui::style::Stylize;
use ratatui::text::Line;
use sayso_common::one_line;
use sayso_gate::{Ending, Fit, Preview, Request, Scope};

use super::{Form, Purpose, Stage, Target, refusal};
use crate::inboxes::terminal::sheet::{badged, parting_words};
use crate::inboxes::terminal::wrap::Page;
use crate::inboxes::view::{self, far};

const VERDICT_WIDTH: usize = 400;

impl Form {
    pub fn title(&self) -> String {
        if self.has_ended() {
            let state = if self.targets.iter().any(Target::still_waits) { "has left" } else { "has ended" };
            return format!("This request {state}: what you type decides nothing");
        }
        let title = match self.purpose {
            Purpose::Approve => "Approve once".to_owned(),
            Purpose::Reject => "Reject".to_owned(),
            Purpose::Feedback => "What should it do instead?".to_owned(),
            Purpose::Amend => "Approve this command in its place".to_owned(),
            Purpose::Grant(scope) => format!("Approve, and allow {}", reach(scope)),
            Purpose::GrantAWhile => "Approve, and allow in this project for a time".to_owned(),
            Purpose::Deny(scope) => format!("Reject, and deny {}", reach(scope)),
        };
        let title = match self.machines() {
            Some(machines) if self.purpose.stores_rules() => format!("{title}, stored {machines}"),
            _ => title,
        };
        if self.lists_requests() { format!("{title} ({} marked)", self.waiting().count()) } else { title }
    }

    /// Where the answer goes, unless it stays on this machine.
    pub fn machines(&self) -> Option<String> {
        far::machines(self.waiting())
    }

    pub fn keys(&self) -> &'static str {
        match self.purpose {
            _ if self.has_ended() => "Esc closes",
            _ if self.stage == Stage::Warned => "Enter again does it anyway, Esc goes back",
            _ if self.is_sending() => "sending…",
            Purpose::Approve => "Enter approves, Esc goes back",
            Purpose::Reject | Purpose::Feedback => "Enter rejects, Esc goes back",
            Purpose::Amend => "Enter approves, Ctrl-J adds a line, Esc goes back",
            _ if self.text.is_none() => "Enter saves, Esc goes back",
            Purpose::GrantAWhile => "Tab changes field, Enter saves, Esc goes back",
            Purpose::Grant(_) | Purpose::Deny(_) => "type to edit, Enter saves, Esc goes back",
        }
    }

    fn lists_requests(&self) -> bool {
        self.targets.len() > 1 || self.text.is_none()
    }

    /// What is typed, and the requests that it is for if they are not plain to see.
    pub fn page(&self, width: usize) -> Page {
        let mut page = Page::default();
        if let Some(span) = &self.span {
            page.cursor = Some(page.push_editor("For: ", span, width));
        }
        if let Some(text) = &self.text {
            if !self.placeholder.is_empty() && self.edited_rules().is_none() {
                let words = one_line(&self.placeholder.join(", "), VERDICT_WIDTH);
                let line = Line::from_iter([words.into(), " (or type a rule in its place)".dim()]);
                page.push_text(&[line], width);
            }
            let cursor = page.push_editor("", text, width);
            if !self.is_in_span {
                page.cursor = Some(cursor);
            }
        }
        if self.lists_requests() && !self.is_sending() {
            for request in self.waiting() {
                page.push_text(&[self.listed(request)], width);
            }
        }
        page
    }

    fn listed(&self, request: &Request) -> Line<'static> {
        let mut line = Line::from_iter(["● ".yellow(), format!("{} ", view::place(request)).dim()]);
        line.push_span(view::summary(request));
        if self.purpose.grants() {
            line.push_span(format!(" → {}", view::without_lines(request).grants.join(", ")).cyan());
        }
        badged(far::machine(request).as_deref(), line)
    }

    /// What would come of Enter.
    pub fn outlook(&self) -> Option<Line<'static>> {
        if self.has_ended() {
            let Target { request, ending } = self.targets.last()?;
            return Some(Line::from(parting_words(request, ending.as_ref()?)).yellow().bold());
        }
        let wrong_span = self.answers().err().map(refusal);
        let Some(Preview { fit, words, .. }) = wrong_span.as_ref().or(self.verdict()) else {
            return self.is_checked().then(|| Line::from("checking…").dim());
        };
        let words = one_line(words, VERDICT_WIDTH);
        Some(match fit {
            Fit::Whole => Line::from(format!("✓ {words}")).green(),
            Fit::Partial => Line::from(format!("! {words}")).yellow().bold(),
            Fit::Refused => Line::from(format!("✗ {words}")).red().bold(),
        })
    }
}

impl Target {
    /// Whether it may be waiting yet where it was asked, though it has left this inbox.
    fn still_waits(&self) -> bool {
        let Some(outcome) = &self.ending else { return true };
        outcome.result == Ending::Counted || far::out_of_reach(&self.request, outcome).is_some()
    }
}

fn reach(scope: Scope) -> &'static str {
    match scope {
        Scope::Session => "for this session",
        Scope::Project => "for this project",
        Scope::Always => "in every project",
    }
}
