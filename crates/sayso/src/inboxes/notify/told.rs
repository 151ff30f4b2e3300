//! The far requests that the person has been told of. One that comes back with its link is no news.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_gate::{Outcome, Request};

/// One that ends while it is out of reach is never heard of again. Past so many, all are forgotten.
const REMEMBERED: usize = 50_000;

/// Clones share it.
#[derive(Clone, Default)]
pub struct Told {
    ids: Arc<Mutex<HashSet<String>>>,
}

impl Told {
    pub fn has(&self, request: &Request) -> bool {
        self.ids.lock().contains(&request.id)
    }

    pub fn add(&self, request: &Request) {
        if request.machine.is_none() {
            return;
        }
        let mut ids = self.ids.lock();
        if ids.len() >= REMEMBERED {
            ids.clear();
        }
        ids.insert(request.id.clone());
    }

    pub fn take_outcome(&self, outcome: &Outcome) {
        if !outcome.out_of_reach {
            self.ids.lock().remove(&outcome.request_id);
        }
    }
}
