//! The MCP and ACP proxies, mostly in front of `cat`, which sends back whatever reaches it. The test plays both sides.

mod acp;
mod mcp;
mod mcp_http;
mod mcp_limits;
mod mcp_retries;
mod one_reading;
