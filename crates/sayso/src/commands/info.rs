//! `sayso info`.

use anyhow::Result;
use sayso_gate::Home;
use serde::Serialize;

use super::shared::Listing;
use crate::output::{print_json, say};

pub const EXAMPLES: &str = "\
Example:
  sayso info";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
struct Info {
    version: &'static str,
    wire_protocol_version: &'static str,
    policy: String,
    config: String,
    store: String,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let info = Info {
        version: env!("CARGO_PKG_VERSION"),
        wire_protocol_version: sayso_wire::PROTOCOL_VERSION,
        policy: home.policy_file().display().to_string(),
        config: home.config_file().display().to_string(),
        store: home.store_file().display().to_string(),
    };
    if args.listing.json {
        return print_json(&info);
    }
    say!("sayso {}", info.version);
    say!("wire protocol: {}", info.wire_protocol_version);
    say!("policy: {}", info.policy);
    say!("config: {}", info.config);
    say!("store: {}", info.store);
    Ok(())
}
