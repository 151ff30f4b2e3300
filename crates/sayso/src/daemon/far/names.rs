//! Gives far requests their ids here. An id stands for one content, so an answer reaches only what was shown.

use std::collections::{HashMap, VecDeque};

use sayso_gate::FAR;

/// For so many far ids, it is remembered what each first stood for.
const REMEMBERED: usize = 20_000;

#[derive(Default)]
pub struct Names {
    /// By source and far id.
    first_digests: HashMap<String, String>,
    /// Its keys, the oldest first.
    order: VecDeque<String>,
}

impl Names {
    /// `source` names the gate that has given the request `far_id`.
    pub fn id_for(&mut self, source: &str, far_id: &str, digest: &str) -> String {
        let known_as = format!("{source}:{far_id}");
        match self.first_digests.get(&known_as) {
            // People answer by the end of an id, so that must differ too.
            Some(first) if first != digest => return format!("{FAR}{known_as}:{digest}"),
            Some(_) => {}
            None => self.remember(known_as, digest),
        }
        format!("{FAR}{source}:{digest}:{far_id}")
    }

    fn remember(&mut self, known_as: String, digest: &str) {
        if self.order.len() >= REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.first_digests.remove(&oldest);
        }
        self.order.push_back(known_as.clone());
        self.first_digests.insert(known_as, digest.to_owned());
    }
}
