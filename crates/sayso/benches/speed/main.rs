//! Every figure in `docs/performance.md`. `cargo bench -- NAME…` runs only those parts.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark that cannot go on should stop")]

mod decide;
mod doors;
mod links;
mod load;
mod log;
mod sandbox;
mod search;
#[path = "../../tests/cli/support/mod.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod support;
mod team;
mod wire;

use std::fmt::{Debug, Display};
use std::ops::Range;
use std::time::{Duration, Instant};

const PARTS: [(&str, fn()); 12] = [
    ("decide", decide::run),
    ("hook", doors::hook),
    ("sandbox", sandbox::run),
    ("search", search::run),
    ("wire", wire::run),
    ("proxies", doors::proxies),
    ("inbox", load::inbox),
    ("load", load::run),
    ("links", links::run),
    ("team", team::run),
    ("crowd", team::crowd::run),
    ("log", log::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n# {name}");
            run();
        }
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

/// The median time that the work takes, done once for each of these numbers.
fn median_time(rounds: Range<usize>, mut work: impl FnMut(usize)) -> Duration {
    median(rounds.map(|round| time(|| work(round))))
}

fn report(what: &str, figure: impl Debug) {
    println!("{what:64}{figure:>12.2?}");
}

/// A field of a process's memory, such as `VmHWM` for its peak. Only Linux says.
fn megabytes(pid: impl Display, field: &str) -> f64 {
    for file in ["status", "smaps_rollup"] {
        let figures = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
        if let Some(kilobytes) = figures.lines().find_map(|line| kilobytes_in(line, field)) {
            return kilobytes / 1024.0;
        }
    }
    f64::NAN
}

/// Reads a line such as `VmHWM:  5120 kB`.
fn kilobytes_in(line: &str, field: &str) -> Option<f64> {
    let figure = line.strip_prefix(field)?.strip_prefix(':')?;
    figure.split_whitespace().next()?.parse().ok()
}
