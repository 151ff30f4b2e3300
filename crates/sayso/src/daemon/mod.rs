//! The one gate that all of a person's doors and front-ends share.

pub mod blocking;
mod broken;
mod export;
pub mod serve;
pub mod socket;

use std::sync::Arc;

pub use export::EXPORT_CURSOR;
use sayso_gate::{Gate, Home};
use sayso_wire::RemoteGate;
pub use socket::connect;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The daemon's gate. The daemon starts when that is first used. `name` is recorded as who answered.
pub fn gate(home: &Home, name: &str) -> Arc<dyn Gate> {
    let home = home.clone();
    RemoteGate::new(name, Some(VERSION), move || {
        let home = home.clone();
        async move { connect(&home).await }
    })
}
