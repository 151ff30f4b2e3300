//! Makes and connects sockets for the command. It can connect none by itself.

use std::io;
use std::net::{IpAddr, Shutdown, SocketAddr};
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, openat};
use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket, Type};

use super::caller::{Caller, Named};
use super::guard::Change;
use super::listeners::Owner;
use super::names::NameServer;
use super::serving::{Answer, Reply, Warden};
use crate::linux::EXIT_SOCKET;
use crate::linux::channel::Channel;
use crate::linux::liaison::is_loopback;
use crate::linux::message::{Connected, Errand, Host};
use crate::linux::sys::{errno_of, own_descriptor};

/// The bits of a socket's type that are no flags.
const TYPE_BITS: i32 = 0xf;

fn done<'a>(result: io::Result<()>) -> Answer<'a> {
    result.map(|()| Reply::Done).map_err(|error| errno_of(&error))
}

impl Warden<'_> {
    /// A socket that can send to an address without connecting is made in a network that has nothing else in it.
    pub(super) fn socket(&self, domain: i32, kind: i32, protocol: i32) -> Answer<'_> {
        match (domain, kind & TYPE_BITS, protocol) {
            (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET, _)
            | (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP)
            | (libc::AF_NETLINK, _, libc::NETLINK_ROUTE | libc::NETLINK_SOCK_DIAG) => Ok(Reply::LeftToKernel),
            (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => {
                let server = self.name_server.get_or_init(|| NameServer::start().ok()).as_ref().ok_or(Errno::ACCESS)?;
                let socket = server.socket(domain.into(), kind.into()).map_err(|error| errno_of(&error))?;
                Ok(Reply::File { file: socket.into(), closes_on_exec: kind & libc::SOCK_CLOEXEC != 0 })
            }
            _ => Err(Errno::AFNOSUPPORT),
        }
    }

    pub(super) fn socket_pair(&self, domain: i32, kind: i32) -> Answer<'_> {
        let stays_paired =
            domain == libc::AF_UNIX && matches!(kind & TYPE_BITS, libc::SOCK_STREAM | libc::SOCK_SEQPACKET);
        if stays_paired { Ok(Reply::LeftToKernel) } else { Err(Errno::AFNOSUPPORT) }
    }

    /// A socket's file is noted as the project's own. Landlock refuses one that the command gets past this.
    pub(super) fn bind(&self, caller: Caller, descriptor: i32, address: &SockAddr) -> Answer<'_> {
        let Some(path) = address.as_pathname() else { return Ok(Reply::LeftToKernel) };
        let spot = named(caller).spot_of(path)?;
        if let Err(bound) = self.guard.check(&spot.path, Change::MakeOtherwise) {
            return Err(self.refuse(&spot.path, bound));
        }
        // Programs ask a socket for its name, so that must stay as they gave it.
        rustix::process::chdir(caller.spell(libc::AT_FDCWD, ".".as_ref()))?;
        caller.adopt_umask()?;
        let socket = caller.socket(descriptor)?;
        done(self.listeners.note_new_file(&spot, || socket.bind(address)))
    }

    /// A server that listens on every address would be open to the whole network.
    pub(super) fn listen(&self, caller: Caller, descriptor: i32, backlog: i32) -> Answer<'_> {
        let socket = caller.socket(descriptor)?;
        let listen = || {
            let is_internet = matches!(socket.domain()?, Domain::IPV4 | Domain::IPV6);
            if is_internet && socket.device()?.as_deref() != Some(b"lo") {
                socket.bind_device(Some(b"lo"))?;
            }
            self.check_port(&socket)?;
            socket.listen(backlog)?;
            // Listening gives a port to a socket that had none, and another thread may have bound it meanwhile.
            self.check_port(&socket).or_else(|refusal| socket.shutdown(Shutdown::Both).and(Err(refusal)))
        };
        done(listen())
    }

    /// The error is the one at which many servers try the next port.
    fn check_port(&self, socket: &Socket) -> io::Result<()> {
        let port = socket.local_addr()?.as_socket().map(|address| address.port());
        let Some(port) = port.filter(|port| self.inbox_ports.contains(port)) else { return Ok(()) };
        self.notes.refused_connection(format!("the sandbox keeps port {port} for Sayso's web inbox. Use another."));
        Err(Errno::ADDRINUSE.into())
    }

    pub(super) fn connect(&self, caller: Caller, descriptor: i32, address: SockAddr) -> Answer<'_> {
        let socket = caller.socket(descriptor)?;
        let domain = socket.domain().map_err(|error| errno_of(&error))?;
        let is_stream = socket.r#type().is_ok_and(|kind| kind == Type::STREAM);
        if domain == Domain::UNIX {
            return Ok(Reply::Later(Box::new(move || self.connect_unix(caller, &socket, &address))));
        }
        let disconnects = i32::from(address.family()) == libc::AF_UNSPEC;
        if !is_stream || disconnects {
            return done(socket.connect(&address));
        }
        let address = address.as_socket().ok_or(Errno::AFNOSUPPORT)?;
        Ok(Reply::Later(Box::new(move || self.connect_internet(&socket, address))))
    }

    fn connect_unix(&self, caller: Caller, socket: &Socket, address: &SockAddr) -> Answer<'_> {
        if let Some(name) = address.as_abstract_namespace() {
            return match self.listeners.owner_of_name(name) {
                Owner::Project => done(socket.connect(address)),
                Owner::Nobody | Owner::Another => Err(Errno::CONNREFUSED),
            };
        }
        let spot = named(caller).spot_of(address.as_pathname().ok_or(Errno::INVAL)?)?.followed(caller)?;
        // The file is held open, so that the one checked is the one connected to.
        let file = openat(&spot.folder, &spot.name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
        if spot.kind()? != Some(FileType::Socket) {
            return Err(Errno::CONNREFUSED);
        }
        if spot.path != Path::new(EXIT_SOCKET) && !self.listeners.is_own_file(&file, "".as_ref()) {
            self.notes.refused_socket(&spot.path);
            return Err(Errno::ACCESS);
        }
        done(SockAddr::unix(own_descriptor(&file)).and_then(|held| socket.connect(&held)))
    }

    fn connect_internet(&self, socket: &Socket, address: SocketAddr) -> Answer<'_> {
        let ip = address.ip().to_canonical();
        if is_loopback(ip) {
            match self.listeners.owner_of_port(ip, address.port()) {
                Owner::Project => return done(socket.connect(&address.into())),
                // Waiting for a server to come up is no reason to ask anybody.
                Owner::Nobody => return Err(Errno::CONNREFUSED),
                Owner::Another => {}
            }
        }
        let errand = Errand::Connect { host: self.host_at(ip), port: address.port() };
        let ask = || {
            let (near_end, far_end) = Channel::pair()?;
            self.liaison.send(&errand, &[socket.as_fd(), far_end.as_fd()])?;
            drop(far_end);
            near_end.receive()
        };
        match ask().map_err(|_| Errno::ACCESS)?.message {
            Connected::Done => Ok(Reply::Done),
            Connected::Failed(number) => Err(Errno::from_raw_os_error(number)),
            Connected::Refused(why) => {
                self.notes.refused_connection(why);
                Err(Errno::ACCESS)
            }
        }
    }

    fn host_at(&self, address: IpAddr) -> Host {
        let name = self.name_server.get().and_then(Option::as_ref).and_then(|server| server.name_at(address));
        name.map_or(Host::Address(address), Host::Name)
    }
}

/// For a path that is in an address, and so has been read already.
fn named(caller: Caller) -> Named {
    Named { caller, folder: libc::AT_FDCWD, address: 0 }
}
