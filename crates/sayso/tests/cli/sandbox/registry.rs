//! Serves a folder on loopback. It also acts as the user's proxy, and so stands for any host without a name server.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::site::{Running, Site};

pub struct Registry {
    pub port: u16,
    connections: Arc<AtomicUsize>,
}

impl Registry {
    /// Its folder is `../registry`.
    pub fn start(site: &Site) -> Self {
        let folder = PathBuf::from(site.write("../registry/index.html", "served\n")).with_file_name("");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = Self { port: listener.local_addr().unwrap().port(), connections: Arc::default() };
        let connections = registry.connections.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                let folder = folder.clone();
                std::thread::spawn(move || serve(&stream, &folder));
            }
        });
        registry
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    /// Starts a command for which every host is this server.
    pub fn behind(&self, mut command: Command) -> Running {
        let proxy = format!("http://127.0.0.1:{}", self.port);
        Running::start(command.env("http_proxy", &proxy).env("https_proxy", &proxy))
    }
}

fn serve(mut stream: &TcpStream, folder: &Path) -> io::Result<()> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    loop {
        let head: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let Some(request) = head.first() else { return Ok(()) };
        match request.split(' ').collect::<Vec<_>>()[..] {
            ["CONNECT", ..] => stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?,
            [method, path, _] => {
                let body = send_head(stream, &folder.join(path.trim_start_matches('/')))?;
                return if method == "HEAD" { Ok(()) } else { stream.write_all(&body) };
            }
            _ => return Ok(()),
        }
    }
}

/// Gives the body that is to follow.
fn send_head(mut stream: &TcpStream, file: &Path) -> io::Result<Vec<u8>> {
    let is_page = file.is_dir();
    let found = std::fs::read(if is_page { file.join("index.html") } else { file.to_owned() });
    let status = if found.is_ok() { "200 OK" } else { "404 Not Found" };
    let kind = if is_page { "text/html" } else { "application/octet-stream" };
    let body = found.unwrap_or_default();
    let length = body.len();
    write!(stream, "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n")?;
    write!(stream, "connection: close\r\n\r\n")?;
    Ok(body)
}
