//! Gives far requests their ids here. An id stands for one content, so an answer reaches only what was shown.

use std::collections::{HashMap, VecDeque};

use sayso_gate::FAR;

use crate::output::short_id;

/// For so many short ids, it is remembered what each stands for.
const REMEMBERED: usize = 20_000;

#[derive(Default)]
pub struct Names {
    /// By source and short id.
    whole_ids: HashMap<String, String>,
    /// Its keys, the oldest first.
    order: VecDeque<String>,
}

impl Names {
    /// `source` names the gate that has given the request `far_id`.
    pub fn id_for(&mut self, source: &str, far_id: &str, digest: &str) -> String {
        let mut id = format!("{FAR}{source}:{digest}:{far_id}");
        // People answer by the end of an id, so that must stand for one content too.
        while !self.claim_end(source, &id) {
            id = format!("{FAR}{source}:{far_id}:{:.32}", sayso_policy::digest(&id));
        }
        id
    }

    /// Gives whether its short form is this id's alone.
    fn claim_end(&mut self, source: &str, id: &str) -> bool {
        let known_as = format!("{source}:{}", short_id(id));
        if let Some(first) = self.whole_ids.get(&known_as) {
            return first == id;
        }
        if self.order.len() >= REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.whole_ids.remove(&oldest);
        }
        self.order.push_back(known_as.clone());
        self.whole_ids.insert(known_as, id.to_owned());
        true
    }
}
