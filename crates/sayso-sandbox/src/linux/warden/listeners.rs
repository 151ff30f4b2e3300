//! Tells the servers that a project's confined commands have started from all others on this machine.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{File, FileType};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Statx, StatxFlags, open, openat, statat, statx};

use super::caller::Spot;
use crate::linux::family::all_pids;
use crate::linux::sys::own_descriptor;

/// Finding a port's owner takes milliseconds, and a test suite may connect thousands of times.
const REMEMBERED_FOR: Duration = Duration::from_millis(500);
/// The clock that stamps files runs this far behind at most.
const CLOCK_LAG: Duration = Duration::from_millis(20);
/// How /proc/net/tcp gives the state of a socket that listens. Those come first.
const LISTENING: &str = "0A";
/// How /proc/net/unix gives the flags of one.
const ACCEPTS: &str = "00010000";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Nobody,
    Project,
    Another,
}

pub(super) struct Listeners {
    /// Holds an empty file for each socket's file that the project has made.
    shared: File,
    own_ports: Mutex<HashMap<(IpAddr, u16), Instant>>,
}

impl Listeners {
    pub fn new(shared: File) -> Self {
        Self { shared, own_ports: Mutex::default() }
    }

    pub fn owner_of_port(&self, address: IpAddr, port: u16) -> Owner {
        self.own_ports.lock().retain(|_, seen| seen.elapsed() < REMEMBERED_FOR);
        if self.own_ports.lock().contains_key(&(address, port)) {
            return Owner::Project;
        }
        let owner = sockets_at(address, port).map_or(Owner::Another, owner_of);
        if owner == Owner::Project {
            self.own_ports.lock().insert((address, port), Instant::now());
        }
        owner
    }

    /// For a Unix socket with a name and no file.
    pub fn owner_of_name(&self, name: &[u8]) -> Owner {
        let Ok(table) = std::fs::read("/proc/net/unix") else { return Owner::Another };
        // The table would hide what such a name is.
        if name.contains(&b'\n') {
            return Owner::Another;
        }
        let ending = format!(" @{}", String::from_utf8_lossy(name).replace('\0', "@"));
        let table = String::from_utf8_lossy(&table);
        let rows =
            table.lines().filter(|row| row.ends_with(&ending)).map(|row| row.split_whitespace().collect::<Vec<_>>());
        let listening = rows.filter(|fields| fields.get(3) == Some(&ACCEPTS));
        owner_of(listening.filter_map(|fields| fields.get(6)?.parse().ok()).collect())
    }

    /// Notes the file that `bind` makes. Its age shows that no older one has been moved to its place.
    pub fn note_new_file(&self, spot: &Spot, bind: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let before = SystemTime::now() - CLOCK_LAG;
        bind()?;
        let found = look_at(&spot.folder, &spot.name)?;
        if birth_of(&found).is_none_or(|birth| SystemTime::UNIX_EPOCH + birth >= before) {
            openat(&self.shared, identity(&found), OFlags::CREATE | OFlags::CLOEXEC, Mode::RUSR)?;
        }
        Ok(())
    }

    pub fn is_own_file(&self, folder: impl AsFd, name: &OsStr) -> bool {
        look_at(folder, name).is_ok_and(|found| statat(&self.shared, identity(&found), AtFlags::empty()).is_ok())
    }

    /// Whether the path is a socket that another's server has open, or a folder that may hold one.
    pub fn holds_anothers_socket(&self, top: &Path) -> bool {
        let Ok(found) = top.symlink_metadata() else { return false };
        let mut waiting = vec![(top.to_owned(), found.file_type())];
        while let Some((path, kind)) = waiting.pop() {
            if kind.is_socket() && !self.is_own_file(CWD, path.as_os_str()) && !is_abandoned(&path) {
                return true;
            }
            if kind.is_dir() {
                let Ok(entries) = entries_of(&path) else { return true };
                waiting.extend(entries);
            }
        }
        false
    }
}

fn entries_of(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    folder.read_dir()?.map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))).collect()
}

/// Whether no process has this socket's file open. No server hears of a datagram socket that only connects.
fn is_abandoned(socket: &Path) -> bool {
    let connect = || {
        // A socket's path must be short.
        let held = open(socket, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
        UnixDatagram::unbound()?.connect(own_descriptor(&held))
    };
    connect().is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

fn look_at(folder: impl AsFd, name: &OsStr) -> io::Result<Statx> {
    let wanted = StatxFlags::INO | StatxFlags::BTIME | StatxFlags::MTIME;
    Ok(statx(folder, name, AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH, wanted)?)
}

fn birth_of(found: &Statx) -> Option<Duration> {
    let is_kept = StatxFlags::from_bits_retain(found.stx_mask).contains(StatxFlags::BTIME);
    is_kept.then(|| Duration::new(found.stx_btime.tv_sec as u64, found.stx_btime.tv_nsec))
}

/// A number comes round again once its file is gone, but not with the same time.
fn identity(found: &Statx) -> String {
    let made = birth_of(found).unwrap_or(Duration::new(found.stx_mtime.tv_sec as u64, found.stx_mtime.tv_nsec));
    format!("socket-{}-{}-{}-{}", found.stx_dev_major, found.stx_dev_minor, found.stx_ino, made.as_nanos())
}

/// The numbers of the sockets that a connection to this address could reach.
fn sockets_at(address: IpAddr, port: u16) -> io::Result<HashSet<u64>> {
    let mut sockets = HashSet::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        let file = match File::open(table) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            file => file?,
        };
        for row in BufReader::new(file).lines().skip(1) {
            let row = row?;
            let fields: Vec<&str> = row.split_whitespace().collect();
            let [_, local, _, LISTENING, _, _, _, _, _, number, ..] = fields[..] else { break };
            let (its_address, its_port) = parse_address(local).ok_or(io::ErrorKind::InvalidData)?;
            let is_reached = its_address == address || its_address.is_unspecified() || address.is_unspecified();
            if its_port == port && is_reached {
                sockets.insert(number.parse().map_err(io::Error::other)?);
            }
        }
    }
    Ok(sockets)
}

/// The table gives each four bytes as one number, in this machine's order.
fn parse_address(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(bytes.as_slice()) {
        Ok(four) => IpAddr::from(Ipv4Addr::from(four)),
        Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some((address, u16::from_str_radix(port, 16).ok()?))
}

/// The /proc inside has the project's processes, and no others.
fn owner_of(mut sockets: HashSet<u64>) -> Owner {
    if sockets.is_empty() {
        return Owner::Nobody;
    }
    for pid in all_pids() {
        for descriptor in std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten() {
            let Ok(link) = std::fs::read_link(descriptor.path()) else { continue };
            let number = link.to_str().and_then(|text| text.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok());
            if number.is_some_and(|number| sockets.remove(&number)) && sockets.is_empty() {
                return Owner::Project;
            }
        }
    }
    Owner::Another
}
