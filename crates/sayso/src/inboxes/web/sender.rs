//! Tells whether a request comes from the user who runs the server.

use std::net::{SocketAddr, SocketAddrV4};

/// Only Linux says whose a connection is.
pub const CAN_BE_TOLD: bool = cfg!(target_os = "linux");
/// How /proc/net/tcp gives the state of an open connection. One that is closing is listed as root's.
const ESTABLISHED: &str = "01";
/// It can read the pairings anyway, and under WSL it carries the browser's connections.
const ROOT: u32 = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    Owner,
    /// Or it cannot be told.
    Other,
}

impl Sender {
    pub fn of_connection(from: SocketAddr, to: SocketAddr) -> Self {
        let own = rustix::process::geteuid().as_raw();
        if user_of(from, to).is_some_and(|user| user == own || user == ROOT) { Self::Owner } else { Self::Other }
    }
}

fn user_of(from: SocketAddr, to: SocketAddr) -> Option<u32> {
    let (SocketAddr::V4(from), SocketAddr::V4(to)) = (from, to) else { return None };
    let from = as_in_table(from);
    let to = as_in_table(to);
    let table = std::fs::read_to_string("/proc/net/tcp").ok()?;
    table.lines().find_map(|row| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        let [_, local, remote, ESTABLISHED, _, _, _, user, ..] = fields[..] else { return None };
        if local == from && remote == to { user.parse().ok() } else { None }
    })
}

/// The table gives the four bytes as one number, in this machine's order.
fn as_in_table(address: SocketAddrV4) -> String {
    format!("{:08X}:{:04X}", u32::from_ne_bytes(address.ip().octets()), address.port())
}
