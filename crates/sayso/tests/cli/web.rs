//! Who the web server lets in. The page itself is tested in a browser, under `e2e/`.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_contains, string, text};

const HOST: &str = "inbox.example";
const UPGRADE: [&str; 4] = [
    "connection: upgrade",
    "upgrade: websocket",
    "sec-websocket-version: 13",
    "sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==",
];

/// `sayso web` on a loopback port, told that people reach it as `HOST`.
struct Web {
    server: Child,
    port: u16,
    printed: Lines<BufReader<ChildStdout>>,
}

struct Response {
    status: u16,
    head: String,
    body: String,
}

impl Web {
    fn start(sandbox: &Sandbox) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = sandbox.command(&["web", "--no-open", "--port", &port.to_string()]);
        command.args(["--public-url", &format!("https://{HOST}")]);
        let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
        let printed = BufReader::new(server.stdout.take().unwrap()).lines();
        Self { server, port, printed }
    }

    fn next_line(&mut self) -> String {
        self.printed.next().unwrap().unwrap()
    }

    fn send(&self, method_and_path: &str, host: &str, headers: &[&str], body: &str) -> Response {
        let mut request = format!("{method_and_path} HTTP/1.1\r\nhost: {host}\r\n");
        request += &format!("content-type: application/json\r\ncontent-length: {}\r\n", body.len());
        for header in headers {
            request += &format!("{header}\r\n");
        }
        request += &format!("\r\n{body}");

        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut buffer = [0; 8192];
        let count = stream.read(&mut buffer).unwrap();
        Response::parse(&text(&buffer[..count]))
    }

    fn pair(&self, code: &str) -> Response {
        self.send("POST /pair", HOST, &[], &json!({ "code": code, "name": "phone" }).to_string())
    }

    /// The status with which it answers a try to open the WebSocket.
    fn open_wire(&self, host: &str, headers: &[&str]) -> u16 {
        self.send("GET /wire", host, &[&UPGRADE, headers].concat(), "").status
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Response {
    fn parse(response: &str) -> Self {
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head: head.to_owned(), body: body.to_owned() }
    }
}

#[test]
fn a_public_url_must_be_https() {
    let said = Sandbox::new().fails(&["web", "--public-url", "http://inbox.example"]);
    assert_contains(&said, "https://");
}

#[test]
fn only_a_paired_device_on_our_own_origin_gets_in() {
    let sandbox = Sandbox::new();
    let mut web = Web::start(&sandbox);
    let link = web.next_line();
    let Some(code) = link.strip_prefix("https://inbox.example/#pair=") else { panic!("{link}") };
    let qr_code = web.next_line();
    assert_contains(&qr_code, "█");

    let paired: Value = serde_json::from_str(&web.pair(code).body).unwrap();
    let bearer = format!("authorization: Bearer {}", string(&paired["token"]));
    assert_eq!(web.pair(code).status, 403, "a code that was used");
    assert_eq!(web.open_wire(HOST, &[]), 401, "no token");
    assert_eq!(web.open_wire(HOST, &["authorization: Bearer guess"]), 401, "a wrong token");
    assert_eq!(web.open_wire("evil.example", &[&bearer]), 403, "another host");
    assert_eq!(web.open_wire(HOST, &[&bearer, "origin: http://127.0.0.1:1"]), 403, "another origin");
    assert_eq!(web.open_wire(HOST, &[&bearer, "origin: https://inbox.example"]), 101, "our own origin");

    let devices = sandbox.ok(&["web", "devices"]);
    assert_contains(&devices, "phone");
    let first_row = devices.lines().nth(1).unwrap();
    let (device_id, _) = first_row.split_once(' ').unwrap();
    sandbox.ok(&["web", "revoke", device_id]);
    assert_eq!(web.open_wire(HOST, &[&bearer]), 401, "a revoked token");

    let page = web.send("GET /", &format!("localhost:{}", web.port), &[], "");
    assert_contains(&page.head, "content-security-policy: default-src 'none'");
}
