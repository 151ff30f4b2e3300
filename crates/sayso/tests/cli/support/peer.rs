//! The other end of a process that speaks JSON-RPC in lines.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::{PATIENCE, Sandbox, eventually};

pub struct Peer {
    pub child: Child,
    messages: mpsc::Receiver<Value>,
    /// All that has been read.
    pub seen: Vec<Value>,
}

/// A line of a model's script that calls a tool.
pub fn tool(id: &str, name: &str, arguments: Value) -> String {
    format!("tool_call: {}", json!({ "id": id, "name": name, "arguments": arguments.to_string() }))
}

pub fn shell(id: &str, command: &str) -> String {
    tool(id, "Shell", json!({ "command": command }))
}

/// One step of a script that makes all these calls.
pub fn together(calls: &[String]) -> String {
    calls.join("\n")
}

/// The step that ends a turn.
pub fn done() -> String {
    "text: done".to_owned()
}

impl Sandbox {
    /// The path of a configuration whose model follows this script.
    pub fn scripted(&self, steps: &[String]) -> String {
        let script = self.write("~/script.json", &json!(steps).to_string());
        let provider = json!({
            "type": "_scripted_echo",
            "base_url": "",
            "api_key": "",
            "env": { "KIMI_SCRIPTED_ECHO_SCRIPTS": script },
        });
        let config = json!({
            "default_model": "m",
            "loop_control": { "max_steps_per_turn": 100_000 },
            "providers": { "p": provider },
            "models": { "m": { "provider": "p", "model": "scripted", "max_context_size": 100_000_000 } },
        });
        self.write("~/model.json", &config.to_string())
    }

    /// Starts the built-in agent on a model that follows this script.
    pub fn wire(&self, steps: &[String], flags: &[&str]) -> Peer {
        let config = self.scripted(steps);
        Peer::start(self.command(&["--config-file", &config, "--wire"]).args(flags))
    }
}

fn forward_messages(output: ChildStdout, messages: &mpsc::SyncSender<Value>) {
    for line in BufReader::new(output).lines().map_while(Result::ok).filter(|line| !line.is_empty()) {
        let message = serde_json::from_str(&line).unwrap();
        if messages.send(message).is_err() {
            return;
        }
    }
}

impl Peer {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = child.stdout.take().unwrap();
        // With no room in the channel, the process feels it when the test stops reading.
        let (sender, messages) = mpsc::sync_channel(0);
        std::thread::spawn(move || forward_messages(output, &sender));
        Self { child, messages, seen: Vec::new() }
    }

    pub fn send(&mut self, line: impl Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a request whose id is its method.
    pub fn begin(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    }

    pub fn next_message(&mut self) -> Value {
        let message = match self.messages.recv_timeout(PATIENCE) {
            Ok(message) => message,
            Err(why) => panic!("{why}, after {:#?}", self.seen.last_chunk::<3>()),
        };
        self.seen.push(message.clone());
        message
    }

    /// Reads up to the first message that is wanted, and returns it.
    pub fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.next_message();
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
        let mut request = self.until(|message| message["method"] == "request");
        request["params"]["payload"].take()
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

    /// What the tool call with this id returned.
    pub fn result_of(&self, call: &str) -> Value {
        let results = self.events("ToolResult");
        let result = results.iter().find(|result| result["tool_call_id"] == call).unwrap();
        result["return_value"].clone()
    }

    /// The types of the events and requests so far, with spaces between them.
    pub fn kinds(&self) -> String {
        let kinds: Vec<&str> = self.seen.iter().filter_map(|message| message["params"]["type"].as_str()).collect();
        kinds.join(" ")
    }

    /// Closes its input, and reads on until it ends.
    pub fn close(&mut self) -> ExitStatus {
        drop(self.child.stdin.take());
        eventually(|| {
            self.seen.extend(self.messages.try_iter());
            self.child.try_wait().unwrap()
        })
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
