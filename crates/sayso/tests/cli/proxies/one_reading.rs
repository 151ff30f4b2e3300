//! Messages that another parser could read otherwise than the gate's.

use std::process::Stdio;

use serde_json::json;

use super::mcp::listed;
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, string, text, wait_until};

const PROXIES: [&[&str]; 2] = [&["mcp", "--name", "db", "--"], &["acp", "--"]];

fn in_front_of(sandbox: &Sandbox, proxy: &[&str], script: &str) -> Peer {
    Peer::start(sandbox.command(proxy).args(["sh", "-c", script]))
}

#[test]
fn no_side_finds_a_message_between_two_carriage_returns() {
    let sandbox = Sandbox::new();
    let line = "{\"method\":\"note\",\"params\":\r{\"id\":1,\"method\":\"tools/call\"}\r}\r";
    let wanted = format!("{}\n", line.replace('\r', " "));
    sandbox.write("said", &format!("{line}\n"));
    for proxy in PROXIES {
        let mut client = in_front_of(&sandbox, proxy, "head -n 1 > heard; cat heard");
        client.send(line);
        assert_eq!(client.next_message()["method"], "note");
        assert_eq!(sandbox.read("heard"), wanted);

        let mut command = sandbox.command(proxy);
        let mut child = command.args(["cat", "said"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _open_input = child.stdin.take();
        assert_eq!(text(&child.wait_with_output().unwrap().stdout), wanted);
    }
}

#[test]
fn a_call_with_two_readings_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.policy("allow = ['mcp__db']");
    let mut proxy = listed(&sandbox, "Reads");
    for (fields, why) in [
        (r#""method":"ping","Method":"tools/call""#, "taken for `method`"),
        (r#""METHOD":"tools/call""#, "taken for `method`"),
        (r#""method":"tools/call","params":{"name":"query"},"param\u017f":{}"#, "taken for `params`"),
        (r#""method":"ping","new":1,"new":2"#, "`new` twice"),
        (r#""method":"tools/call","params":{"name":"query","Name":"drop"}"#, "taken for `name`"),
        (r#""method":"tools/call","params":{"name":"query","argumentſ":{}}"#, "taken for `arguments`"),
        (r#""method":"tools/call","params":{"name":"query","arguments":{"a":[{"b":1,"\u0062" :2}]}}"#, "`b` twice"),
        (r#""method":"tools/call","params":{"name":"query","arguments":{"sql":"a","ſQL":"b"}}"#, "taken for `sql`"),
    ] {
        proxy.send(format!(r#"{{"id":1,{fields}}}"#));
        assert_contains(string(&proxy.next_message()["error"]["message"]), why);
    }
    let arguments = json!({ "Name": "\"Name\":{\\", "rows": [{ "a": 1 }, { "a": { "a": 2 }, "A": 3 }], "a": "a" });
    proxy.begin("tools/call", json!({ "name": "query", "arguments": arguments }));
    assert_eq!(proxy.next_message()["params"]["arguments"], arguments);
}

#[test]
fn an_agents_request_with_two_readings_is_refused() {
    let sandbox = Sandbox::new();
    for (fields, why) in [
        (r#""method":"x","Method":"terminal/create""#, "taken for `method`"),
        (r#""method":"terminal/create","params":{"command":"a","command":"b"}"#, "`command` twice"),
        (r#""method":"terminal/create","params":{"command":"a","env":[{"Name":"b"}]}"#, "taken for `name`"),
        (r#""method":"session/request_permission","params":{"toolCall":{"kind":1,"kind":2}}"#, "`kind` twice"),
    ] {
        let mut editor = in_front_of(&sandbox, &["acp", "--"], &format!(r#"echo '{{"id":1,{fields}}}'; cat"#));
        assert_contains(string(&editor.next_message()["error"]["message"]), why);
    }
}

#[test]
fn a_long_number_is_shown_and_sent_with_its_own_digits() {
    let sandbox = Sandbox::new();
    let mut proxy = in_front_of(&sandbox, PROXIES[0], "tee heard");
    let arguments = r#"{"n":[123456789012345678901234567891,0.10000000000000000001,1e-999,-1.50,0,100]}"#;
    proxy.send(format!(r#"{{"id":1,"method":"tools/call","params":{{"name":"query","arguments":{arguments}}}}}"#));
    let listing = proxy.next_message();
    proxy.reply(&listing["id"], json!({ "tools": [] }));
    let shown = r#"{"n":["123456789012345678901234567891","0.10000000000000000001","1e-999",-1.5,0,100]}"#;
    assert_contains(string(&sandbox.answer(&["approve"])["description"]), shown);
    wait_until(|| sandbox.read("heard").contains(arguments));
}
