//! Finds the daemon, or starts it.
//!
//! Whoever takes the lock binds the socket and hands both to a new daemon. Everyone can then connect at once, and
//! nobody waits for the daemon to say that it is ready.

use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use sayso_gate::{GateError, Home};
use tokio::net::UnixStream;

/// macOS takes socket paths of 103 bytes, and Linux a few more.
const MAX_SOCKET_PATH: usize = 100;
const START_TIMEOUT: Duration = Duration::from_secs(10);
pub const IDLE_VARIABLE: &str = "SAYSO_IDLE_EXIT_SECS";

/// Looked up once, since the answer changes when an upgrade replaces the file.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "sayso".into()));

pub fn path(home: &Home) -> io::Result<PathBuf> {
    let usual = home.data.join("sayso.sock");
    if usual.as_os_str().len() <= MAX_SOCKET_PATH {
        return Ok(usual);
    }
    let user = rustix::process::getuid().as_raw();
    let name = sayso_policy::digest(&sayso_policy::resolve(&home.data).to_string_lossy());
    let folder = PathBuf::from(format!("/tmp/sayso-{user}-{}", &name[..32]));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(io::Error::other(format!("{} is not yours alone. Remove it", folder.display())));
    }
    Ok(folder.join("sayso.sock"))
}

/// The right to be a home's daemon.
pub struct Claim {
    pub listener: UnixListener,
    pub lock: File,
}

impl Claim {
    /// `None` if another process has it.
    pub fn take(home: &Home) -> io::Result<Option<Self>> {
        DirBuilder::new().recursive(true).mode(0o700).create(&home.data)?;
        let lock = OpenOptions::new().append(true).create(true).mode(0o600).open(home.data.join("daemon.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let path = path(home)?;
        let _ = std::fs::remove_file(&path);
        let listener = UnixListener::bind(&path)?;
        std::fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(Some(Self { listener, lock }))
    }

    /// Also lets go of all else that came from the process that started this one.
    pub fn inherited() -> io::Result<Self> {
        // SAFETY: nothing in this process has opened a file yet, so nothing owns these descriptors. An agent would
        // wait for ever for a pipe of its own that the daemon held.
        #[expect(unsafe_code)]
        unsafe {
            close_fds::close_open_fds(3, &[]);
        }
        rustix::process::setsid()?;
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
        Ok(Self {
            listener: io::stdin().as_fd().try_clone_to_owned()?.into(),
            lock: io::stdout().as_fd().try_clone_to_owned()?.into(),
        })
    }

    fn hand_to_daemon(self, home: &Home) -> io::Result<()> {
        let mut daemon = tokio::process::Command::new(&*PROGRAM);
        daemon.args(["daemon", "run", "--started-for"]).args([&home.config, &home.data]).current_dir("/");
        daemon
            .env_clear()
            .env("HOME", &home.user)
            .envs(std::env::var_os(IDLE_VARIABLE).map(|secs| (IDLE_VARIABLE, secs)));
        daemon.stdin(OwnedFd::from(self.listener)).stdout(self.lock).stderr(Stdio::null()).spawn().map(drop)
    }
}

pub async fn connect(home: &Home) -> Result<UnixStream, GateError> {
    let started = Instant::now();
    let attempts = async {
        let path = path(home)?;
        loop {
            let refusal = match UnixStream::connect(&path).await {
                Ok(stream) if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() => return Ok(stream),
                Ok(_) => return Err(io::Error::other("its socket belongs to another user")),
                Err(refusal) => refusal,
            };
            if started.elapsed() > START_TIMEOUT {
                return Err(refusal);
            }
            match Claim::take(home)? {
                Some(claim) => {
                    // Connecting first means that a daemon that dies at once is seen as a dropped connection.
                    let stream = UnixStream::connect(&path).await;
                    return claim.hand_to_daemon(home).and(stream);
                }
                None => tokio::time::sleep(Duration::from_millis(2) + started.elapsed() / 10).await,
            }
        }
    };
    let connected = attempts.await;
    LazyLock::force(&PROGRAM);
    connected.map_err(|why| {
        GateError::Unavailable(format!(
            "cannot reach Sayso's daemon in {}: {why}. Run `sayso doctor`",
            home.data.display()
        ))
    })
}
