//! `sayso man`.

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::help::GROUPS;

/// With the page's margin, that fits 80 columns.
const HELP_WIDTH: usize = 72;

pub const EXAMPLES: &str = "\
Example:
  sayso man > sayso.1    Read it with `man ./sayso.1`";

/// One page holds every command, since nothing installs a page for each.
pub fn run(root: Command) -> Result<()> {
    let mut root = root.term_width(HELP_WIDTH).disable_help_subcommand(true);
    root.build();
    let mut commands = Roff::new();
    for group in GROUPS {
        commands.control("SH", [group.title.to_uppercase().as_str()]);
        for command in group.commands(&root) {
            describe(command, &mut commands);
        }
    }
    let page = Man::new(root);
    let out = &mut std::io::stdout().lock();
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    commands.to_writer(out)?;
    Ok(page.render_version_section(out)?)
}

fn describe(command: &Command, page: &mut Roff) {
    page.control("SS", command.get_bin_name());
    page.control("nf", []);
    for line in command.clone().render_long_help().to_string().lines() {
        page.text([roman(line)]);
    }
    page.control("fi", []);
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        describe(inner, page);
    }
}
