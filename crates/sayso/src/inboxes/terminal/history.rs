//! The calls that the History tab has fetched, and its filter.

use sayso_gate::{Ending, Filter, History, HistoryQuery, Record};

use super::rows::Rows;
use crate::inboxes::view::stored::result_in_words;

const PAGE_ROWS: usize = 200;
/// Older calls are fetched when the selection comes this near to the end.
const ROWS_AHEAD: usize = 50;

#[derive(Default)]
pub struct Log {
    pub filter: Filter,
    pub rows: Rows<Record>,
    /// Where the next page starts, if there are older calls.
    next: Option<i64>,
    agents: Vec<String>,
    projects: Vec<std::path::PathBuf>,
    /// Only the reply to this is taken.
    asked: Option<HistoryQuery>,
    is_fresh: bool,
}

/// One way to narrow the history.
pub struct Choice {
    pub label: String,
    pub filter: Filter,
}

impl Log {
    pub fn set_filter(&mut self, filter: Filter) {
        self.filter = filter;
        self.rows = Rows::default();
        self.next = None;
        self.refresh();
    }

    pub fn refresh(&mut self) {
        self.asked = None;
        self.is_fresh = false;
    }

    pub fn has_more(&self) -> bool {
        self.next.is_some()
    }

    pub fn is_filtered(&self) -> bool {
        self.filter != Filter::default()
    }

    /// What is to be fetched now: the calls since the newest that it has, or a page of older ones.
    pub fn next_query(&mut self) -> Option<HistoryQuery> {
        if self.asked.is_some() {
            return None;
        }
        let mut query = HistoryQuery { filter: self.filter.clone(), before: None, limit: PAGE_ROWS };
        if !self.is_fresh {
            query.filter.after = self.rows.items().first().map_or(0, |newest| newest.seq);
        } else if self.rows.at() + ROWS_AHEAD >= self.rows.items().len() {
            query.before = Some(self.next?);
        } else {
            return None;
        }
        self.asked = Some(query.clone());
        Some(query)
    }

    pub fn take(&mut self, query: &HistoryQuery, page: History) {
        if self.asked.take_if(|asked| asked == query).is_none() {
            return;
        }
        self.is_fresh = true;
        self.agents = page.agents;
        self.projects = page.projects;
        if query.filter.after == 0 {
            self.next = page.next;
            self.rows.append(page.entries);
            return;
        }
        let mut entries = page.entries;
        let stands = |old: &&Record| !entries.iter().any(|new| succeeds(new, old));
        let older: Vec<Record> = self.rows.items().iter().filter(stands).cloned().collect();
        entries.extend(older);
        self.rows.replace(entries, succeeds);
    }

    fn choice(&self, label: &str, narrow: impl FnOnce(&mut Filter)) -> Choice {
        let mut filter = self.filter.clone();
        narrow(&mut filter);
        Choice { label: label.to_owned(), filter }
    }

    pub fn agents(&self) -> Vec<Choice> {
        let mut choices = vec![self.choice("every agent", |filter| filter.agent = None)];
        for agent in &self.agents {
            choices.push(self.choice(agent, |filter| filter.agent = Some(agent.clone())));
        }
        choices
    }

    pub fn results(&self) -> Vec<Choice> {
        let mut choices = vec![self.choice("every result", |filter| filter.result = None)];
        for result in Ending::logged() {
            choices.push(self.choice(result_in_words(result), |filter| filter.result = Some(result)));
        }
        choices
    }

    pub fn projects(&self) -> Vec<Choice> {
        let mut choices = vec![self.choice("every project", |filter| filter.project = None)];
        for project in &self.projects {
            choices.push(self.choice(&project.to_string_lossy(), |filter| filter.project = Some(project.clone())));
        }
        choices
    }
}

/// Whether both are records of one call, such as one that was deferred and then answered.
fn succeeds(new: &Record, old: &Record) -> bool {
    new.request_id == old.request_id || new.follows.as_ref() == Some(&old.request_id)
}
