//! The ways in which a call comes to the gate. Each is given its gate.
//!
//! `agent` says what must be known of an agent, and `agents` has a module of that for each. Nothing else names one.

pub mod acp;
pub mod agent;
pub mod agents;
mod amender;
pub mod exec;
pub mod hook;
pub mod mcp;
mod passage;
mod proxy;
pub mod setup;
pub mod tools;
