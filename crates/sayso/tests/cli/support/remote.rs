//! A Wire client of a sandbox's daemon.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sayso_gate::Gate;
use sayso_wire::RemoteGate;
use tokio::net::UnixStream;

use super::Sandbox;

impl Sandbox {
    /// It never starts the daemon, and waits for one that is gone.
    pub fn connect(&self) -> Arc<dyn Gate> {
        let socket = self.socket();
        RemoteGate::new("test", None, move || {
            let socket = socket.clone();
            async move { Ok(wait_for_daemon(socket).await) }
        })
    }

    pub fn start_daemon(&self) {
        self.ok(&["pending"]);
    }
}

async fn wait_for_daemon(socket: PathBuf) -> UnixStream {
    loop {
        match UnixStream::connect(&socket).await {
            Ok(stream) => return stream,
            Err(_) => tokio::time::sleep(Duration::from_millis(2)).await,
        }
    }
}
