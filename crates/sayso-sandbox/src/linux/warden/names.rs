//! A name server that asks nobody, in a network with nothing else in it.
//!
//! It gives each name a made-up address, by which the warden knows the name when the command connects. A name is really
//! looked up only once its host is allowed, so no secret can leave in one.

use std::io;
use std::net::{IpAddr, Ipv4Addr, UdpSocket};
use std::sync::{Arc, mpsc};

use nix::sched::{CloneFlags, unshare};
use parking_lot::Mutex;
use rustix::thread::CapabilitySet;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use socket2::{Domain, Socket, Type};

use super::use_only;
use crate::linux::sys;

/// This range is set aside for tests, so no real host has it.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const MAX_NAMES: usize = 4096;
const MAX_QUERY_BYTES: usize = 1232;
const LIFE_SECONDS: u32 = 3600;

type Names = Arc<Mutex<Vec<String>>>;

pub(super) struct NameServer {
    names: Names,
    orders: mpsc::Sender<Order>,
}

/// Asks the thread that is in the empty network for a socket.
struct Order {
    domain: Domain,
    kind: Type,
    made: mpsc::Sender<io::Result<Socket>>,
}

impl NameServer {
    pub fn start() -> io::Result<Self> {
        let names = Names::default();
        let (orders, ordered) = mpsc::channel();
        let its_names = names.clone();
        std::thread::Builder::new().spawn(move || in_empty_network(its_names, &ordered))?;
        Ok(Self { names, orders })
    }

    /// A socket that reaches this server, the command's other such sockets, and nothing else.
    pub fn socket(&self, domain: Domain, kind: Type) -> io::Result<Socket> {
        let (made, socket) = mpsc::channel();
        self.orders.send(Order { domain, kind, made }).map_err(|_| io::ErrorKind::NetworkDown)?;
        socket.recv().map_err(io::Error::other)?
    }

    pub fn name_at(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        let at = address.to_bits().checked_sub(FIRST_ADDRESS.to_bits())?;
        self.names.lock().get(at as usize).cloned()
    }
}

/// A network belongs to a thread, and a socket stays in the one that it was made in.
fn in_empty_network(names: Names, orders: &mpsc::Receiver<Order>) -> io::Result<()> {
    use_only(CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN | CapabilitySet::NET_BIND_SERVICE)?;
    unshare(CloneFlags::CLONE_NEWNET)?;
    let server = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 53))?;
    sys::raise_loopback(&server)?;
    use_only(CapabilitySet::empty())?;
    std::thread::Builder::new().spawn(move || serve(&server, &names))?;
    for Order { domain, kind, made } in orders {
        let _ = made.send(Socket::new(domain, kind, None));
    }
    Ok(())
}

fn serve(server: &UdpSocket, names: &Names) {
    let mut query = [0; MAX_QUERY_BYTES];
    while let Ok((length, asker)) = server.recv_from(&mut query) {
        if let Some(reply) = reply_to(&query[..length], names) {
            // An asker that has gone needs no answer.
            let _ = server.send_to(&reply, asker);
        }
    }
}

/// Any question but that for an IPv4 address has no answer.
fn reply_to(query: &[u8], names: &Names) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    if question.qtype == QTYPE::TYPE(TYPE::A) {
        match address_of(&question.qname.to_string().to_ascii_lowercase(), names) {
            Some(address) => {
                let record =
                    ResourceRecord::new(question.qname.clone(), CLASS::IN, LIFE_SECONDS, RData::A(address.into()));
                reply.answers.push(record);
            }
            None => *reply.rcode_mut() = RCODE::NameError,
        }
    }
    reply.build_bytes_vec().ok()
}

fn address_of(name: &str, names: &Names) -> Option<Ipv4Addr> {
    if name == "localhost" || name.ends_with(".localhost") {
        return Some(Ipv4Addr::LOCALHOST);
    }
    // The name goes into a question for a person, and perhaps to a proxy. One that ends in a number is an address.
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    if !is_plain || !name.rsplit('.').next()?.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let mut names = names.lock();
    let at = names.iter().position(|known| known == name).unwrap_or(names.len());
    if at == MAX_NAMES {
        return None;
    }
    if at == names.len() {
        names.push(name.to_owned());
    }
    Some(Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + at as u32))
}
