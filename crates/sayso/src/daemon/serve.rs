//! The daemon's life: accept clients, and leave when there is no more use for it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use rustix::process::{Resource, Rlimit, Signal, geteuid, getrlimit, setrlimit};
use sayso_gate::{ApprovalRuntime, Gate, Home};
use sayso_relay::socket::{self, Claim, IDLE_VARIABLE};
use sayso_relay::{HOOK_METHOD, VERSION};
use sayso_wire::rpc::Incoming;
use sayso_wire::{Initialize, WireServer};
use semver::Version;
use serde_json::{Value, json};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, sleep};

use super::broken::Broken;
use super::control::{Method, Status};
use super::export;
use crate::doors::hook;
use crate::inboxes::{notify, view};
use crate::process::{Interrupt, termination};

const USUAL_IDLE: Duration = Duration::from_secs(600);
/// How long askers have to come back after a restart.
const GRACE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(500);
/// Lets the reply to `sayso/stop` go out.
const LAST_WORD: Duration = Duration::from_millis(5);
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(10);
const MOST_FILES: u64 = 65_536;

struct Daemon {
    home: Home,
    /// `None` if the store cannot be opened. `gate` then says why.
    runtime: Option<ApprovalRuntime>,
    gate: Arc<dyn Gate>,
    stop: Notify,
}

/// Tells the daemon's files from others that have taken their place.
#[derive(PartialEq)]
struct Inodes {
    socket: Option<u64>,
    store: Option<u64>,
}

pub async fn serve(home: Home, claim: Claim) -> Result<ExitCode> {
    let Claim { listener, lock: _held_until_exit } = claim;
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    let terminated = termination(Interrupt::Ends);
    // A limit on file size then fails the write, as a full disk does, and does not kill the daemon.
    let _file_too_large = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    raise_file_limit();
    let daemon = Arc::new(Daemon::open(home));
    let mut clients = JoinSet::new();
    tokio::select! {
        biased;
        () = daemon.accept(listener, &mut clients) => {}
        () = daemon.chores() => {}
        _ = terminated => {}
        () = daemon.stop.notified().then(|()| sleep(LAST_WORD)) => {}
    }
    daemon.exit()
}

/// Each waiting hook holds a connection.
fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(maximum.unwrap_or(u64::MAX).min(MOST_FILES));
    // The daemon works with the limit that it has, too.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// An earlier client is served, since its own daemon might not open the store.
fn is_later_than_ours(version: &str) -> bool {
    match (Version::parse(version), Version::parse(VERSION)) {
        (Ok(theirs), Ok(ours)) => theirs > ours,
        _ => false,
    }
}

fn idle_time() -> Duration {
    let given = std::env::var(IDLE_VARIABLE).ok().and_then(|seconds| sayso_relay::parse_seconds(&seconds).ok());
    given.unwrap_or(USUAL_IDLE)
}

impl Daemon {
    fn open(home: Home) -> Self {
        let opened = ApprovalRuntime::open(home.clone());
        let gate = match &opened {
            Ok(runtime) => runtime.shared(),
            Err(why) => Arc::new(Broken { why: why.to_string() }),
        };
        Self { home, runtime: opened.ok(), gate, stop: Notify::new() }
    }

    fn inodes(&self) -> Inodes {
        let inode = |path: &Path| path.metadata().ok().map(|found| found.ino());
        Inodes {
            socket: socket::path(&self.home).ok().and_then(|path| inode(&path)),
            store: inode(&self.home.store_file()),
        }
    }

    /// Returns when the daemon is idle, broken, or no longer the one that its home leads to.
    async fn accept(self: &Arc<Self>, listener: UnixListener, clients: &mut JoinSet<()>) {
        let idle = idle_time();
        let at_start = self.inodes();
        let mut last_busy = Instant::now();
        let mut ticks = interval_at(Instant::now() + TICK, TICK);
        loop {
            let accepted = tokio::select! {
                biased;
                Some(_) = clients.join_next() => {
                    last_busy = Instant::now();
                    continue;
                }
                _ = ticks.tick() => None,
                accepted = listener.accept() => Some(accepted),
            };
            match (accepted, &self.runtime) {
                (Some(Ok((stream, _))), _) => {
                    clients.spawn(self.clone().serve_client(stream));
                }
                (Some(Err(_)), _) => sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
                (None, None) => return,
                (None, Some(_)) if self.inodes() != at_start => return,
                (None, Some(runtime)) if clients.is_empty() && last_busy.elapsed() >= idle => {
                    runtime.cancel_abandoned();
                    return;
                }
                (None, Some(_)) => {}
            }
        }
    }

    async fn serve_client(self: Arc<Self>, mut stream: UnixStream) {
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == geteuid().as_raw()) {
            return;
        }
        let daemon = self.clone();
        let answer_hook = move |call| hook::answer(call, daemon.gate.clone(), daemon.home.clone()).boxed();
        let server = WireServer::for_gate(self.gate.clone())
            .with_views(view::of)
            .with_method(HOOK_METHOD, answer_hook)
            .intercepting(move |message| self.own_method(message));
        let (input, output) = stream.split();
        server.serve(input, output).await;
    }

    async fn chores(&self) {
        if let Some(runtime) = &self.runtime {
            tokio::join!(runtime.outlive_crashes(GRACE), notify::run(runtime, &self.home), export::run(&self.home));
        }
        std::future::pending().await
    }

    fn own_method(&self, message: &Incoming<'_>) -> Option<Value> {
        let method = message.method.as_deref()?;
        if method == "initialize" {
            let needed = message.params::<Initialize>().ok()?.capabilities?.sayso?.needs_version?;
            if is_later_than_ours(&needed) {
                self.exit();
            }
            return None;
        }
        if method.parse::<Method>().ok()? == Method::Stop {
            self.stop.notify_one();
        }
        let pending = self.runtime.as_ref().map_or(0, ApprovalRuntime::pending_count);
        Some(json!(Status { running: true, pid: std::process::id(), version: VERSION.to_owned(), pending }))
    }

    /// Exits without unwinding, so that waiting requests are kept for the next daemon and not withdrawn.
    fn exit(&self) -> ! {
        if let Some(runtime) = &self.runtime {
            runtime.save();
        }
        std::process::exit(0)
    }
}
