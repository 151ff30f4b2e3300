//! Opens a web page in the person's browser.

use std::path::Path;
use std::process::Stdio;

const SYSTEM_OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// In `BROWSER`, it stands for the link.
const PLACEHOLDER: &str = "%s";

/// Tries each command in `BROWSER`, then the system's. The caller prints the link too, since there may be no browser.
pub fn open(link: &str) {
    let chosen = std::env::var("BROWSER").unwrap_or_default();
    for command in chosen.split(':').chain([SYSTEM_OPENER]) {
        if start(command, link).is_some() {
            return;
        }
    }
}

/// No shell reads the link. The browser gets a process group of its own, so that it outlives us.
fn start(command: &str, link: &str) -> Option<()> {
    let words = if Path::new(command).is_file() { vec![command.to_owned()] } else { shlex::split(command)? };
    let (program, arguments) = words.split_first()?;
    let mut browser = tokio::process::Command::new(program);
    // Only a whole word is replaced: inside a longer one, such as a script for `sh -c`, the link could become code.
    browser.args(arguments.iter().map(|word| if word == PLACEHOLDER { link } else { word }));
    if !arguments.iter().any(|word| word == PLACEHOLDER) {
        browser.arg(link);
    }
    browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    browser.spawn().ok()?;
    Some(())
}
