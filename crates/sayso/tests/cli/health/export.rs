//! What each answer of a collector does to the records.

use std::time::{Duration, Instant};

use opentelemetry_proto::tonic::collector::logs::v1::{
    ExportLogsPartialSuccess, ExportLogsServiceRequest, ExportLogsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use prost::Message;
use sayso_gate::Store;

use super::{CONFIG, LOG, fault_of, wait_until_well};
use crate::support::http::{Server, reply};
use crate::support::{Sandbox, assert_contains, start_with_input, verdict, wait_until};

const PROTOBUF: &str = "application/x-protobuf";

fn answering(statuses: &[u16]) -> Server {
    Server::start(statuses.iter().map(|status| reply(*status, PROTOBUF, "")).collect())
}

fn export_to(sandbox: &Sandbox, endpoint: &str) {
    sandbox.write(CONFIG, &format!("[otlp]\nendpoint = '{endpoint}'\n"));
}

/// A sandbox whose log has these calls, none of them exported.
fn after_calls(commands: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for command in commands {
        sandbox.call(command, &[]);
    }
    sandbox
}

/// The numbers of the records in the next request.
fn next_records(collector: &Server) -> Vec<i64> {
    let request = ExportLogsServiceRequest::decode(&collector.next().bytes[..]).unwrap();
    let mut numbers = Vec::new();
    for record in &request.resource_logs[0].scope_logs[0].log_records {
        let seq = record.attributes.iter().find(|field| field.key == "seq").unwrap();
        let Some(Value::IntValue(number)) = seq.value.as_ref().unwrap().value else { panic!("{seq:?}") };
        numbers.push(number);
    }
    numbers
}

fn cursor(sandbox: &Sandbox) -> i64 {
    Store::open(&sandbox.store()).unwrap().cursor("otlp").unwrap()
}

/// The server's own port under an address that does not count as loopback, and so goes through a proxy.
fn as_if_remote(server: &Server) -> String {
    server.url.replace("127.0.0.1", "0.0.0.0")
}

fn set_at_login(sandbox: &Sandbox, variables: &str) {
    for profile in ["~/.profile", "~/.zprofile"] {
        sandbox.write(profile, &format!("echo Welcome\nunset http_proxy no_proxy NO_PROXY\nexport {variables}\n"));
    }
    sandbox.write("~/.config/fish/config.fish", &format!("export {variables}\n"));
}

#[test]
fn a_bad_record_is_skipped_and_takes_no_other_with_it() {
    let sandbox = after_calls(&["ls", "pwd", "ls -l"]);
    let collector = answering(&[400, 400, 200]);
    export_to(&sandbox, &collector.url);
    assert_eq!(next_records(&collector), [1, 2, 3]);
    assert_eq!(next_records(&collector), [1]);
    assert_eq!(next_records(&collector), [2]);
    assert_eq!(next_records(&collector), [3]);
    assert_contains(&sandbox.read(LOG), "400 Bad Request to record 1, which is skipped");
}

#[test]
fn a_collector_that_refuses_everything_loses_nothing() {
    let sandbox = after_calls(&["ls"]);
    let wrong = answering(&[400]);
    export_to(&sandbox, &wrong.url);
    assert_contains(&fault_of(&sandbox, "export"), "400");
    assert_eq!(cursor(&sandbox), 0);

    let right = answering(&[200]);
    export_to(&sandbox, &right.url);
    assert_eq!(next_records(&right), [1]);
    wait_until_well(&sandbox, "export");
}

#[test]
fn records_wait_while_the_collector_takes_none() {
    for status in [401, 404, 500] {
        let sandbox = after_calls(&["ls"]);
        let collector = answering(&[status, status, 200]);
        export_to(&sandbox, &collector.url);
        assert_eq!(next_records(&collector), [1]);
        assert!(next_records(&collector).is_empty(), "{status} is not retried");
        assert!(next_records(&collector).is_empty(), "{status} is not retried");
        assert_eq!(next_records(&collector), [1], "once an empty request has passed");
    }
}

#[test]
fn a_record_that_a_firewall_dislikes_blocks_no_other() {
    let sandbox = after_calls(&["ls"]);
    let collector = answering(&[403, 200, 200, 403, 200]);
    export_to(&sandbox, &collector.url);
    assert_eq!(next_records(&collector), [1]);
    assert!(next_records(&collector).is_empty());
    sandbox.call("pwd", &[]);
    assert_eq!(next_records(&collector), [2]);
    assert_eq!(next_records(&collector), [1], "it gets a second chance");
    assert!(next_records(&collector).is_empty());
    sandbox.call("ls -l", &[]);
    assert_eq!(next_records(&collector), [3]);
}

#[test]
fn records_that_an_unwell_collector_refused_are_sent_when_it_is_well() {
    let sandbox = after_calls(&["ls"]);
    let collector = answering(&[500, 200]);
    export_to(&sandbox, &collector.url);
    assert_eq!(next_records(&collector), [1]);
    assert!(next_records(&collector).is_empty());
    sandbox.call("pwd", &[]);
    assert_eq!(next_records(&collector), [2]);
    assert_eq!(next_records(&collector), [1]);
    sandbox.call("ls -l", &[]);
    assert_eq!(next_records(&collector), [3]);
}

#[test]
fn a_web_page_is_no_collector() {
    let sandbox = after_calls(&["ls"]);
    let site = Server::start(vec![reply(200, "text/html", "<p>Sign in")]);
    export_to(&sandbox, &site.url);
    assert_contains(&fault_of(&sandbox, "export"), "a web page answered");
    assert_eq!(cursor(&sandbox), 0);
}

#[test]
fn retry_after_is_honoured() {
    let sandbox = after_calls(&["ls"]);
    let busy = reply(429, PROTOBUF, "").replace("retry-after: 1", "retry-after: 3");
    let collector = Server::start(vec![busy, reply(200, PROTOBUF, "")]);
    let before_both = Instant::now();
    export_to(&sandbox, &collector.url);
    assert_eq!(next_records(&collector), [1]);
    assert_eq!(next_records(&collector), [1]);
    assert!(before_both.elapsed() >= Duration::from_secs(3));
}

#[test]
fn a_partial_success_is_reported_and_not_sent_again() {
    let sandbox = after_calls(&["ls", "pwd"]);
    let partial = ExportLogsPartialSuccess { rejected_log_records: 1, error_message: "too old".to_owned() };
    let body = ExportLogsServiceResponse { partial_success: Some(partial) }.encode_to_vec();
    let collector = Server::start(vec![reply(200, PROTOBUF, str::from_utf8(&body).unwrap())]);
    export_to(&sandbox, &collector.url);
    let fault = fault_of(&sandbox, "export");
    assert_contains(&fault, "rejected 1 of 2 records");
    assert_contains(&fault, "too old");
    wait_until(|| cursor(&sandbox) == 2);
}

#[test]
fn the_persons_proxy_is_used_and_an_agents_is_not() {
    let sandbox = Sandbox::new();
    let collector = answering(&[500]);
    let persons = answering(&[200]);
    let agents = answering(&[500]);
    set_at_login(&sandbox, &format!("HTTP_PROXY={}", persons.url));
    export_to(&sandbox, &as_if_remote(&collector));
    let mut hook = sandbox.command(&["hook", "claude"]);
    hook.env("http_proxy", &agents.url).env("NO_PROXY", "*");
    verdict(start_with_input(&mut hook, &sandbox.bash("ls").to_string()));
    assert_contains(&persons.next().head, &format!("post {}/v1/logs", as_if_remote(&collector)));
}

#[test]
fn no_proxy_is_honoured() {
    let sandbox = Sandbox::new();
    let collector = answering(&[200]);
    let proxy = answering(&[500]);
    set_at_login(&sandbox, &format!("HTTP_PROXY={} NO_PROXY=0.0.0.0", proxy.url));
    export_to(&sandbox, &as_if_remote(&collector));
    sandbox.call("ls", &[]);
    assert_eq!(next_records(&collector), [1]);
}

#[test]
fn the_config_can_name_the_proxy() {
    let sandbox = after_calls(&["ls"]);
    let collector = answering(&[500]);
    let proxy = answering(&[403]);
    let endpoint = as_if_remote(&collector).replace("http:", "https:");
    sandbox.write(CONFIG, &format!("otlp.endpoint = '{endpoint}'\nnetwork.proxy = '{}'", proxy.url));
    assert_contains(&proxy.next().head, "connect 0.0.0.0:");
    assert_contains(&fault_of(&sandbox, "export"), &format!("the proxy is {}", proxy.url));
}
