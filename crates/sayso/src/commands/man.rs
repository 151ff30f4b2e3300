//! `sayso man`.

use anyhow::Result;

pub const EXAMPLES: &str = "\
Example:
  sayso man > ~/.local/share/man/man1/sayso.1";

pub fn run(command_line: clap::Command) -> Result<()> {
    Ok(clap_mangen::Man::new(command_line).render(&mut std::io::stdout())?)
}
