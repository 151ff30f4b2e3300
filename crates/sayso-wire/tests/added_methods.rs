//! A method that the program adds to its server, as a client sees it.
#![cfg(test)]

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sayso_gate::ApprovalRuntime;
use sayso_wire::{Line, Lines, WireServer, rpc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Terms {
    left: u32,
    right: u32,
}

#[derive(Serialize)]
struct Sum {
    sum: u32,
}

fn add(terms: Terms) -> BoxFuture<'static, Sum> {
    async move { Sum { sum: terms.left + terms.right } }.boxed()
}

/// A client of a server that has `test/add`, and `test/wait`, whose result the test supplies.
struct Rig {
    to_server: DuplexStream,
    from_server: Lines<DuplexStream>,
    waiting: mpsc::UnboundedReceiver<oneshot::Sender<String>>,
    serving: JoinHandle<()>,
}

impl Rig {
    fn new() -> Self {
        let (calls, waiting) = mpsc::unbounded_channel();
        let wait = move |_: Value| {
            let (finish, finished) = oneshot::channel::<String>();
            calls.send(finish).unwrap();
            async { finished.await.unwrap() }.boxed()
        };
        let gate = ApprovalRuntime::in_memory().unwrap().shared();
        let server = WireServer::for_gate(gate).with_method("test/add", add).with_method("test/wait", wait);
        let (to_server, input) = tokio::io::duplex(4096);
        let (output, from_server) = tokio::io::duplex(4096);
        let serving = tokio::spawn(server.serve(input, output));
        Self { to_server, from_server: Lines::new(from_server), waiting, serving }
    }

    async fn initialize(&mut self, capabilities: Value) {
        self.call("initialize", json!({ "protocol_version": "1.10", "capabilities": capabilities })).await;
    }

    async fn ask_for_extensions(&mut self) {
        self.initialize(json!({ "sayso": {} })).await;
    }

    /// A request's id is the name of its method.
    async fn send(&mut self, method: &str, params: Value) {
        let line = format!("{}\n", json!(rpc::request(method, method, params)));
        self.to_server.write_all(line.as_bytes()).await.unwrap();
    }

    async fn response_to(&mut self, method: &str) -> Value {
        let line = timeout(PATIENCE, self.from_server.next()).await.unwrap();
        let Some(Line::Whole(line)) = line else { panic!("no response to {method}") };
        let response: Value = serde_json::from_slice(&line).unwrap();
        assert_eq!(response["id"], method);
        response
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.response_to(method).await
    }

    async fn add_two_and_three(&mut self) -> Value {
        self.call("test/add", json!({ "left": 2, "right": 3 })).await
    }

    /// Returns the way to finish the call.
    async fn start_waiting(&mut self) -> oneshot::Sender<String> {
        self.send("test/wait", json!({})).await;
        timeout(PATIENCE, self.waiting.recv()).await.unwrap().unwrap()
    }
}

#[tokio::test]
async fn its_parameters_and_result_are_typed() {
    let mut rig = Rig::new();
    rig.ask_for_extensions().await;
    assert_eq!(rig.add_two_and_three().await["result"], json!({ "sum": 5 }));
    let refused = rig.call("test/add", json!({ "left": "two" })).await;
    assert_eq!(refused["error"]["code"], rpc::Error::INVALID_PARAMS);
}

#[tokio::test]
async fn it_is_unknown_to_a_plain_client() {
    let mut rig = Rig::new();
    rig.initialize(json!({})).await;
    assert_eq!(rig.add_two_and_three().await["error"]["code"], rpc::Error::UNKNOWN_METHOD);
}

#[tokio::test]
async fn it_is_unknown_behind_a_relay() {
    let mut rig = Rig::new();
    rig.call("sayso/identify", json!({ "name": "phone" })).await;
    rig.ask_for_extensions().await;
    assert_eq!(rig.call("sayso/pending", json!({})).await["result"], json!([]));
    assert_eq!(rig.add_two_and_three().await["error"]["code"], rpc::Error::UNKNOWN_METHOD);
}

#[tokio::test]
async fn it_does_not_hold_up_the_next_request() {
    let mut rig = Rig::new();
    rig.ask_for_extensions().await;
    let finish = rig.start_waiting().await;
    assert_eq!(rig.add_two_and_three().await["result"], json!({ "sum": 5 }));
    finish.send("at last".to_owned()).unwrap();
    assert_eq!(rig.response_to("test/wait").await["result"], "at last");
}

#[tokio::test]
async fn it_is_dropped_when_the_connection_ends() {
    let mut rig = Rig::new();
    rig.ask_for_extensions().await;
    let finish = rig.start_waiting().await;
    assert!(!finish.is_closed());
    drop(rig.to_server);
    timeout(PATIENCE, rig.serving).await.unwrap().unwrap();
    assert!(finish.is_closed());
}
