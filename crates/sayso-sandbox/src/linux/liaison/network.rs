//! Connects a command's socket to a host, once the gate allows that. Its data then flows without us, unless by a proxy.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket};

use super::{Liaison, proxy};
use crate::linux::message::{Connected, Host};
use crate::linux::sys::errno_of;

const LOOPBACK: &str = "localhost";
/// Each new host may cost a person a question.
const MAX_HOSTS: usize = 256;

type Answer = Arc<OnceLock<Result<(), String>>>;

/// What the gate has said of each host and port. Connections that come while it is asked wait for the same answer.
#[derive(Default)]
pub(super) struct Answers(Mutex<HashMap<(String, u16), Answer>>);

pub(in crate::linux) fn is_loopback(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified()
}

fn name_of(host: &Host) -> String {
    match host {
        Host::Name(name) => name.clone(),
        Host::Address(address) if is_loopback(*address) => LOOPBACK.to_owned(),
        Host::Address(address @ IpAddr::V4(_)) => address.to_string(),
        Host::Address(address @ IpAddr::V6(_)) => format!("[{address}]"),
    }
}

fn outcome(attempt: io::Result<()>) -> Connected {
    match attempt {
        Ok(()) => Connected::Done,
        Err(error) => Connected::Failed(errno_of(&error).raw_os_error()),
    }
}

impl Liaison {
    pub(super) fn connect(&self, socket: &Socket, host: &Host, port: u16) -> Connected {
        let name = name_of(host);
        if let Err(why) = self.may_connect(&name, port) {
            return Connected::Refused(why);
        }
        if name != LOOPBACK
            && let Some(proxy) = proxy::for_host(&name, port)
        {
            return outcome(proxy.tunnel(socket, &name, port));
        }
        let address = match host {
            Host::Address(address) => address_for(socket, (*address, port)),
            Host::Name(name) => address_for(socket, (name.as_str(), port)),
        };
        // Whoever owns a name can point it at this machine.
        if address.as_ref().is_ok_and(|address| is_loopback(address.ip()))
            && let Err(why) = self.may_connect(LOOPBACK, port)
        {
            return Connected::Refused(why);
        }
        outcome(address.and_then(|address| socket.connect(&SockAddr::from(address))))
    }

    fn may_connect(&self, name: &str, port: u16) -> Result<(), String> {
        let with_port = format!("{name}:{port}");
        if self.launch.job.bounds.hosts.iter().any(|allowed| *allowed == name || *allowed == with_port) {
            return Ok(());
        }
        let answer = {
            let mut answers = self.hosts.0.lock();
            let key = (name.to_owned(), port);
            if answers.len() >= MAX_HOSTS && !answers.contains_key(&key) {
                return Err(format!("it has asked for more than {MAX_HOSTS} hosts"));
            }
            answers.entry(key).or_default().clone()
        };
        let answer = answer.get_or_init(|| self.gate.may_connect(name, port));
        answer.clone().map_err(|why| format!("the sandbox refused a connection to {with_port}. {why}"))
    }
}

/// The first address of the host that this socket can reach, in the socket's own form.
pub(super) fn address_for(socket: &Socket, host: impl ToSocketAddrs) -> io::Result<SocketAddr> {
    let takes_v6 = socket.domain()? == Domain::IPV6;
    let mut addresses: Vec<SocketAddr> = host.to_socket_addrs().map_err(|_| Errno::HOSTUNREACH)?.collect();
    // The command believes that it is using IPv4, which is also the likelier to work.
    addresses.sort_by_key(SocketAddr::is_ipv6);
    let mut usable = addresses.into_iter().filter_map(|address| match address {
        SocketAddr::V4(v4) if takes_v6 => Some(SocketAddr::from((v4.ip().to_ipv6_mapped(), v4.port()))),
        SocketAddr::V6(_) if !takes_v6 => None,
        address => Some(address),
    });
    Ok(usable.next().ok_or(Errno::HOSTUNREACH)?)
}
