//! Puts the last error of a part of the daemon into words.

use crate::doors::setup::Finding;
use crate::health::{Part, Trouble};
use crate::output::local_time;
use crate::settings::Settings;

/// `None` if that part has been switched off since.
pub(super) fn finding(part: Part, trouble: &Trouble, settings: &Settings) -> Option<Finding> {
    let is_in_use = match part {
        Part::Store => true,
        Part::Export => settings.otlp.is_some(),
        Part::Notifier => settings.notify.desktop,
        Part::Webhook => settings.notify.webhook.is_some(),
        Part::Team | Part::TeamLog | Part::TeamRequests => settings.team.is_some(),
    };
    if !is_in_use {
        return None;
    }
    let mut words = format!("since {}, {}", local_time(trouble.since), trouble.why);
    if let Some(reply) = trouble.reply.as_ref().filter(|reply| !reply.is_empty()) {
        words += &format!(". It said: {reply}");
    }
    words += match part {
        Part::Store => ". This clears with the next call that is recorded",
        Part::Export => ". This clears with the next record that is taken",
        Part::Team | Part::TeamLog | Part::TeamRequests => ". The daemon keeps trying",
        Part::Notifier | Part::Webhook => ". This clears with the next notification that gets through",
    };
    // A server has no desktop, and nobody asked for one there.
    let is_unasked = part == Part::Notifier && settings.notify.command.is_empty();
    Some(if is_unasked { Finding::Note(words) } else { Finding::Wrong(words) })
}
