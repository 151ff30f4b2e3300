//! Sayso's built-in agent: a turn loop, model providers, tools and subagents. Every tool call passes the gate.
//!
//! It knows nothing of how an approval is shown. Serve it with [`sayso_wire::WireServer`].
//!
//! ```
//! use sayso_agent::{BuiltinAgent, Model, Options};
//! use sayso_gate::{Approval, ApprovalRuntime, Session};
//!
//! let folder = tempfile::tempdir()?;
//! let approval = Approval::new(ApprovalRuntime::in_memory()?.shared(), Session::new("sayso", "s1", folder.path()));
//! let options = Options::new(Ok(Model::scripted(vec!["text: hello".to_owned()])), folder.path().join("sessions.db"));
//! let server = sayso_wire::WireServer::new(BuiltinAgent::new(approval.clone(), options)?, approval);
//! # drop(server);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod compaction;
mod config;
mod context;
mod dispatch;
mod mcp;
mod model;
mod prompt;
mod retries;
mod sessions;
mod slash;
mod steps;
mod tools;

pub use agent::{BuiltinAgent, Options};
pub use config::{Config, KEY_VARIABLES, LoopControl};
pub use mcp::McpConfig;
pub use model::Model;
pub use sessions::latest_session;
