//! `sayso completions`.

use std::io::Write;

use anyhow::Result;

pub const EXAMPLES: &str = "\
Examples:
  sayso completions bash > ~/.sayso.bash    Then add `source ~/.sayso.bash` to ~/.bashrc
  sayso completions zsh > ~/.sayso.zsh      The same in ~/.zshrc, after compinit";

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut command_line: clap::Command) -> Result<()> {
    // The generator would panic on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line, "sayso", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
