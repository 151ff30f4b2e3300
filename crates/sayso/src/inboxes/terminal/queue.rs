//! The waiting requests in the order that they are listed, and which of them are selected and marked.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::PathBuf;
use std::sync::Arc;

use sayso_gate::Request;

use crate::inboxes::view::{self, far};

/// The requests of one group are listed under one heading.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    /// In words. It comes first, so that this machine's requests do, and each machine's stay together.
    pub machine: Option<String>,
    project: PathBuf,
    /// The worktree and its branch.
    pub place: String,
    pub asker: String,
    /// The session's.
    pub title: Option<String>,
}

/// Sorts requests by group, then arrival.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    group: Group,
    arrival: u64,
}

/// A request as the list shows it.
pub struct Entry<'a> {
    pub group: &'a Group,
    pub request: &'a Request,
    pub is_selected: bool,
    pub is_marked: bool,
}

#[derive(Default)]
pub struct Queue {
    requests: BTreeMap<Place, Arc<Request>>,
    /// By the request's id.
    places: HashMap<String, Place>,
    arrivals: u64,
    /// There is one unless the queue is empty.
    selected: Option<Place>,
    marked: HashSet<String>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn marked_count(&self) -> usize {
        self.marked.len()
    }

    fn selected(&self) -> Option<&Arc<Request>> {
        self.requests.get(self.selected.as_ref()?)
    }

    pub fn is_on_a_mark(&self) -> bool {
        self.selected().is_some_and(|request| self.marked.contains(&request.id))
    }

    pub fn is_target(&self, id: &str) -> bool {
        if self.marked.is_empty() {
            return self.selected().is_some_and(|request| request.id == id);
        }
        self.marked.contains(id)
    }

    /// What an answer would go to, and what the detail pane shows: the marked requests, else the selected one.
    pub fn targets(&self) -> Vec<Arc<Request>> {
        if self.marked.is_empty() {
            return self.selected().into_iter().cloned().collect();
        }
        self.requests.values().filter(|request| self.marked.contains(&request.id)).cloned().collect()
    }

    /// Up to `count` requests before the selected one, and as many from it on.
    pub fn around_selection(&self, count: usize) -> Vec<Entry<'_>> {
        let Some(selected) = &self.selected else { return Vec::new() };
        let mut nearby: Vec<_> = self.requests.range(..selected).rev().take(count).collect();
        nearby.reverse();
        nearby.extend(self.requests.range(selected..).take(count));
        let entries = nearby.into_iter().map(|(place, request)| Entry {
            group: &place.group,
            request,
            is_selected: place == selected,
            is_marked: self.marked.contains(&request.id),
        });
        entries.collect()
    }

    /// An arrival never takes the selection from another request.
    pub fn add(&mut self, request: Arc<Request>) {
        self.arrivals += 1;
        let group = Group {
            machine: far::machine(&request),
            project: request.project.clone(),
            place: view::place(&request),
            asker: view::asker(&request),
            title: view::title(&request),
        };
        let place = Place { group, arrival: self.arrivals };
        if self.selected.is_none() {
            self.selected = Some(place.clone());
        }
        self.places.insert(request.id.clone(), place.clone());
        self.requests.insert(place, request);
    }

    /// If it was selected, the selection goes to the next request, or else to the one before.
    pub fn remove(&mut self, id: &str) -> Option<Arc<Request>> {
        let place = self.places.remove(id)?;
        let request = self.requests.remove(&place)?;
        self.marked.remove(id);
        if self.selected.as_ref() == Some(&place) {
            self.selected = self.after(&place).or_else(|| self.before(&place));
        }
        Some(request)
    }

    fn after(&self, place: &Place) -> Option<Place> {
        let (next, _) = self.requests.range((Excluded(place), Unbounded)).next()?;
        Some(next.clone())
    }

    fn before(&self, place: &Place) -> Option<Place> {
        let (previous, _) = self.requests.range(..place).next_back()?;
        Some(previous.clone())
    }

    /// Moves the selection down, or up for a negative count. It stops at either end.
    pub fn step(&mut self, rows: isize) {
        for _ in 0..rows.unsigned_abs() {
            let Some(place) = &self.selected else { return };
            let Some(next) = (if rows > 0 { self.after(place) } else { self.before(place) }) else { return };
            self.selected = Some(next);
        }
    }

    pub fn select(&mut self, id: &str) {
        if let Some(place) = self.places.get(id) {
            self.selected = Some(place.clone());
        }
    }

    pub fn toggle_mark(&mut self) {
        let Some(request) = self.selected() else { return };
        let id = request.id.clone();
        if self.marked.contains(&id) {
            self.marked.remove(&id);
        } else {
            self.marked.insert(id);
        }
    }

    pub fn mark_group(&mut self) {
        let Some(selected) = &self.selected else { return };
        for (place, request) in &self.requests {
            if place.group == selected.group {
                self.marked.insert(request.id.clone());
            }
        }
    }

    pub fn clear_marks(&mut self) {
        self.marked.clear();
    }
}
