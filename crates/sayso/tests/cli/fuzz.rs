//! Mangles good input at random, for the parsers of Wire, hooks and rules.
//!
//! `SAYSO_FUZZ_SECS` makes each run that long, and `SAYSO_FUZZ_SEED` makes another run.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;
use sayso_policy::{Call, Glossary, Judge, Mode, Place, Policy, Rule, Verdict};
use serde_json::{Value, json};

use crate::support::{AGENTS, Sandbox, string};

const USUAL_ROUNDS: u64 = 300;
/// No rule speaks of a command that is empty, or only a comment.
const DOES_NOTHING: &str = "it does nothing";
const EVENTS: [&str; 3] = ["PreToolUse", "PermissionRequest", "PostToolUse"];
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\"", "'", "\\", "\\ud800", "\\u0000", "{", "}", "[", "]", "(", ")", ",", ":", "*", "**", "..", "/", "~", "%", "@", "$",
    " ", "\t", "\r", "\n", "é", "\u{feff}", "\u{202e}", "\0", "-1", "1e999", "null", "=", "#", "__", "@@", "<<",
];
const PATCH: &str = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: b.txt\n@@ one\n-two\n+2\n*** End Patch\n";
const RULES: &[&str] = &[
    "Bash(git push --force *)",
    "Bash(CI=1 make 'a b':*)",
    "Read(~/private/**/*.{key,pem})",
    "Edit(//tmp/[a-z]?/**)",
    "WebFetch(domain:*.example.com)",
    "mcp__db__query(table:users)",
    "Agent(explore)",
    "Unsandboxed(make test)",
];

/// Calls `round` until the time is up, or else the usual number of times.
fn fuzz(name: &str, mut round: impl FnMut(&mut Rng, u64)) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let mut random = Rng::with_seed(setting("SAYSO_FUZZ_SEED").unwrap_or(2027));
    let end = setting("SAYSO_FUZZ_SECS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let mut rounds = 0;
    while end.map_or(rounds < USUAL_ROUNDS, |end| Instant::now() < end) {
        round(&mut random, rounds);
        rounds += 1;
    }
    println!("{name}: {rounds} inputs");
}

fn pick<'a, T>(random: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[random.usize(..choices.len())]
}

fn mangled_text(random: &mut Rng, text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.u8(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..8));
        let replacement = match random.u8(..8) {
            0 => String::new(),
            1 => text[start..end].repeat(random.usize(2..200)),
            _ => (*pick(random, PIECES)).to_owned(),
        };
        text.replace_range(start..end, &replacement);
    }
    text
}

/// Changes one value somewhere inside.
fn mangle_value(random: &mut Rng, value: &mut Value) {
    let goes_deeper = random.u8(..8) > 0;
    match value {
        Value::Object(fields) if goes_deeper && !fields.is_empty() => {
            let at = random.usize(..fields.len());
            mangle_value(random, fields.values_mut().nth(at).unwrap());
        }
        Value::Array(items) if goes_deeper && !items.is_empty() => {
            let at = random.usize(..items.len());
            mangle_value(random, &mut items[at]);
        }
        Value::String(text) if goes_deeper => *text = mangled_text(random, text),
        _ => {
            let others = [json!(null), json!(-1), json!(u64::MAX), json!(true), json!(""), json!({}), json!([value])];
            *value = pick(random, &others).clone();
        }
    }
}

fn mangled_json(random: &mut Rng, mut value: Value) -> String {
    for _ in 0..random.u8(1..4) {
        mangle_value(random, &mut value);
    }
    if random.u8(..4) == 0 { mangled_text(random, &value.to_string()) } else { value.to_string() }
}

/// A connection to a daemon of its own.
struct Client {
    sandbox: Sandbox,
    socket: BufReader<UnixStream>,
}

impl Client {
    fn new(policy: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.policy(policy);
        sandbox.write("a.txt", "one\ntwo\n");
        sandbox.configure("[notify]\ndesktop = false");
        sandbox.ok(&["pending"]);
        let socket = UnixStream::connect(sandbox.socket()).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut client = Self { sandbox, socket: BufReader::new(socket) };
        client.call("initialize", json!({ "protocol_version": "1.10", "capabilities": { "sayso": {} } }));
        client
    }

    fn send(&mut self, line: &str) {
        self.socket.get_ref().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Every line up to the response must be JSON, and tell of no crash.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": "checked", "method": method, "params": params }).to_string());
        loop {
            let mut line = String::new();
            self.socket.read_line(&mut line).unwrap();
            assert!(!line.contains("crashed"), "{line}\nafter {params}");
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["id"] == "checked" {
                return message;
            }
        }
    }
}

fn wire_message(random: &mut Rng, sandbox: &Sandbox, round: u64) -> Value {
    let session = json!({ "agent": "mine", "session": "s", "cwd": sandbox.work });
    let calls = [json!({ "kind": "shell", "command": "make a" }), json!({ "kind": "edit", "paths": ["a.txt"] })];
    let display = json!([{ "type": "diff", "path": "a.txt", "old_text": "one\n", "new_text": "1\n" }]);
    let call = pick(random, &calls);
    let ask = json!({ "sender": "Bash", "action": "run", "description": "x", "display": display, "call": call });
    let latest = format!("q{}", round.saturating_sub(random.u64(..4)));
    let extensions = json!({ "watch": "everything", "views": true, "parts": true });
    let messages = [
        ("sayso/ask", json!({ "id": format!("q{round}"), "session": session, "ask": ask, "timeout_ms": 20 })),
        ("sayso/answer", json!({ "request_id": latest, "response": "approve", "feedback": "no" })),
        ("sayso/withdraw", json!({ "id": latest })),
        ("sayso/view", json!({ "id": latest, "from": 1 })),
        ("sayso/pending_page", json!({ "limit": 2 })),
        ("sayso/log", json!({ "filter": { "text": "make", "since": "2027-01-01T00:00:00Z", "after": 1 }, "limit": 2 })),
        ("sayso/mode", json!({ "session": session, "change": { "plan": false } })),
        ("sayso/revoke", json!({ "id": "1" })),
        ("initialize", json!({ "protocol_version": "1.10", "capabilities": { "sayso": extensions } })),
        ("prompt", json!({ "user_input": [{ "type": "text", "text": "go" }] })),
    ];
    let (method, params) = pick(random, &messages);
    json!({ "jsonrpc": "2.0", "id": round, "method": method, "params": params })
}

#[test]
fn no_line_stops_the_daemon() {
    let mut client = Client::new("");
    fuzz("Wire", |random, round| {
        let message = wire_message(random, &client.sandbox, round);
        let line = mangled_json(random, message);
        client.send(&line);
        let response =
            client.call("initialize", json!({ "protocol_version": "1.10", "capabilities": { "sayso": {} } }));
        assert!(response.get("result").is_some(), "{response} after {line}");
    });
    client.sandbox.ok(&["verify"]);
}

/// It has the fields of every agent's input, and the arguments of most tools.
fn hook_input(random: &mut Rng, sandbox: &Sandbox, agent: &str, tool: &str) -> Value {
    let commands = ["make a".to_owned(), PATCH.to_owned(), format!("cd . && apply_patch <<'E'\n{PATCH}E")];
    let mut arguments =
        json!({ "command": pick(random, &commands), "patchText": PATCH, "url": "https://example.com/a" });
    let names = [
        ["file_path", "old_string", "new_string"],
        ["path", "old_str", "new_str"],
        ["filePath", "oldString", "newString"],
    ];
    for (name, value) in pick(random, &names).iter().zip(["a.txt", "two", "2"]) {
        arguments[name] = value.into();
    }
    arguments["content"] = "new\n".into();
    arguments["pattern"] = "src/*.rs".into();
    mangle_value(random, &mut arguments);
    match agent {
        "opencode" => json!({ "tool": tool, "sessionID": "s1", "callID": "c", "args": arguments }),
        "copilot" => json!({ "sessionId": "s1", "cwd": sandbox.work, "toolName": tool, "toolArgs": arguments }),
        "gemini" => sandbox.event("BeforeTool", tool, arguments),
        _ => sandbox.event(EVENTS[random.usize(..EVENTS.len())], tool, arguments),
    }
}

#[test]
fn no_hook_input_crashes_the_daemon_or_gets_past_a_deny_rule() {
    let mut client = Client::new("deny = ['*']");
    let tools = AGENTS.map(|agent| client.sandbox.rows(&["tools", agent]));
    fuzz("hooks", |random, round| {
        let at = random.usize(..AGENTS.len());
        let tool = string(&pick(random, &tools[at])["name"]);
        let input = hook_input(random, &client.sandbox, AGENTS[at], tool);
        let input = if random.bool() { mangled_json(random, input) } else { input.to_string() };
        let call = json!({
            "id": format!("q{round}"), "agent": AGENTS[at], "waits": true, "started": SystemTime::now(), "timeout_ms": 20,
            "is_repeated": false, "cwd": client.sandbox.work, "variables": {}, "input": input, "is_cut": false,
        });
        let response = client.call("sayso/hook", call);
        let said = string(&response["result"]["stdout"]);
        assert!(!said.contains("\"allow\"") || said.contains(DOES_NOTHING), "{response} after {input}");
    });
    for record in client.sandbox.rows(&["log", "--result", "approved"]) {
        assert_eq!(record["reason"], DOES_NOTHING, "{record}");
    }
    assert!(!client.sandbox.rows(&["log", "--result", "denied"]).is_empty());
}

#[test]
fn no_rule_crashes_the_policy_or_beats_a_deny_rule() {
    let sandbox = Sandbox::new();
    let place = Place::new(&sandbox.work, &sandbox.home);
    let denying = Policy::parse("mine", "deny = ['Bash(rm *)']", Glossary::empty());
    let call = Call::shell("git push origin; cat ~/private/a.key > /tmp/a/b; rm a");
    fuzz("rules", |random, _| {
        let rule = *pick(random, RULES);
        let rule = mangled_text(random, rule);
        let file = format!("default = 'ask'\nallow = [{rule:?}]\nask = [{{ rule = {rule:?}, reason = 'why' }}]\n");
        let mut policy = Policy::parse("theirs", &mangled_text(random, &file), Glossary::empty());
        for verdict in [Verdict::Allow, Verdict::Ask, Verdict::Deny] {
            if let Ok(parsed) = Rule::parse(&rule, verdict, Glossary::empty()) {
                policy.add(parsed);
            }
        }
        let judge = Judge { place: &place, policies: &[&policy, &denying], mode: Mode::default() };
        assert_eq!(judge.decide(&call, &sandbox.work).verdict, Verdict::Deny, "{rule}");
    });
}
