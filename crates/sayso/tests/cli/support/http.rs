//! A loopback server that gives prepared replies.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

pub struct Received {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: String,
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
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (count, stream) in listener.incoming().enumerate() {
                let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while stream.read_line(&mut head).unwrap() > 2 {}
                let head = head.to_lowercase();
                let mut body = vec![
                    0;
                    head.lines()
                        .find_map(|line| line.strip_prefix("content-length: "))
                        .map_or(0, |length| length.parse().unwrap())
                ];
                stream.read_exact(&mut body).unwrap();
                let _ = stream.get_mut().write_all(replies[count.min(replies.len() - 1)].as_bytes());
                if sender.send(Received { head, body: super::text(&body), bytes: body }).is_err() {
                    return;
                }
            }
        });
        Self { url, requests }
    }

    pub fn next(&self) -> Received {
        self.requests.recv_timeout(super::PATIENCE).unwrap()
    }
}
