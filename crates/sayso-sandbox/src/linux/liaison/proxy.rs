//! Goes through the user's own proxy, if their variables name one. The command never sees it, or its password.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use socket2::Socket;

use super::network::address_for;

const PATIENCE: Timespec = Timespec { tv_sec: 30, tv_nsec: 0 };
const MAX_REPLY_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 64;
const HTTP_PORT: u16 = 80;

pub(super) struct Proxy(Intercept);

pub(super) fn for_host(host: &str, port: u16) -> Option<Proxy> {
    let scheme = if port == HTTP_PORT { "http" } else { "https" };
    let address = format!("{scheme}://{host}:{port}").parse().ok()?;
    Matcher::from_env().intercept(&address).map(Proxy)
}

impl Proxy {
    /// Afterwards the socket is as good as connected to the host. It is never connected to the proxy itself, since the
    /// command could then speak first and name another host.
    pub fn tunnel(&self, socket: &Socket, host: &str, port: u16) -> io::Result<()> {
        let far = Arc::new(self.open(host, port)?);
        let near = Arc::new(other_end(socket)?);
        start_copying(near.clone(), far.clone())?;
        start_copying(far, near)
    }

    fn open(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let proxy = self.0.uri();
        let Some(proxy_host) = proxy.host().filter(|_| proxy.scheme() == Some(&http::uri::Scheme::HTTP)) else {
            return Err(Errno::PROTONOSUPPORT.into());
        };
        let mut stream = TcpStream::connect(format!("{proxy_host}:{}", proxy.port_u16().unwrap_or(HTTP_PORT)))?;
        let login = self.0.basic_auth().and_then(|login| login.to_str().ok());
        let login = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        let request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n");
        stream.write_all(request.as_bytes())?;
        read_consent(&stream)?;
        Ok(stream)
    }
}

/// Connects the command's socket to this process.
fn other_end(socket: &Socket) -> io::Result<TcpStream> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    match socket.connect(&address_for(socket, listener.local_addr()?)?.into()) {
        Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => {}
        connected => connected?,
    }
    let own = socket.local_addr()?.as_socket().ok_or(Errno::AFNOSUPPORT)?;
    wait_for_input(&listener)?;
    let (stream, peer) = listener.accept()?;
    // Any program on this machine may have been quicker.
    if peer.port() != own.port() || peer.ip() != own.ip().to_canonical() {
        return Err(Errno::CONNREFUSED.into());
    }
    Ok(stream)
}

fn start_copying(from: Arc<TcpStream>, to: Arc<TcpStream>) -> io::Result<()> {
    to.set_nodelay(true)?;
    std::thread::Builder::new().spawn(move || {
        // However it ends, the other side must hear of the end.
        let _ = io::copy(&mut &*from, &mut &*to);
        let _ = to.shutdown(Shutdown::Write);
    })?;
    Ok(())
}

fn wait_for_input(socket: impl AsFd) -> io::Result<()> {
    if poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&PATIENCE))? == 0 {
        return Err(Errno::TIMEDOUT.into());
    }
    Ok(())
}

/// It reads byte by byte, since what follows the reply is the command's.
fn read_consent(mut socket: &TcpStream) -> io::Result<()> {
    let mut reply = Vec::new();
    while !reply.ends_with(b"\r\n\r\n") && reply.len() < MAX_REPLY_BYTES {
        wait_for_input(socket)?;
        let mut byte = [0];
        if socket.read(&mut byte)? == 0 {
            break;
        }
        reply.extend(byte);
    }
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let is_open = response.parse(&reply).is_ok() && response.code.is_some_and(|code| (200..300).contains(&code));
    if is_open { Ok(()) } else { Err(Errno::CONNREFUSED.into()) }
}
