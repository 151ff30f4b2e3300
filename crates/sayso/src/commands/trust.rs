//! `sayso trust`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use sayso_gate::{Home, Store};

use super::shared::WHO;
use crate::output::say;
use crate::project_files::{Project, SoundFile};

pub const EXAMPLES: &str = "\
Examples:
  sayso trust
  sayso trust ~/code/shop --revoke";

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
    let project = Project::around(&args.folder, home);
    let store = Store::open(&home.store_file())?;
    // A mistyped name must not seem to have worked. But a folder that is gone can still lose its trust.
    let has_trust_to_lose = args.revoke && store.has_any_trust(&project.folder)?;
    ensure!(
        has_trust_to_lose || args.folder.exists(),
        "there is no folder {}. Name one in the project, or run `sayso trust` there",
        args.folder.display()
    );
    let shared_file = project.shared_file.display();
    if args.revoke {
        store.set_trust(&project.folder, None, WHO)?;
        say!("The allow rules in {shared_file} no longer hold.");
        if project.private_file.exists() {
            say!("Nor do those in {}.", project.private_file.display());
        }
        return Ok(());
    }
    let files: Result<Vec<_>> = project.files(home).into_iter().collect();
    let files = files.map_err(|fault| anyhow!("{fault:#}. Nothing was trusted"))?;
    ensure!(!files.is_empty(), "there is no {shared_file} to trust. Run this inside a project that has one");
    for file in files {
        store.set_trust(&project.folder, Some(&file.digest), WHO)?;
        show(&file)?;
        show_approvers(&file)?;
    }
    Ok(())
}

fn show_approvers(file: &SoundFile) -> Result<()> {
    let groups = file.policy().groups();
    if !groups.is_empty() {
        say!("So do these approvers, unless you or an administrator have a group of the same name:");
    }
    for (group, approvers) in groups {
        for approver in approvers {
            say!("  {group}: {approver}");
        }
    }
    Ok(())
}

fn show(file: &SoundFile) -> Result<()> {
    let path = file.path.display();
    if file.included.is_empty() {
        say!("Trusted {path}. These allow rules hold until the file changes:");
        for rule in file.allow_rules() {
            say!("  {}", rule.reference().rule);
        }
        return Ok(());
    }
    say!("Trusted {path} and what it includes:");
    for included in &file.included {
        say!("  {}", included.display());
    }
    say!("These allow rules hold until one of those files changes:");
    for rule in file.allow_rules() {
        say!("  {}", rule.reference());
    }
    Ok(())
}
