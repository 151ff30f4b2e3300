//! Finds the daemon, or starts it.
//!
//! Whoever takes the lock binds the socket and hands both to a new daemon. Everyone can then connect at once, and
//! nobody waits for the daemon to say that it is ready.

use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use sayso_gate::{GateError, Home, RUN_PROGRAM, own_program};
use sayso_policy::resolve;
use socket2::{Domain, SockAddr, Socket, Type};

use crate::pulse::Vigil;

/// macOS takes socket paths of 103 bytes, and Linux a few more.
const MAX_SOCKET_PATH: usize = 100;
const START_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(250);
pub const IDLE_VARIABLE: &str = "SAYSO_IDLE_EXIT_SECS";

/// Where `sayso` is: this program, or beside it.
pub fn program() -> io::Result<PathBuf> {
    let mut path = own_program()?.to_owned();
    if path.ends_with(crate::PROGRAM) || path.ends_with(RUN_PROGRAM) {
        path.set_file_name("sayso");
    }
    Ok(path)
}

pub fn path(home: &Home) -> io::Result<PathBuf> {
    let usual = home.data.join("sayso.sock");
    if usual.as_os_str().len() <= MAX_SOCKET_PATH {
        return Ok(usual);
    }
    let user = rustix::process::getuid().as_raw();
    let name = sayso_policy::digest(&resolve(&home.data).to_string_lossy());
    let folder = PathBuf::from(format!("/tmp/sayso-{user}-{}", &name[..32]));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(io::Error::other(format!("{} is not yours alone. Remove it", folder.display())));
    }
    Ok(folder.join("sayso.sock"))
}

/// A plain `connect` would wait for ever once the queue of a stopped daemon is full.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_write_timeout(Some(CONNECT_TIMEOUT))?;
    socket.connect(&SockAddr::unix(path)?)?;
    Ok(OwnedFd::from(socket).into())
}

/// It holds the name of the daemon's config folder.
pub fn lock_file(home: &Home) -> PathBuf {
    home.data.join("daemon.lock")
}

/// A daemon that was started with another config folder would judge by the wrong rules.
fn check_config(home: &Home, name: &[u8]) -> io::Result<()> {
    let theirs = Path::new(std::ffi::OsStr::from_bytes(name));
    // It is empty while a daemon that has gone is being replaced.
    if name.is_empty() || theirs == home.config || resolve(theirs) == resolve(&home.config) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it reads its rules from {}, and not from {}. Set XDG_CONFIG_HOME alike everywhere, and run `sayso daemon stop`",
        theirs.display(),
        home.config.display()
    )))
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
        let mut lock = OpenOptions::new().append(true).create(true).mode(0o600).open(lock_file(home))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let name = home.config.as_os_str().as_bytes();
        // On a full disk, what is there may be all that can be had.
        if !std::fs::read(lock_file(home)).is_ok_and(|written| written == name) {
            lock.set_len(0)?;
            lock.write_all(name)?;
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
        let mut daemon = std::process::Command::new(program()?);
        daemon.args(["daemon", "run", "--started-for"]).args([&home.config, &home.data]).current_dir("/");
        daemon.env_clear().env("HOME", &home.user);
        if let Some(seconds) = std::env::var_os(IDLE_VARIABLE) {
            daemon.env(IDLE_VARIABLE, seconds);
        }
        let mut child =
            daemon.stdin(OwnedFd::from(self.listener)).stdout(self.lock).stderr(Stdio::null()).spawn().map_err(
                |why| {
                    let program = Path::new(daemon.get_program()).display();
                    io::Error::other(format!("{program} does not start: {why}. Install Sayso again"))
                },
            )?;
        // A client may outlive many daemons.
        std::thread::Builder::new().spawn(move || child.wait())?;
        Ok(())
    }
}

pub enum Attempt {
    Connected(UnixStream),
    /// Another process is starting the daemon, or the last one has not quite gone.
    RetryAfter(Duration),
}

/// Tries to reach a home's daemon, and starts one if nobody else is doing so.
pub struct Connecting<'home> {
    home: &'home Home,
    started: Instant,
    vigil: Vigil,
}

impl<'home> Connecting<'home> {
    pub fn to(home: &'home Home) -> Self {
        Self { home, started: Instant::now(), vigil: Vigil::over(home) }
    }

    /// A connection, if the daemon is running already.
    pub fn running(&self) -> io::Result<Option<UnixStream>> {
        let path = path(self.home)?;
        let Ok(stream) = connect(&path) else { return Ok(None) };
        if path.metadata().is_ok_and(|socket| socket.uid() != rustix::process::geteuid().as_raw()) {
            return Err(io::Error::other(
                "its socket belongs to another user. Set HOME or SAYSO_HOME to a folder of your own",
            ));
        }
        match std::fs::read(lock_file(self.home)) {
            Ok(config_name) => check_config(self.home, &config_name)?,
            // A daemon that has lost its lock file leaves, and the next one waits for that.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        }
        Ok(Some(stream))
    }

    pub fn attempt(&mut self) -> Result<Attempt, GateError> {
        self.connect_or_start().map_err(|why| {
            let folder = self.home.data.display();
            // Our own errors have their advice in them.
            let is_from_system = why.raw_os_error().is_some();
            let advice =
                if is_from_system { ". That must be a folder that you can write to, on a disk with room" } else { "" };
            GateError::Unavailable(format!("cannot reach Sayso's daemon in {folder}: {why}{advice}"))
        })
    }

    fn connect_or_start(&mut self) -> io::Result<Attempt> {
        if let Some(stream) = self.running()? {
            return Ok(Attempt::Connected(stream));
        }
        if let Some(claim) = Claim::take(self.home)? {
            // Connecting first means that a daemon that dies at once is seen as a dropped connection.
            let stream = UnixStream::connect(path(self.home)?)?;
            claim.hand_to_daemon(self.home)?;
            return Ok(Attempt::Connected(stream));
        }
        self.vigil.check()?;
        if self.started.elapsed() > START_TIMEOUT {
            return Err(io::Error::other(
                "it takes no connections. End its process, which `pgrep -f 'sayso daemon'` finds",
            ));
        }
        Ok(Attempt::RetryAfter(Duration::from_millis(2) + self.started.elapsed() / 20))
    }
}
