//! Wire: JSON-RPC 2.0 between an agent and its front-ends, one message a line, over any byte stream.
//!
//! [`WireServer`] serves an [`Agent`], or a gate alone. [`RemoteGate`] is the client of a served gate.
//! `examples/embed.rs` shows a program with its own tool.
//!
//! ```
//! use sayso_gate::ApprovalRuntime;
//! use sayso_wire::{RemoteGate, WireServer};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let gate = ApprovalRuntime::in_memory()?.shared();
//! let remote = RemoteGate::new("my-inbox", None, move || {
//!     let (ours, theirs) = tokio::io::duplex(4096);
//!     let (input, output) = tokio::io::split(theirs);
//!     tokio::spawn(WireServer::for_gate(gate.clone()).serve(input, output));
//!     async { Ok(ours) }
//! });
//! assert_eq!(remote.grants().await?, []);
//! # Ok(()) }
//! ```

mod approvals;
mod events;
mod handshake;
mod lines;
mod outbox;
mod query;
mod remote;
mod requests;
pub mod rpc;
mod schema;
mod server;
pub mod view;

pub use approvals::{ApprovalRequest, ApprovalResponse, Details};
pub use events::{
    Content, ContentPart, Event, Function, McpServerStatus, McpStatus, Media, Status, TokenUsage, ToolCall, ToolReturn,
};
pub use handshake::{
    Capabilities, ClientInfo, EXTENSIONS_VERSION, Extensions, ExternalTool, Initialize, PROTOCOL_VERSION, SlashCommand,
};
pub use lines::{Line, Lines, MAX_LINE_BYTES};
pub use outbox::Outbox;
pub use remote::{KEEPS_CLOSING, MAX_CALL_BYTES, MAX_FUTILE_CONNECTIONS, RemoteGate};
pub use requests::{Choice, QuestionItem, ServerRequest};
pub use schema::schema;
pub use server::{Agent, Client, RecordedMessage, ReplayEntry, Route, Turn, TurnEnding, WireServer};
