//! Shows a notification on this machine.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{Notification, without_markup};
use crate::settings::Notify;

const TIMEOUT: Duration = Duration::from_secs(10);
const NOTIFIER_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin:/run/current-system/sw/bin";
const APPLESCRIPT: &str = "\
on run argv
display notification (item 2 of argv) with title (item 1 of argv)
end run";

pub(super) async fn show(settings: &Notify, notification: &Notification) -> Result<()> {
    // The daemon has no session's environment, so it goes to where the user's bus always is.
    let bus = format!("unix:path=/run/user/{}/bus", rustix::process::getuid().as_raw());
    let mut notifier = notifier(settings, notification);
    notifier.env("DBUS_SESSION_BUS_ADDRESS", bus).env("PATH", NOTIFIER_PATH);
    notifier.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let program = notifier.as_std().get_program().display().to_string();
    let ended = tokio::time::timeout(TIMEOUT, notifier.kill_on_drop(true).status()).await;
    let started = ended.with_context(|| format!("`{program}` did not end"))?;
    let status = started.with_context(|| format!("cannot run `{program}`"))?;
    ensure!(status.success(), "`{program}` failed, with {status}");
    Ok(())
}

/// The person's own command, or else the system's.
fn notifier(settings: &Notify, notification: &Notification) -> Command {
    let Notification { title, text, .. } = notification;
    if let Some((program, arguments)) = settings.command.split_first() {
        let mut command = Command::new(program);
        command.args(arguments).args([title, text]);
        command
    } else if cfg!(target_os = "macos") {
        let mut command = Command::new("osascript");
        command.args(["-e", APPLESCRIPT, title, text]);
        command
    } else {
        // notify-send reads backslash escapes, and the desktop reads markup.
        let escaped = without_markup(text).replace('\\', "\\\\");
        let mut command = Command::new("notify-send");
        command.args(["--app-name=Sayso", "--", title, &escaped]);
        command
    }
}
