//! Real NATS servers with JetStream, on loopback.

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

use super::{Sandbox, kill, skip, wait_until};

const BELOW_EPHEMERAL: Range<u16> = 21_000..32_000;
const READY: &str = "Server is ready";
const HAS_LEADER: [&str; 2] =
    ["JetStream cluster new metadata leader", "Self is new JetStream cluster metadata leader"];

/// One server. It is killed when dropped.
pub struct Nats {
    folder: tempfile::TempDir,
    program: PathBuf,
    pub port: u16,
    process: Option<Child>,
}

impl Nats {
    /// One that lets anybody in. `None` if the test must be skipped.
    pub fn start() -> Option<Self> {
        Self::with("")
    }

    /// With more lines for its configuration. Its address and its store are set already.
    pub fn with(settings: &str) -> Option<Self> {
        let mut server = Self::prepare(settings)?;
        server.start_again();
        Some(server)
    }

    /// Three servers that have chosen a leader.
    pub fn cluster() -> Option<Vec<Self>> {
        let ports = [(); 3].map(|()| claim_port());
        let routes = ports.map(|port| format!("\"nats://127.0.0.1:{port}\"")).join(", ");
        let mut servers = Vec::new();
        for port in ports {
            let settings = format!("cluster {{ name: test, listen: \"127.0.0.1:{port}\", routes: [{routes}] }}");
            let mut server = Self::prepare(&settings)?;
            server.start_again();
            servers.push(server);
        }
        wait_until(|| servers.iter().any(|server| HAS_LEADER.iter().any(|words| server.log().contains(words))));
        Some(servers)
    }

    fn prepare(settings: &str) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain([PathBuf::from("/usr/sbin")]);
        let Some(program) = folders.map(|folder| folder.join("nats-server")).find(|file| file.is_file()) else {
            skip("nats-server is not installed");
            return None;
        };
        let server = Self { folder: tempfile::tempdir().unwrap(), program, port: claim_port(), process: None };
        server.configure(settings);
        Some(server)
    }

    /// Holds from its next start.
    pub fn configure(&self, settings: &str) {
        std::fs::write(self.folder.path().join("nats.conf"), settings).unwrap();
    }

    /// Starts it on the same port, with what it had stored. Returns when it takes clients.
    pub fn start_again(&mut self) {
        self.kill();
        let log = File::create(self.folder.path().join("log")).unwrap();
        let port = self.port.to_string();
        let mut command = Command::new(&self.program);
        command.args(["-c", "nats.conf", "-js", "-sd", "store", "-a", "127.0.0.1", "-p", &port]);
        command.args(["-n", &format!("n{port}")]).current_dir(self.folder.path());
        self.process = Some(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().unwrap());
        wait_until(|| {
            let ended = self.process.as_mut().and_then(|process| process.try_wait().unwrap());
            assert!(ended.is_none(), "nats-server ended:\n{}", self.log());
            self.log().contains(READY)
        });
    }

    /// Lets it shut down in order.
    pub fn stop(&mut self) {
        self.signal("INT");
        if let Some(mut process) = self.process.take() {
            process.wait().unwrap();
        }
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// `STOP` makes a black hole of it, until `CONT`.
    pub fn signal(&self, name: &str) {
        if let Some(process) = &self.process {
            kill(name, process.id());
        }
    }

    /// Kills it, and deletes its streams.
    pub fn wipe(&mut self) {
        self.kill();
        std::fs::remove_dir_all(self.store()).unwrap();
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    #[allow(dead_code, reason = "the benchmark uses it")]
    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    /// Where its streams are.
    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    /// What it has said since its last start.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The value of `url` for a cluster.
pub fn urls(servers: &[Nats]) -> String {
    servers.iter().map(Nats::url).collect::<Vec<_>>().join(",")
}

/// A port that stays free while its server is down. The kernel gives these to nobody by itself, and other tests pass
/// over one whose UDP twin is taken.
fn claim_port() -> u16 {
    static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    for port in BELOW_EPHEMERAL {
        let address = (Ipv4Addr::LOCALHOST, port);
        if let Ok(claim) = UdpSocket::bind(address)
            && TcpListener::bind(address).is_ok()
        {
            CLAIMS.lock().push(claim);
            return port;
        }
    }
    panic!("no port is free");
}

impl Sandbox {
    /// Writes a `config.toml` with this `url` under `[team]`, and then more lines.
    pub fn join_team(&self, url: &str, more: &str) {
        self.configure(&format!("[team]\nurl = \"{url}\"\n{more}\n"));
    }
}
