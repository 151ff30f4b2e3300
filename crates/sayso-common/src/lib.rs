//! Plumbing that both the `sayso` program and the built-in agent need. It knows nothing of calls or rules.

mod config;
mod group;
mod http;
mod text;

pub use config::{ConfigError, parse_config};
pub use group::Group;
pub use http::http_client;
pub use text::{is_hidden, one_line, visible};
