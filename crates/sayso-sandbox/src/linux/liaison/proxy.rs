//! Goes through the user's own proxy, if their variables name one. The command never sees it, or its password.

use std::io::{self, ErrorKind, Read, Write};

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
    /// Afterwards the socket is as good as connected to the host.
    pub fn tunnel(&self, mut socket: &Socket, host: &str, port: u16) -> io::Result<()> {
        let proxy = self.0.uri();
        let Some(proxy_host) = proxy.host().filter(|_| proxy.scheme() == Some(&http::uri::Scheme::HTTP)) else {
            return Err(Errno::PROTONOSUPPORT.into());
        };
        let address = address_for(socket, format!("{proxy_host}:{}", proxy.port_u16().unwrap_or(HTTP_PORT)))?;
        match socket.connect(&address.into()) {
            Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => wait_for(socket, PollFlags::OUT)?,
            connected => connected?,
        }
        let login = self.0.basic_auth().and_then(|login| login.to_str().ok());
        let login = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        let request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n");
        let opened = socket.write_all(request.as_bytes()).and_then(|()| read_consent(socket));
        if opened.is_err() {
            // Or the command could speak to the proxy itself.
            let _ = socket.shutdown(std::net::Shutdown::Both);
        }
        opened
    }
}

fn wait_for(socket: &Socket, readiness: PollFlags) -> io::Result<()> {
    if poll(&mut [PollFd::new(socket, readiness)], Some(&PATIENCE))? == 0 {
        return Err(Errno::TIMEDOUT.into());
    }
    socket.take_error()?.map_or(Ok(()), Err)
}

/// It reads byte by byte, since what follows the reply is the command's.
fn read_consent(mut socket: &Socket) -> io::Result<()> {
    let mut reply = Vec::new();
    while !reply.ends_with(b"\r\n\r\n") && reply.len() < MAX_REPLY_BYTES {
        wait_for(socket, PollFlags::IN)?;
        let mut byte = [0];
        match socket.read(&mut byte) {
            Ok(0) => break,
            Ok(_) => reply.extend(byte),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let is_open = response.parse(&reply).is_ok() && response.code.is_some_and(|code| (200..300).contains(&code));
    if is_open { Ok(()) } else { Err(Errno::CONNREFUSED.into()) }
}
