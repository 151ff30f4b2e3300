//! What the inbox knows. It does no I/O, and is told the time.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::inboxes::view;
use ratatui::text::Line;
use sayso_gate::{Answered, GateError, Grant, Record, Request, Scope, SessionInfo, Update};

use super::editor::Editor;
use super::errand::{Errand, Report};
use crate::inboxes::view::ending;

const RECENT_ENDINGS: usize = 3;
const QUIET_AFTER_BELL: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tab {
    Inbox,
    History,
    Grants,
    Sessions,
}

/// Sorts requests by project, then asker, then arrival.
pub type Place = (std::path::PathBuf, String, u64);

pub enum Dialog {
    Help,
    /// The ids are fixed when a dialog opens, so that nothing that comes later is answered by it.
    Feedback(Vec<String>, Editor),
    Grant {
        ids: Vec<String>,
        scope: Scope,
        editor: Editor,
        is_editable: bool,
    },
}

pub struct App {
    pub tab: Tab,
    pub requests: BTreeMap<Place, Arc<Request>>,
    pub places: HashMap<String, Place>,
    arrivals: u64,
    pub selected: Option<Place>,
    pub marked: HashSet<String>,
    /// When what is on show last changed.
    pub shown_at: Option<Instant>,
    pub scroll: usize,
    /// The height of the detail pane when it was last drawn.
    pub page: usize,
    /// The wrapped lines of what is on show, with the width that they were made for.
    pub laid_out: Option<(u16, Vec<Line<'static>>)>,
    pub dialog: Option<Dialog>,
    /// The latest endings and errors, the newest first.
    pub notices: VecDeque<String>,
    pub history: Vec<Record>,
    pub grants: Vec<Grant>,
    pub sessions: Vec<SessionInfo>,
    /// The selected row of any tab but the inbox.
    pub row: usize,
    pub outgoing: Vec<Errand>,
    pub has_colour: bool,
    pub wants_bell: bool,
    rang_at: Option<Instant>,
    pub wants_to_quit: bool,
}

impl App {
    pub fn new(has_colour: bool) -> Self {
        Self {
            tab: Tab::Inbox,
            requests: BTreeMap::new(),
            places: HashMap::new(),
            arrivals: 0,
            selected: None,
            marked: HashSet::new(),
            shown_at: None,
            scroll: 0,
            page: 10,
            laid_out: None,
            dialog: None,
            notices: VecDeque::new(),
            history: Vec::new(),
            grants: Vec::new(),
            sessions: Vec::new(),
            row: 0,
            outgoing: Vec::new(),
            has_colour,
            wants_bell: false,
            rang_at: None,
            wants_to_quit: false,
        }
    }

    /// What an answer would go to, and what the detail pane shows: the marked requests, else the selected one.
    pub fn targets(&self) -> Vec<&Arc<Request>> {
        match self.marked.is_empty() {
            true => self.selected.iter().filter_map(|place| self.requests.get(place)).collect(),
            false => self.requests.values().filter(|request| self.marked.contains(&request.id)).collect(),
        }
    }

    /// Something else is on show now.
    pub fn show_anew(&mut self, now: Instant) {
        (self.shown_at, self.scroll, self.laid_out) = (Some(now), 0, None);
    }

    pub fn notice(&mut self, text: String) {
        self.notices.push_front(sayso_common::one_line(&text, 300));
        self.notices.truncate(RECENT_ENDINGS);
    }

    pub fn take_update(&mut self, update: Update, now: Instant) {
        match update {
            Update::Requested(request) => {
                self.arrivals += 1;
                let place = (request.project.clone(), view::asker(&request), self.arrivals);
                self.places.insert(request.id.clone(), place.clone());
                self.requests.insert(place.clone(), request);
                if self.selected.is_none() {
                    self.selected = Some(place);
                    self.show_anew(now);
                }
                if self.rang_at.is_none_or(|then| now - then > QUIET_AFTER_BELL) {
                    (self.wants_bell, self.rang_at) = (true, Some(now));
                }
            }
            Update::Settled(outcome) => {
                let id = &outcome.request_id;
                let Some((place, request)) =
                    self.places.remove(id).and_then(|place| self.requests.remove_entry(&place))
                else {
                    return;
                };
                self.notice(format!("{}: {}", sayso_common::one_line(&view::summary(&request), 40), ending(&outcome)));
                let was_selected = self.selected.as_ref() == Some(&place);
                if was_selected {
                    let next = self.requests.range(&place..).next().or(self.requests.last_key_value());
                    self.selected = next.map(|(place, _)| place.clone());
                }
                if self.marked.remove(id) || was_selected {
                    self.show_anew(now);
                }
                if let Some(Dialog::Feedback(ids, _) | Dialog::Grant { ids, .. }) = &mut self.dialog {
                    ids.retain(|other| other != id);
                }
            }
        }
    }

    pub fn refresh(&mut self) {
        self.outgoing.extend(match self.tab {
            Tab::Inbox => None,
            Tab::History => Some(Errand::FetchHistory),
            Tab::Grants => Some(Errand::FetchGrants),
            Tab::Sessions => Some(Errand::FetchSessions),
        });
    }

    pub fn take_report(&mut self, report: Result<Report, GateError>) {
        let report = match report {
            Ok(report) => report,
            Err(error) => return self.notice(format!("Error: {error}")),
        };
        match (report, self.tab) {
            (Report::History(new), Tab::History) => replace(&mut self.history, new, &mut self.row, |record| record.seq),
            (Report::Grants(new), Tab::Grants) => {
                replace(&mut self.grants, new, &mut self.row, |grant| grant.id.clone())
            }
            (Report::Sessions(new), Tab::Sessions) => {
                replace(&mut self.sessions, new, &mut self.row, |info| info.key.clone())
            }
            (Report::Answered(Answered { first: false, outcome }), _) => {
                self.notice(format!("That was already {}", ending(&outcome)));
            }
            (Report::Changed, _) => self.refresh(),
            _ => {}
        }
    }
}

/// Keeps the selection on the same item.
fn replace<T, K: PartialEq>(rows: &mut Vec<T>, new: Vec<T>, row: &mut usize, key: impl Fn(&T) -> K) {
    let selected = rows.get(*row).map(&key);
    *rows = new;
    let nearest = (*row).min(rows.len().saturating_sub(1));
    *row = rows.iter().position(|item| Some(key(item)) == selected).unwrap_or(nearest);
}
