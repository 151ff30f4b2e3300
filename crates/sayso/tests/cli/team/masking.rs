//! A request travels whole and without its secrets, or not at all.

use serde_json::json;

use super::stranger::Stranger;
use super::{Job, gate, gate_at, key_of, ops, require, wait_until_sent};
use crate::support::nats::Nats;
use crate::support::{assert_contains, verdict};

const SECRET: &str = "sw0rdfish4471";

#[test]
fn no_secret_reaches_the_broker() {
    let Some(nats) = Nats::start() else { return };
    let ann = gate(&nats);
    let asker = gate_at(&nats.url(), "ask = \"ops\"");
    asker.policy(&ops(&[key_of(&ann)]));
    asker.write("deploy.sh", &format!("#!/bin/sh\nexport TOKEN={SECRET}\nupload\n"));
    let command = format!("mysql -p{SECRET} shop && sh deploy.sh --password \"$(rm -rf data)\"");
    let events = [
        asker.event("PreToolUse", "Bash", json!({ "command": command, "description": format!("Use {SECRET}") })),
        asker.event(
            "PreToolUse",
            "Write",
            json!({ "file_path": asker.path("a.ini"), "content": format!("password = {SECRET}\nalso = {SECRET}") }),
        ),
        asker.event("PreToolUse", "mcp__db__connect", json!({ "args": ["--password", SECRET], "host": "db7" })),
        asker.event("PreToolUse", "WebFetch", json!({ "url": format!("https://ann:{SECRET}@example.invalid/x") })),
    ];
    let hooks = events.each_ref().map(|event| asker.hook(&["claude", "--wait"], event));
    wait_until_sent(&asker, hooks.len());
    let shown = ann.pending(hooks.len());
    for wanted in ["mysql -p[secret] shop", "$(rm -rf data)", "a.ini", "db7", "example.invalid"] {
        assert_contains(&json!(shown).to_string(), wanted);
    }
    for request in &shown {
        ann.ok(&["reject", request["id"].as_str().unwrap(), "--message", &format!("never send PASSWORD={SECRET}")]);
    }
    assert_eq!(hooks.map(verdict), ["deny"; 4]);
    let stranger = Stranger::on(&nats);
    let stored = [stranger.all_in("SAYSO_REQUESTS"), stranger.all_in("SAYSO_ANSWERS")].concat();
    assert!(stored.len() >= 12);
    for (_, message) in stored {
        assert!(!message.contains(SECRET), "{message}");
    }
}

#[test]
fn a_command_that_masking_could_disguise_is_refused() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    let job = Job::start(&asker, &["sh", "-c", "touch a; TOKEN=abc123def; ./abc123def"]);
    assert_contains(&job.refusal(), "masking that could hide something that runs");
    assert!(Stranger::on(&nats).all_in("SAYSO_REQUESTS").is_empty());
}

#[test]
fn a_request_that_is_too_large_for_the_broker_is_refused() {
    let Some(nats) = Nats::with("max_payload: 16384") else { return };
    let [asker, ann] = [(); 2].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann)]);
    for size in [4_000, 20_000] {
        let job = Job::start(&asker, &["touch", &"a".repeat(size)]);
        assert_contains(&job.refusal(), "larger than the 16 KiB that the broker carries");
    }
}

#[test]
fn a_call_whose_tool_or_target_would_be_masked_is_refused() {
    let Some(nats) = Nats::start() else { return };
    let ann = gate(&nats);
    let asker = gate_at(&nats.url(), "ask = \"ops\"");
    asker.policy(&ops(&[key_of(&ann)]));
    for (tool, input) in [
        ("Bash", json!({ "command": "rm -rf -- --token orders" })),
        ("mcp__db__drop", json!({ "password": "orders", "table": "orders" })),
        ("mcp__db__drop_table", json!({ "password": "drop_table" })),
        ("WebFetch", json!({ "url": "https://shop2024.invalid/?token=shop2024" })),
    ] {
        let event = asker.event("PreToolUse", tool, input);
        assert_eq!(verdict(asker.hook(&["claude", "--wait"], &event)), "deny", "{tool}");
    }
    assert!(Stranger::on(&nats).all_in("SAYSO_REQUESTS").is_empty());
}
