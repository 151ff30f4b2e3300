//! The daemon's life: accept clients, and leave when there is no more use for it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use sayso_gate::{ApprovalRuntime, Gate, Home};
use sayso_wire::rpc::Incoming;
use sayso_wire::{Initialize, WireServer};
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::broken::Broken;
use super::socket::{self, Claim, IDLE_VARIABLE};
use super::{VERSION, export};
use crate::inboxes::{notify, view};
use crate::process::termination;

const USUAL_IDLE: Duration = Duration::from_secs(600);
/// How long askers have to come back after a restart.
const GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(500);

struct Daemon {
    home: Home,
    /// Or why the store cannot be opened.
    runtime: Result<ApprovalRuntime, String>,
    stop: Notify,
}

pub async fn serve(home: Home, claim: Claim) -> Result<std::process::ExitCode> {
    let Claim { listener, lock: _held_until_exit } = claim;
    listener.set_nonblocking(true)?;
    let (listener, terminated) = (UnixListener::from_std(listener)?, termination(true));
    // A limit on file size then fails the write, as a full disk does, and does not kill the daemon.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let most_files = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: Some(most_files.unwrap_or(u64::MAX).min(65_536)), maximum: most_files },
    );
    let runtime = ApprovalRuntime::open(home.clone()).map_err(|why| why.to_string());
    let daemon = Arc::new(Daemon { home, runtime, stop: Notify::new() });
    let mut clients = JoinSet::new();
    tokio::select! {
        biased;
        () = daemon.accept(listener, &mut clients) => {}
        () = daemon.chores() => {}
        _ = terminated => {}
        // The pause lets the reply go out.
        () = async { daemon.stop.notified().await; tokio::time::sleep(Duration::from_millis(5)).await } => {}
    }
    daemon.exit()
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|found| found.ino())
}

impl Daemon {
    /// Returns when the daemon is idle, broken, or no longer the one that its home leads to.
    async fn accept(self: &Arc<Self>, listener: UnixListener, clients: &mut JoinSet<()>) {
        let idle =
            std::env::var(IDLE_VARIABLE).ok().and_then(|secs| Duration::try_from_secs_f64(secs.parse().ok()?).ok());
        let files = || (socket::path(&self.home).ok().and_then(|path| inode(&path)), inode(&self.home.store_file()));
        let gate = self
            .runtime
            .as_ref()
            .map_or_else(|why| Arc::new(Broken { why: why.clone() }) as Arc<dyn Gate>, ApprovalRuntime::shared);
        let (at_start, mut last_busy, mut ticks) =
            (files(), Instant::now(), tokio::time::interval_at(Instant::now() + TICK, TICK));
        loop {
            tokio::select! {
                biased;
                Some(_) = clients.join_next() => last_busy = Instant::now(),
                _ = ticks.tick() => {
                    if self.runtime.is_err() || files() != at_start {
                        return;
                    }
                    if clients.is_empty() && last_busy.elapsed() >= idle.unwrap_or(USUAL_IDLE) {
                        return self.runtime.iter().for_each(ApprovalRuntime::cancel_abandoned);
                    }
                }
                accepted = listener.accept() => match accepted {
                    Ok((mut stream, _)) if stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw()) => {
                        let daemon = self.clone();
                        let server = WireServer::for_gate(gate.clone()).with_views(view::of).intercepting(move |message| daemon.own_method(message));
                        clients.spawn(async move {
                            let (input, output) = stream.split();
                            server.serve(input, output).await;
                        });
                    }
                    Ok(_) => {}
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                },
            }
        }
    }

    async fn chores(&self) {
        if let Ok(runtime) = &self.runtime {
            tokio::join!(runtime.outlive_crashes(GRACE), notify::run(runtime, &self.home), export::run(&self.home));
        }
        std::future::pending().await
    }

    fn own_method(&self, message: &Incoming<'_>) -> Option<Value> {
        match message.method.as_deref()? {
            "initialize" => {
                let needed = message.params::<Initialize>().ok()?.capabilities?.sayso?.needs_version?;
                (needed != VERSION).then(|| self.exit())
            }
            method @ ("sayso/status" | "sayso/stop") => {
                if method == "sayso/stop" {
                    self.stop.notify_one();
                }
                let pending = self.runtime.as_ref().map_or(0, ApprovalRuntime::pending_count);
                Some(json!({ "running": true, "pid": std::process::id(), "version": VERSION, "pending": pending }))
            }
            _ => None,
        }
    }

    /// Exits without unwinding, so that waiting requests are kept for the next daemon and not withdrawn.
    fn exit(&self) -> ! {
        self.runtime.iter().for_each(ApprovalRuntime::save);
        std::process::exit(0)
    }
}
