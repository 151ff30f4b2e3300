//! Who the web server lets in. The page itself is tested in a browser, under `e2e/`.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, SystemTime};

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
        Self::with_browser(sandbox, "true")
    }

    fn with_browser(sandbox: &Sandbox, browser: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = sandbox.command(&["web", "--port", &port.to_string()]);
        command.env("BROWSER", browser);
        command.args(["--public-url", &format!("https://{HOST}")]);
        let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
        let printed = BufReader::new(server.stdout.take().unwrap()).lines();
        Self { server, port, printed }
    }

    fn next_line(&mut self) -> String {
        self.printed.next().unwrap().unwrap()
    }

    fn send(&self, method_and_path: &str, host: &str, headers: &[&str], body: &str) -> Response {
        Response::read(&mut self.begin(method_and_path, host, headers, body))
    }

    fn begin(&self, method_and_path: &str, host: &str, headers: &[&str], body: &str) -> TcpStream {
        let mut request = format!("{method_and_path} HTTP/1.1\r\nhost: {host}\r\n");
        request += &format!("content-type: application/json\r\ncontent-length: {}\r\n", body.len());
        for header in headers {
            request += &format!("{header}\r\n");
        }
        request += &format!("\r\n{body}");

        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn pair(&self, code: &str) -> Response {
        self.pair_with(code, &[])
    }

    fn pair_with(&self, code: &str, headers: &[&str]) -> Response {
        self.send("POST /pair", HOST, headers, &json!({ "code": code, "name": "phone" }).to_string())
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
    fn field(&self, name: &str) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap();
        string(&body[name]).to_owned()
    }

    fn bearer(&self) -> String {
        format!("authorization: Bearer {}", self.field("token"))
    }

    fn read(stream: &mut TcpStream) -> Self {
        let mut buffer = [0; 8192];
        let count = stream.read(&mut buffer).unwrap();
        let response = text(&buffer[..count]);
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
fn doctor_finds_a_public_url_that_web_would_refuse() {
    let sandbox = Sandbox::new();
    sandbox.configure("[web]\npublic_url = 'http://inbox.example'");
    assert_contains(&sandbox.fails(&["doctor"]), "must start with https://");
}

#[test]
fn only_a_paired_device_on_our_own_origin_gets_in() {
    let sandbox = Sandbox::new();
    let mut web = Web::start(&sandbox);
    let link = web.next_line();
    let Some(code) = link.strip_prefix("https://inbox.example/#pair=") else { panic!("{link}") };
    let qr_code = web.next_line();
    assert_contains(&qr_code, "█");

    let bearer = web.pair(code).bearer();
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

fn started(sandbox: &Sandbox) -> Web {
    let mut web = Web::start(sandbox);
    web.next_line();
    web
}

fn new_code(sandbox: &Sandbox) -> String {
    let printed = sandbox.ok(&["web", "pair"]);
    let (_, code) = printed.lines().next().unwrap().split_once("#pair=").unwrap();
    code.to_owned()
}

fn only_device(sandbox: &Sandbox) -> String {
    let device: Value = serde_json::from_str(&sandbox.ok(&["web", "devices", "--json"])).unwrap();
    string(&device["id"]).to_owned()
}

#[test]
fn a_browser_that_pairs_twice_is_one_device() {
    let sandbox = Sandbox::new();
    let web = started(&sandbox);
    let first = web.pair(&new_code(&sandbox)).bearer();
    let id = only_device(&sandbox);
    let second = web.pair_with(&new_code(&sandbox), &[&first]).bearer();
    assert_eq!(only_device(&sandbox), id);

    sandbox.ok(&["web", "revoke", &id]);
    assert_eq!(web.open_wire(HOST, &[&second]), 401);
    let third = web.pair_with(&new_code(&sandbox), &[&first]).bearer();
    assert_ne!(third, first, "a revoked token does not come back");
}

#[test]
fn revoking_names_the_devices_that_may_be_the_same_browser() {
    let sandbox = Sandbox::new();
    let web = started(&sandbox);
    web.pair(&new_code(&sandbox));
    let older = only_device(&sandbox);
    web.pair(&new_code(&sandbox));
    let said = sandbox.ok(&["web", "revoke", &older]);
    assert_contains(&said, &format!("{} has the same name, and is still paired", only_device(&sandbox)));
}

#[test]
fn each_failure_to_pair_has_its_own_reason() {
    let sandbox = Sandbox::new();
    let web = started(&sandbox);
    let old = new_code(&sandbox);
    let file = sandbox.store().with_file_name("web/codes").join(sayso_policy::digest(&old));
    std::fs::File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(601)).unwrap();
    let code = new_code(&sandbox);

    assert_eq!(web.pair(&old).field("reason"), "expired");
    assert_eq!(web.pair(&code[1..]).field("reason"), "unknown");
    assert_eq!(web.pair(&code).status, 200);
    assert_eq!(web.pair(&code).field("reason"), "used");
    for _ in 0..7 {
        assert_eq!(web.pair("mistyped").field("reason"), "unknown");
    }
    assert_eq!(web.pair("mistyped").field("reason"), "too_many_tries");
    assert_eq!(web.pair(&new_code(&sandbox)).status, 200, "a good link still works");
}

#[test]
fn a_link_is_to_a_server_that_still_runs() {
    let sandbox = Sandbox::new();
    let first = started(&sandbox);
    let mut second = sandbox.command(&["web", "--no-open", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(second.stdout.take().unwrap()).lines();
    assert_contains(&printed.next().unwrap().unwrap(), "http://127.0.0.1:");
    second.kill().unwrap();
    second.wait().unwrap();
    assert_contains(&sandbox.ok(&["web", "pair"]), "https://inbox.example/#pair=");

    drop(first);
    assert_contains(&sandbox.fails(&["web", "pair"]), "not running");
}

#[test]
fn a_revoked_page_is_told_so() {
    let sandbox = Sandbox::new();
    let web = started(&sandbox);
    let bearer = web.pair(&new_code(&sandbox)).bearer();
    let mut socket = web.begin("GET /wire", HOST, &[&UPGRADE[..], &[&bearer]].concat(), "");
    assert_eq!(Response::read(&mut socket).status, 101);

    sandbox.ok(&["web", "revoke", &only_device(&sandbox)]);
    let mut frames = Vec::new();
    socket.read_to_end(&mut frames).unwrap();
    let close = [&[0x88, 9], &4001_u16.to_be_bytes()[..], b"revoked"].concat();
    assert!(frames.ends_with(&close), "{frames:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_link_in_the_browsers_command_line_pairs_only_its_own_user() {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let sandbox = Sandbox::new();
    let web = Web::with_browser(&sandbox, r#"sh -c 'echo "$0" > link.new; mv link.new link'"#);
    crate::support::wait_until(|| sandbox.path("link").exists());
    let link = sandbox.read("link");
    let (_, code) = link.trim().split_once("#pair=").unwrap();
    let offer = json!({ "code": code, "name": "browser" }).to_string();
    let host = format!("127.0.0.1:{}", web.port);

    assert_eq!(web.pair(code).field("reason"), "other_user", "through the tunnel");
    let forwarded = web.send("POST /pair", &host, &["x-forwarded-for: 192.0.2.1"], &offer);
    assert_eq!(forwarded.field("reason"), "other_user", "through a tunnel that renames the host");
    if rustix::process::geteuid().is_root() {
        let head = format!("POST /pair HTTP/1.0\r\nhost: {host}\r\ncontent-type: application/json");
        let request = format!("{head}\r\ncontent-length: {}\r\n\r\n{offer}", offer.len());
        let script = format!(r#"exec 3<>/dev/tcp/127.0.0.1/{}; printf %s "$0" >&3; cat <&3"#, web.port);
        let mut other_user = sandbox.program("bash", &["-c", &script, &request]);
        assert_contains(&text(&other_user.current_dir("/").uid(NOBODY).output().unwrap().stdout), "other_user");
    }
    assert_eq!(web.send("POST /pair", &host, &[], &offer).status, 200);
}
