//! A cache of bounded size that threads share. Its lock is held only for a look-up.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

/// One that would grow past this is emptied.
const MAX_BYTES: usize = 48 << 20;

pub(super) struct Memory<K, V>(Mutex<Kept<K, V>>);

struct Kept<K, V> {
    values: HashMap<K, Arc<V>>,
    /// Of all that was put in since it was last emptied.
    bytes: usize,
}

impl<K, V> Default for Memory<K, V> {
    fn default() -> Self {
        Self(Mutex::new(Kept { values: HashMap::new(), bytes: 0 }))
    }
}

impl<K: Eq + Hash, V> Memory<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().ok()?.values.get(key).cloned()
    }

    /// `bytes` is about how much the key and the value take.
    pub fn keep(&self, key: K, value: Arc<V>, bytes: usize) {
        if bytes > MAX_BYTES {
            return;
        }
        let Ok(mut kept) = self.0.lock() else { return };
        if kept.bytes + bytes > MAX_BYTES {
            *kept = Kept { values: HashMap::new(), bytes: 0 };
        }
        kept.bytes += bytes;
        kept.values.insert(key, value);
    }
}
