//! The one gate that all of a person's doors and front-ends share.

mod back_off;
mod broken;
mod caller;
pub mod calling;
pub mod control;
mod events;
mod export;
mod far;
mod following;
pub mod links;
mod room;
pub mod serve;
pub mod team;
mod tenure;
pub mod troubles;
mod watched;

use std::sync::Arc;

pub use export::exported_through;
use sayso_gate::{Gate, GateError, Home};
use sayso_relay::VERSION;
use sayso_relay::socket::{Attempt, Connecting};
use sayso_wire::RemoteGate;
use watched::Watched;

/// The daemon's gate. The daemon starts when that is first used. `name` is recorded as who answered.
pub fn gate(home: &Home, name: &str) -> Arc<dyn Gate> {
    let home = home.clone();
    RemoteGate::new(name, Some(VERSION), move || {
        let home = home.clone();
        async move { connect(&home).await }
    })
}

pub async fn connect(home: &Home) -> Result<Watched, GateError> {
    let mut connecting = Connecting::to(home);
    loop {
        match connecting.attempt()? {
            Attempt::Connected(stream) => {
                return Watched::new(stream, home).map_err(|why| GateError::Unavailable(why.to_string()));
            }
            Attempt::RetryAfter(pause) => tokio::time::sleep(pause).await,
        }
    }
}
