//! The other end of a process that speaks JSON-RPC in lines.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::{PATIENCE, Sandbox, eventually};

pub struct Peer {
    pub child: Child,
    messages: mpsc::Receiver<Value>,
    /// All that has been read.
    pub seen: Vec<Value>,
}

pub fn tool(id: &str, name: &str, arguments: Value) -> String {
    format!("tool_call: {}", json!({ "id": id, "name": name, "arguments": arguments.to_string() }))
}

pub fn shell(id: &str, command: &str) -> String {
    tool(id, "Shell", json!({ "command": command }))
}

pub fn done() -> String {
    "text: done".to_owned()
}

impl Sandbox {
    /// The path of a configuration whose model follows this script.
    pub fn scripted(&self, steps: &[String]) -> String {
        let script = self.write("~/script.json", &json!(steps).to_string());
        let provider = json!({ "type": "_scripted_echo", "base_url": "", "api_key": "", "env": { "KIMI_SCRIPTED_ECHO_SCRIPTS": script } });
        let model = json!({ "provider": "p", "model": "scripted", "max_context_size": 100_000_000 });
        self.write(
            "~/model.json",
            &json!({ "default_model": "m", "loop_control": { "max_steps_per_turn": 100_000 }, "providers": { "p": provider }, "models": { "m": model } }).to_string(),
        )
    }

    pub fn wire(&self, steps: &[String], flags: &[&str]) -> Peer {
        Peer::start(self.command(&["--config-file", &self.scripted(steps), "--wire"]).args(flags))
    }
}

impl Peer {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::sync_channel(0));
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self { child, messages, seen: Vec::new() }
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a request whose id is its method.
    pub fn begin(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    }

    pub fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self
                .messages
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|why| panic!("{why}, after {:#?}", self.seen.last_chunk::<3>()));
            self.seen.push(message.clone());
            if is_wanted(&message) {
                return message;
            }
        }
    }

    pub fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.until(|message| message["id"] == id && message.get("method").is_none())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.response(method)
    }

    pub fn prompt(&mut self, input: &str) {
        self.begin("prompt", json!({ "user_input": input }));
    }

    /// A whole turn in which nothing is asked.
    pub fn turn(&mut self, input: &str) -> Value {
        self.prompt(input);
        let next = self.until(|message| message["id"] == "prompt" || message["method"] == "request");
        assert_eq!(next["id"], "prompt", "{next}");
        next
    }

    /// The payload of the next request.
    pub fn request(&mut self) -> Value {
        self.until(|message| message["method"] == "request")["params"]["payload"].take()
    }

    pub fn reply(&mut self, id: &Value, result: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    }

    pub fn answer(&mut self, request: &Value, response: &str) {
        self.reply(&request["id"], json!({ "request_id": request["id"], "response": response }));
    }

    /// The payloads of the events of one type, so far.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.seen
            .iter()
            .filter(|message| message["params"]["type"] == kind)
            .map(|message| message["params"]["payload"].clone())
            .collect()
    }

    pub fn result_of(&self, call: &str) -> Value {
        self.events("ToolResult").into_iter().find(|result| result["tool_call_id"] == call).unwrap()["return_value"]
            .take()
    }

    pub fn kinds(&self) -> String {
        self.seen.iter().filter_map(|message| message["params"]["type"].as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn close(&mut self) -> ExitStatus {
        self.child.stdin.take();
        eventually(|| {
            self.seen.extend(self.messages.try_iter());
            self.child.try_wait().unwrap()
        })
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
