//! Who the web server lets in. The page itself is tested in a browser, under `e2e/`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Sandbox, text};

const UPGRADE: &str = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

#[test]
fn only_a_paired_device_on_our_own_origin_gets_in() {
    let sandbox = Sandbox::new();
    assert!(sandbox.fails(&["web", "--public-url", "http://inbox.example"]).contains("https://"));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut server = sandbox
        .command(&["web", "--no-open", "--port", &port, "--public-url", "https://inbox.example"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let link = printed.next().unwrap();
    assert!(link.starts_with("https://inbox.example/#pair=") && printed.next().unwrap().contains('█'));
    let send = |start: &str, host: &str, headers: &str, body: &str| {
        let mut stream = std::net::TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        write!(stream, "{start} HTTP/1.1\r\nhost: {host}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len()).unwrap();
        let mut response = [0; 8192];
        let count = stream.read(&mut response).unwrap();
        text(&response[..count])
    };
    let offer = json!({ "code": link.split_once("pair=").unwrap().1, "name": "phone" }).to_string();
    let paired = send("POST /pair", "inbox.example", "", &offer);
    let token = paired.rsplit('"').nth(1).unwrap();
    let wire =
        |host: &str, headers: &str| send("GET /wire", host, &format!("{UPGRADE}{headers}"), "")[9..12].to_owned();
    let bearer = format!("authorization: Bearer {token}\r\n");
    let seen = [
        send("POST /pair", "inbox.example", "", &offer)[9..12].to_owned(),
        wire("inbox.example", ""),
        wire("inbox.example", "authorization: Bearer guess\r\n"),
        wire("evil.example", &bearer),
        wire("inbox.example", &format!("{bearer}origin: http://127.0.0.1:1\r\n")),
        wire("inbox.example", &format!("{bearer}origin: https://inbox.example\r\n")),
    ];
    let devices = sandbox.ok(&["web", "devices"]);
    sandbox.ok(&["web", "revoke", devices.lines().nth(1).unwrap().split(' ').next().unwrap()]);
    let (revoked, page) = (wire("inbox.example", &bearer), send("GET /", &format!("localhost:{port}"), "", ""));
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!((seen, revoked.as_str()), (["403", "401", "401", "403", "403", "101"].map(String::from), "401"));
    assert!(devices.contains("phone") && page.contains("content-security-policy: default-src 'none'"));
}
