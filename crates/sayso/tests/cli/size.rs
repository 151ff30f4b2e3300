//! Large requests, many requests, and folders whose names JSON cannot hold.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use crate::support::{PATIENCE, Sandbox, assert_contains, column, string, text, verdict, wait_until};

/// A Wire client on the daemon's socket.
struct Client {
    stream: BufReader<UnixStream>,
}

impl Client {
    fn new(sandbox: &Sandbox, extensions: Value) -> Self {
        sandbox.ok(&["pending"]);
        let stream = UnixStream::connect(sandbox.socket()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut client = Self { stream: BufReader::new(stream) };
        client.call("initialize", json!({ "protocol_version": "1.10", "capabilities": { "sayso": extensions } }));
        client
    }

    fn send(&mut self, method: &str, params: Value) {
        let line = format!("{}\n", json!({ "id": method, "method": method, "params": params }));
        self.stream.get_mut().write_all(line.as_bytes()).unwrap();
    }

    fn next(&mut self) -> Value {
        let mut line = String::new();
        self.stream.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let mut response = self.next();
        assert_eq!(response["error"], Value::Null);
        response["result"].take()
    }

    fn ask(&mut self, sandbox: &Sandbox, id: &str, display: Value) {
        let session = json!({ "agent": "test", "session": "s", "cwd": sandbox.work });
        let ask = json!({ "sender": "Mailer", "action": "send email", "description": "Send it", "display": display });
        self.send("sayso/ask", json!({ "id": id, "session": session, "ask": ask }));
    }
}

fn wait_for_pending(sandbox: &Sandbox, count: usize) {
    wait_until(|| sandbox.ok(&["daemon", "status", "--json"]).contains(&format!("\"pending\":{count}}}")));
}

#[test]
fn the_parts_of_a_view_add_up_to_the_whole_change() {
    let sandbox = Sandbox::new();
    let mut inbox = Client::new(&sandbox, json!({ "watch": "everything", "views": true, "parts": true }));
    let mut content: String = (0..30_000).map(|number| format!("line {number}\n")).collect();
    content += &"é".repeat(700_000);
    let write = sandbox.event("PreToolUse", "Write", json!({ "file_path": "a.txt", "content": content }));
    let hook = sandbox.hook(&["claude", "--wait"], &write);

    let request = inbox.next()["params"]["payload"].take();
    assert!(request["display"] == json!([]), "the diff came twice");
    let mut view = request["sayso"]["view"].clone();
    assert!(view["next"].is_number());
    let mut shown = String::new();
    loop {
        for line in view["lines"].as_array().unwrap().iter().filter(|line| line["kind"] == "added") {
            if line["continues"] != true && !shown.is_empty() {
                shown.push('\n');
            }
            shown += string(&line["spans"][0]["text"]);
        }
        if view["next"].is_null() {
            break;
        }
        view = inbox.call("sayso/view", json!({ "id": request["id"], "from": view["next"] }));
    }
    assert!(shown == content, "the parts are not the file");
    sandbox.ok(&["approve", string(&request["id"])]);
    assert_eq!(verdict(hook), "allow");
}

#[test]
fn requests_that_no_one_line_could_hold_are_listed_and_answered() {
    let sandbox = Sandbox::new();
    let mut asker = Client::new(&sandbox, json!({}));
    let display = json!([{ "type": "brief", "text": "x".repeat(23 << 20) }]);
    for id in ["large-one", "large-two", "large-three"] {
        asker.ask(&sandbox, id, display.clone());
    }
    wait_for_pending(&sandbox, 3);
    let page = asker.call("sayso/pending_page", json!({}));
    assert_eq!(column(page["requests"].as_array().unwrap(), "id"), ["large-one"]);
    assert_eq!(sandbox.ok(&["pending"]).matches("Send it").count(), 3);
    sandbox.ok(&["approve", "e-two"]);
    assert_eq!(asker.next()["result"]["request_id"], "large-two");
}

#[test]
fn a_crowd_is_listed_in_order_and_each_withdrawal_is_recorded() {
    let sandbox = Sandbox::new();
    let mut asker = Client::new(&sandbox, json!({}));
    let ids: Vec<String> = (0..2500).map(|number| format!("request-{number}")).collect();
    for id in &ids {
        asker.ask(&sandbox, id, json!([]));
    }
    wait_for_pending(&sandbox, ids.len());
    assert!(asker.call("sayso/pending_page", json!({}))["next"].is_object());
    assert_eq!(column(&sandbox.rows(&["pending"]), "id"), ids);
    drop(asker);
    wait_for_pending(&sandbox, 0);
    assert_eq!(column(&sandbox.rows(&["log", "-n", "9999"]), "result"), vec!["cancelled"; ids.len()]);
}

#[test]
fn arguments_too_deep_for_an_inbox_are_refused_on_record() {
    let sandbox = Sandbox::new();
    let nested = (0..123).fold(json!(1), |inner, _| json!([inner]));
    let call = sandbox.event("PreToolUse", "mcp__shop__order", json!({ "items": nested }));
    assert_eq!(verdict(sandbox.hook(&["claude"], &call)), "deny");
    assert_contains(string(&sandbox.rows(&["log"])[0]["reason"]), "nested");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "its file system takes only UTF-8")]
fn a_folder_that_is_not_utf8_is_refused_on_record() {
    let sandbox = Sandbox::new();
    let folder = sandbox.work.join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(&folder, sandbox.path("link")).unwrap();

    let direct = sandbox.command(&["exec", "--", "touch", "a"]).current_dir(&folder).output().unwrap();
    assert_contains(&text(&direct.stderr), "is not UTF-8. The user can rename it");
    // An agent that runs there gives the second, which another folder may have too.
    for cwd in ["link", "caf\u{fffd}"] {
        let mut event = sandbox.bash("make");
        event["cwd"] = json!(sandbox.path(cwd));
        event["session_id"] = json!(cwd);
        assert_eq!(verdict(sandbox.hook(&["claude", "--wait"], &event)), "deny", "{cwd}");
    }
    assert_eq!(column(&sandbox.rows(&["log"]), "result"), ["denied"; 3]);
    assert_eq!(sandbox.call("make", &["approve"]), "allow");
}
