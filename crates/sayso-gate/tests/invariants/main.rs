//! Each test is named for the promise that it holds the gate to.
#![cfg(test)]

mod amending;
mod answers;
mod grants;
mod looking;
mod quorums;
mod requests;
mod rig;
mod slow;
mod store;
mod telemetry;
