//! Each test is named for the promise that it holds the gate to.
#![cfg(test)]

mod grants;
mod requests;
mod rig;
mod slow;
mod store;
mod telemetry;
