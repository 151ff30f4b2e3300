//! `sayso schema`.

use std::io::Write;

use anyhow::Result;

pub const EXAMPLES: &str = "\
Example:
  sayso schema > wire.schema.json";

pub fn run() -> Result<()> {
    let schema = format!("{:#}\n", sayso_wire::schema());
    Ok(std::io::stdout().write_all(schema.as_bytes())?)
}
