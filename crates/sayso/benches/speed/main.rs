//! Every figure in `docs/performance.md`. `cargo bench -- NAME…` runs only those parts.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark that cannot go on should stop")]

mod decide;
mod doors;
mod load;
mod log;
#[path = "../../tests/cli/support/mod.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod support;
mod wire;

use std::time::{Duration, Instant};

const PARTS: [(&str, fn()); 7] = [
    ("decide", decide::run),
    ("hook", doors::hook),
    ("wire", wire::run),
    ("proxies", doors::proxies),
    ("inbox", load::inbox),
    ("load", load::run),
    ("log", log::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name)) {
        println!("\n# {name}");
        run();
    }
}

fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times: Vec<Duration> = times.into_iter().collect();
    times.sort();
    times[times.len() / 2]
}

fn report(what: &str, figure: impl std::fmt::Debug) {
    println!("{what:64}{figure:>12.2?}");
}

/// A field of a process's memory, such as `VmHWM` for its peak. Only Linux says.
fn megabytes(pid: impl std::fmt::Display, field: &str) -> f64 {
    let status = ["status", "smaps_rollup"]
        .map(|file| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default())
        .concat();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kilobytes.map_or(f64::NAN, |kilobytes| kilobytes / 1024.0)
}
