//! Reaches Sayso's daemon with no async runtime, and relays an agent's hook to it.
//!
//! A hook starts before every tool call, so it does as little as it can: it knows no agent and no rule. It passes its
//! input to the daemon, and prints what comes back. Agents run the tool if their hook crashes or is late, so every
//! failure here must end as a refusal.

mod asking;
mod exchange;
mod input;
mod message;
mod patience;
pub mod pulse;
mod relay;
pub mod socket;

pub use asking::{ask, tell_end};
pub use message::{HOOK_METHOD, HookCall, HookReply};
pub use relay::{Failure, Options, parse_seconds, run};
pub use sayso_gate::HOOK_PROGRAM as PROGRAM;

/// A daemon of an earlier version is replaced.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
