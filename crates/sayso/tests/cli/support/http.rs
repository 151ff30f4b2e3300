//! A loopback server that gives prepared replies.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use super::{PATIENCE, text};

pub struct Received {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: String,
    /// The body as it came.
    pub bytes: Vec<u8>,
}

pub struct Server {
    pub url: String,
    requests: mpsc::Receiver<Received>,
}

pub fn reply(status: u16, kind: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nretry-after: 1\r\nconnection: close\r\n\r\n{body}")
}

impl Server {
    /// The last reply is repeated.
    pub fn start(replies: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || serve(&listener, &replies, &sender));
        Self { url, requests }
    }

    pub fn next(&self) -> Received {
        self.requests.recv_timeout(PATIENCE).unwrap()
    }
}

fn serve(listener: &TcpListener, replies: &[String], requests: &mpsc::Sender<Received>) {
    for (count, stream) in listener.incoming().enumerate() {
        let mut stream = stream.unwrap();
        let request = read_request(&stream);
        let reply = &replies[count.min(replies.len() - 1)];
        // The client may have hung up.
        let _ = stream.write_all(reply.as_bytes());
        if requests.send(request).is_err() {
            return;
        }
    }
}

pub fn read_request(stream: &TcpStream) -> Received {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    loop {
        let line_length = reader.read_line(&mut head).unwrap();
        if line_length <= "\r\n".len() {
            break;
        }
    }
    let head = head.to_lowercase();
    let length = match head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
        Some(length) => length.parse().unwrap(),
        None => 0,
    };
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes).unwrap();
    Received { head, body: text(&bytes), bytes }
}
