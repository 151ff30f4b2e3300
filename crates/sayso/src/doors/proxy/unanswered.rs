//! The client's requests that have no response yet.
//!
//! A response that is cut off before its id names no request. It belongs to the one that is left once the others
//! have had theirs.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::relay::key;

#[derive(Default)]
pub(super) struct Unanswered {
    /// By their [`key`].
    ids: HashMap<String, Value>,
    /// How many responses were cut off before their id.
    lost: usize,
    /// The keys of the requests that those may have been for.
    suspects: HashSet<String>,
}

impl Unanswered {
    pub fn add(&mut self, id: &Value) {
        self.ids.insert(key(Some(id)), id.clone());
    }

    pub fn note_response(&mut self, id: Option<&Value>) {
        let key = key(id);
        self.ids.remove(&key);
        self.suspects.remove(&key);
    }

    /// A client may well cancel a request because its response was lost, so no other is blamed for that one.
    pub fn note_cancellation(&mut self, id: Option<&Value>) {
        if self.suspects.contains(&key(id)) {
            self.lost = self.lost.saturating_sub(1);
        }
        self.note_response(id);
        if self.lost == 0 {
            self.suspects.clear();
        }
    }

    /// `is_held` tells by its key whether a request has yet to reach the server.
    pub fn note_lost_response(&mut self, is_held: impl Fn(&str) -> bool) {
        self.lost += 1;
        self.suspects.extend(self.ids.keys().filter(|key| !is_held(key)).cloned());
    }

    /// The ids of the requests whose responses were lost, once that can be told.
    pub fn take_lost(&mut self) -> Vec<Value> {
        if self.suspects.len() > self.lost {
            return Vec::new();
        }
        self.lost = 0;
        self.suspects.drain().filter_map(|key| self.ids.remove(&key)).collect()
    }

    pub fn into_ids(self) -> impl Iterator<Item = Value> {
        self.ids.into_values()
    }
}
