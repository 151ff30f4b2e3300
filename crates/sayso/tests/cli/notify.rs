//! What leaves the daemon: notifications and the export.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use prost::Message;
use sayso_gate::Store;

use crate::support::http::{Server, reply};
use crate::support::peer::{shell, together};
use crate::support::{Sandbox, assert_contains, start_with_input, verdict, wait_until};

#[test]
fn a_burst_is_one_notification_with_its_secrets_masked() {
    let sandbox = Sandbox::new();
    let webhook = Server::start(vec![reply(500, "text/plain", "")]);
    let config = format!(
        r#"
        [notify]
        command = ['sh', '-c', 'echo "$0" >> {shown}']
        webhook = '{url}'
        webhook_text = true
        format = 'slack'
        [web]
        public_url = 'https://inbox.example'
        "#,
        shown = sandbox.path("shown").display(),
        url = webhook.url,
    );
    sandbox.configure(&config);
    sandbox.call("ls", &[]);

    let command = "deploy --token hunter22 '<!channel>'";
    let mut wire = sandbox.wire(&[together(&[shell("a", command), shell("b", command)])], &[]);
    wire.prompt("go");
    let sent = webhook.next().body;
    assert_contains(&sent, "--token [secret] '&lt;!channel&gt;'");
    assert_contains(&sent, "https://inbox.example");
    wait_until(|| sandbox.read("shown").ends_with('\n'));
    assert_eq!(sandbox.read("shown"), "Sayso: 2 requests are waiting\n");
    sandbox.pending(2);
}

/// Checks the next request that the collector gets, and returns the text of each record in it.
fn next_export(collector: &Server) -> Vec<String> {
    let request = collector.next();
    assert!(request.head.starts_with("post /v1/logs"), "{}", request.head);
    assert_contains(&request.head, "x-team: a");

    let logs = ExportLogsServiceRequest::decode(&request.bytes[..]).unwrap();
    let mut texts = Vec::new();
    for record in &logs.resource_logs[0].scope_logs[0].log_records {
        assert_eq!(record.event_name, "sayso.decision");
        assert!(record.attributes.iter().any(|field| field.key == "result"), "{record:?}");
        let Some(Value::StringValue(text)) = &record.body.as_ref().unwrap().value else { panic!("{record:?}") };
        texts.push(text.clone());
    }
    texts
}

#[test]
fn export_resumes_from_the_store_and_ignores_an_agents_variables() {
    let sandbox = Sandbox::new();
    let collector = Server::start(vec![reply(503, "text/plain", ""), reply(200, "application/json", "{}")]);
    let mut hook = sandbox.command(&["hook", "claude"]);
    hook.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{}/agent", collector.url));
    verdict(start_with_input(&mut hook, &sandbox.bash("ls").to_string()));

    sandbox.configure(&format!("[otlp]\nendpoint = '{}'\nheaders = {{ x-team = 'a' }}", collector.url));
    assert_eq!(next_export(&collector), ["Run command `ls`"], "the try that fails");
    assert_eq!(next_export(&collector), ["Run command `ls`"], "the second try");
    wait_until(|| {
        let store = Store::open(&sandbox.store()).unwrap();
        store.cursor("otlp").unwrap() == 1
    });

    sandbox.ok(&["daemon", "stop"]);
    sandbox.call("pwd", &[]);
    assert_eq!(next_export(&collector), ["Run command `pwd`"]);
}
