//! Holds what other gates send, within limits.

use std::collections::{HashMap, VecDeque};

use super::entry::Entry;

const FOR_ONE_ASKER: Load = Load { requests: 5_000, bytes: 32 << 20 };
const FOR_ALL: Load = Load { requests: 20_000, bytes: 128 << 20 };
const MOST_REMEMBERED: usize = 4096;

/// Names one request with all its text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    /// The key that has signed it.
    pub asker: String,
    pub digest: String,
}

#[derive(Clone, Copy, Default)]
struct Load {
    requests: usize,
    bytes: usize,
}

impl Load {
    fn has_room_for(self, entry: &Entry, limit: Self) -> bool {
        self.requests < limit.requests && self.bytes + entry.bytes <= limit.bytes
    }

    fn add(&mut self, entry: &Entry) {
        self.requests += 1;
        self.bytes += entry.bytes;
    }

    fn subtract(&mut self, entry: &Entry) {
        self.requests -= 1;
        self.bytes -= entry.bytes;
    }
}

#[derive(Default)]
pub struct Holdings {
    entries: HashMap<Name, Entry>,
    by_asker: HashMap<String, Load>,
    total: Load,
}

impl Holdings {
    pub fn get_mut(&mut self, name: &Name) -> Option<&mut Entry> {
        self.entries.get_mut(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Entry)> {
        self.entries.iter()
    }

    pub fn insert(&mut self, name: Name, entry: Entry) {
        self.by_asker.entry(name.asker.clone()).or_default().add(&entry);
        self.total.add(&entry);
        self.entries.insert(name, entry);
    }

    pub fn remove(&mut self, name: &Name) -> Option<Entry> {
        let entry = self.entries.remove(name)?;
        self.total.subtract(&entry);
        let load = self.by_asker.get_mut(&name.asker)?;
        load.subtract(&entry);
        if load.requests == 0 {
            self.by_asker.remove(&name.asker);
        }
        Some(entry)
    }

    /// Whether an asker's request fits, or what must go first.
    pub fn room_for(&self, asker: &str, entry: &Entry) -> Room {
        let own = self.by_asker.get(asker).copied().unwrap_or_default();
        if !own.has_room_for(entry, FOR_ONE_ASKER) {
            return self.oldest(|name, held| name.asker == asker && !held.is_leased());
        }
        if self.total.has_room_for(entry, FOR_ALL) {
            return Room::Free;
        }
        // Keys cost nothing to make, so those that nobody has listed make way first, and never push out one that is.
        let unlisted = self.iter().filter(|(_, held)| !held.is_listed).map(|(name, _)| &name.asker);
        let is_short_of_bytes = self.total.requests < FOR_ALL.requests;
        let share = |key: &&String| {
            let load = self.by_asker.get(*key).copied().unwrap_or_default();
            if is_short_of_bytes { load.bytes } else { load.requests }
        };
        // Whoever takes the most makes way, so that a few keys cannot shut out the rest.
        let largest = match unlisted.max_by_key(share) {
            None if entry.is_listed => self.by_asker.keys().max_by_key(share),
            largest => largest,
        };
        match largest {
            Some(largest) if largest != asker => self.oldest(|name, _| name.asker == *largest),
            _ => self.oldest(|_, held| !held.is_leased() && (entry.is_listed || !held.is_listed)),
        }
    }

    fn oldest(&self, may_go: impl Fn(&Name, &Entry) -> bool) -> Room {
        let oldest = self.iter().filter(|(name, entry)| may_go(name, entry)).min_by_key(|(_, entry)| entry.came_at);
        oldest.map_or(Room::None, |(name, _)| Room::InPlaceOf(name.clone()))
    }
}

pub enum Room {
    Free,
    InPlaceOf(Name),
    None,
}

/// Something about each of the latest few requests that are not held.
pub struct Recent<T> {
    values: HashMap<Name, T>,
    order: VecDeque<Name>,
}

impl<T> Recent<T> {
    pub fn new() -> Self {
        Self { values: HashMap::new(), order: VecDeque::new() }
    }

    pub fn insert(&mut self, name: Name, value: T) {
        if self.values.insert(name.clone(), value).is_none() {
            self.order.push_back(name);
        }
        if self.order.len() > MOST_REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.values.remove(&oldest);
        }
    }

    pub fn get(&self, name: &Name) -> Option<&T> {
        self.values.get(name)
    }

    pub fn take(&mut self, name: &Name) -> Option<T> {
        self.values.remove(name)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;
    use crate::inboxes::view::tests::samples;

    fn listed(bytes: usize) -> Entry {
        Entry {
            request: samples::local("a", "make").into(),
            own_id: "a".to_owned(),
            bytes,
            is_listed: true,
            came_at: Instant::now(),
            lease: None,
            is_shown: false,
            listeners: Vec::new(),
        }
    }

    fn unlisted(bytes: usize) -> Entry {
        Entry { is_listed: false, ..listed(bytes) }
    }

    fn name(asker: &str) -> Name {
        Name { asker: asker.to_owned(), digest: String::new() }
    }

    #[test]
    fn a_stranger_makes_way_before_a_colleague_who_takes_more() {
        let mut held = Holdings::default();
        held.insert(name("colleague"), listed(FOR_ALL.bytes - 1));
        held.insert(name("stranger"), unlisted(1));
        assert!(matches!(held.room_for("new", &listed(1)), Room::InPlaceOf(other) if other.asker == "stranger"));
    }

    #[test]
    fn a_stranger_never_pushes_out_a_colleague() {
        let mut held = Holdings::default();
        held.insert(name("colleague"), listed(FOR_ALL.bytes));
        assert!(matches!(held.room_for("stranger", &unlisted(1)), Room::None));
    }
}
