//! What leaves the daemon: notifications and the export.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use prost::Message;

use crate::support::http::{Server, reply};
use crate::support::{Sandbox, eventually, start_with_input, verdict};

const CONFIG: &str = "~/.config/sayso/config.toml";

#[test]
fn a_burst_is_one_notification_with_its_secrets_masked() {
    let (sandbox, webhook) = (Sandbox::new(), Server::start(vec![reply(500, "text/plain", "")]));
    let notifier = format!("['sh', '-c', 'echo \"$0\" >> {}']", sandbox.path("shown").display());
    sandbox.write(CONFIG, &format!("[notify]\ncommand = {notifier}\nwebhook = '{}'\nformat = 'slack'\n[web]\npublic_url = 'https://inbox.example'", webhook.url));
    sandbox.call("ls", &[]);
    let calls = ["a", "b"].map(|id| crate::support::peer::shell(id, "deploy --token hunter22 '<!channel>'"));
    let mut wire = sandbox.wire(&[calls.join("\n")], &[]);
    wire.prompt("go");
    let sent = webhook.next().body;
    assert!(sent.contains("--token [secret] '&lt;!channel&gt;'") && sent.contains("https://inbox.example"), "{sent}");
    assert_eq!(
        eventually(|| Some(sandbox.read("shown")).filter(|shown| shown.ends_with('\n'))),
        "Sayso: 2 requests are waiting\n"
    );
    sandbox.pending(2);
}

#[test]
fn export_resumes_from_the_store_and_ignores_an_agents_variables() {
    let sandbox = Sandbox::new();
    let collector = Server::start(vec![reply(503, "text/plain", ""), reply(200, "application/json", "{}")]);
    let mut hook = sandbox.command(&["hook", "claude"]);
    verdict(start_with_input(
        hook.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{}/agent", collector.url)),
        &sandbox.bash("ls").to_string(),
    ));
    sandbox.write(CONFIG, &format!("[otlp]\nendpoint = '{}'\nheaders = {{ x-team = 'a' }}", collector.url));
    let exported = || {
        let request = collector.next();
        assert!(request.head.starts_with("post /v1/logs") && request.head.contains("x-team: a"));
        let mut logs = ExportLogsServiceRequest::decode(&request.bytes[..]).unwrap();
        let records = logs.resource_logs.remove(0).scope_logs.remove(0).log_records.into_iter();
        let description = |record: LogRecord| {
            assert!(
                record.event_name == "sayso.decision" && record.attributes.iter().any(|field| field.key == "result")
            );
            let Some(Value::StringValue(text)) = record.body.unwrap().value else { panic!("no text") };
            text
        };
        records.map(description).collect::<Vec<_>>()
    };
    assert_eq!([exported(), exported()], [["Run command `ls`"]; 2]);
    eventually(|| (sayso_gate::Store::open(&sandbox.store()).unwrap().cursor("otlp").unwrap() == 1).then_some(()));
    sandbox.ok(&["daemon", "stop"]);
    sandbox.call("pwd", &[]);
    assert_eq!(exported(), ["Run command `pwd`"]);
}
