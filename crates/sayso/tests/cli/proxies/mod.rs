//! The MCP and ACP proxies in front of `cat`, which sends back whatever reaches it. The test plays both sides.

mod acp;
mod mcp;
