//! Spreads work on many records over the processor's cores.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// One thread reads the records and takes the results, and cannot keep more than these busy.
const MOST_THREADS: usize = 8;
/// As much as a main thread has, since a deeply nested command may be judged here.
const STACK_BYTES: usize = 8 << 20;
/// Fewer items are not worth waking a thread for.
const FEWEST_ITEMS: usize = 100;

/// They start when they are first needed. `None` if the system has none to give.
static THREADS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_THREADS));
    ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build().ok()
});

/// What `work` makes of each item, in the items' order.
pub fn map_in_parallel<'items, Item: Sync, Made: Send>(
    items: &'items [Item],
    work: impl Fn(&'items Item) -> Made + Sync,
) -> Vec<Made> {
    if items.len() >= FEWEST_ITEMS
        && let Some(threads) = &*THREADS
    {
        return threads.install(|| items.par_iter().map(&work).collect());
    }
    items.iter().map(work).collect()
}
