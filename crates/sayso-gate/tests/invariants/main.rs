//! Each test is named for the promise that it holds the gate to.
#![cfg(test)]

mod answers;
mod amending;
mod grants;
mod looking;
mod requests;
mod rig;
mod slow;
mod store;
mod telemetry;
