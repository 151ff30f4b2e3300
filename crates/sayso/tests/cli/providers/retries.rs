//! How long a provider that fails is waited for.

use serde_json::{Value, json};

use super::agent;
use super::streams::{self, Says, streamed};
use crate::support::http::Server;
use crate::support::peer::Peer;
use crate::support::{Sandbox, assert_contains, string};

fn refusal(status: u16, header: &str, error: &Value) -> String {
    format!("HTTP/1.1 {status} X\r\n{header}\r\nconnection: close\r\n\r\n{}", json!({ "error": error }))
}

fn overloaded() -> Value {
    json!({ "type": "overloaded_error", "message": "Overloaded" })
}

#[test]
fn an_overloaded_provider_is_tried_past_the_third_time_also_if_it_says_so_in_the_stream() {
    let sandbox = Sandbox::new();
    let at_once = refusal(529, "x-should-retry: true", &overloaded());
    let in_stream = streamed(&[json!({ "type": "error", "error": overloaded() })]);
    let server = Server::start(vec![in_stream, at_once.clone(), at_once, streamed(&streams::anthropic(Says::Bye))]);
    let mut wire = Peer::start(&mut agent(&sandbox, &server, "anthropic/m", &["--wire"]));
    assert_eq!(wire.turn("go")["result"]["status"], "finished");
    let retries = wire.events("StepRetry");
    assert_eq!(retries.len(), 3);
    for retry in retries {
        assert_eq!(retry["status_code"], 529);
        assert_eq!(retry["max_attempts"], 10);
    }
}

#[test]
fn the_wait_that_a_provider_asks_for_is_kept() {
    let sandbox = Sandbox::new();
    let then = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(200);
    let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&then).unwrap();
    let googles = json!({ "details": [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s" }] });
    for (header, error, wanted) in [
        (format!("retry-after: {date}").as_str(), overloaded(), 150.0..=200.0),
        ("retry-after: 90", overloaded(), 90.0..=90.0),
        ("retry-after: 2.5", overloaded(), 2.5..=2.5),
        ("retry-after-ms: 4500", overloaded(), 4.5..=4.5),
        ("retry-after: -1e999", overloaded(), 0.3..=0.5),
        ("server: google", googles, 34.0..=34.0),
    ] {
        let server = Server::start(vec![refusal(429, header, &error)]);
        let mut wire = Peer::start(&mut agent(&sandbox, &server, "anthropic/m", &["--wire"]));
        wire.prompt("go");
        let retry = wire.until(|message| message["params"]["type"] == "StepRetry");
        let wait = retry["params"]["payload"]["wait_s"].as_f64().unwrap();
        assert!(wanted.contains(&wait), "{header}: {wait}");
    }
}

#[test]
fn what_no_short_wait_mends_ends_the_turn_at_once() {
    let sandbox = Sandbox::new();
    for (header, error, wanted) in [
        ("retry-after: 3600", overloaded(), "Try again in 60 minutes"),
        ("x-should-retry: false", overloaded(), "Overloaded"),
        ("server: openai", json!({ "code": "insufficient_quota", "message": "Check your plan" }), "Check your plan"),
    ] {
        let server = Server::start(vec![refusal(429, header, &error)]);
        let mut wire = Peer::start(&mut agent(&sandbox, &server, "gpt-5", &["--wire"]));
        assert_contains(string(&wire.turn("go")["error"]["message"]), wanted);
        assert!(wire.events("StepRetry").is_empty(), "{header}");
    }
}

#[test]
fn a_refused_key_and_a_wrong_address_say_what_to_check() {
    let sandbox = Sandbox::new();
    for (status, wanted) in [(401, "No\nCheck the provider's key"), (404, "No\nCheck the model's name")] {
        let server = Server::start(vec![refusal(status, "server: openai", &json!({ "message": "No" }))]);
        let mut wire = Peer::start(&mut agent(&sandbox, &server, "gpt-5", &["--wire"]));
        assert_contains(string(&wire.turn("go")["error"]["message"]), wanted);
    }
}
