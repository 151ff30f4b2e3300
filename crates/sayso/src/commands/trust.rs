//! `sayso trust`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use sayso_gate::{Home, PolicyFiles, Store, project_of};
use sayso_policy::{Policy, Verdict, digest};

use super::shared::WHO;
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// A folder in the project
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Stop trusting the project's allow rules
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<()> {
    let place = home.place(&args.folder);
    let file = PolicyFiles::project_file(&place);
    let project = project_of(place.root());
    if args.revoke {
        Store::open(&home.store_file())?.set_trust(&project, None, WHO)?;
        say!("The allow rules in {} no longer hold.", file.display());
        return Ok(());
    }
    let Some(text) = PolicyFiles::read(&file)? else {
        bail!("there is no {} to trust. Run this inside a project that has one", file.display());
    };
    let policy = Policy::parse(&file.to_string_lossy(), &text, home.glossary);
    if let Some(problem) = policy.problems().first() {
        bail!("{problem}. Nothing was trusted");
    }
    Store::open(&home.store_file())?.set_trust(&project, Some(&digest(&text)), WHO)?;
    say!("Trusted {}. These allow rules hold until the file changes:", file.display());
    for rule in policy.rules().iter().filter(|rule| rule.verdict() == Verdict::Allow) {
        say!("  {}", rule.reference().rule);
    }
    Ok(())
}
