//! Says why requests of other machines may be missing.

use sayso_gate::Home;

use crate::daemon::links::{State, asking, file};
use crate::daemon::troubles;
use crate::health::Part;
use crate::output::warn;
use crate::settings::Settings;

/// On standard error. It is only an aside, so it never fails.
pub async fn tell(home: &Home) {
    if file::read(home).is_ok_and(|links| !links.is_empty()) {
        for report in asking::reports_now(home).await.unwrap_or_default() {
            let state = match report.state {
                State::Up => continue,
                State::Connecting => "is still connecting",
                State::Down => "is down",
            };
            warn(format_args!("the link {} {state}, so its requests are missing. See `sayso link list`", report.name));
        }
    }
    if Settings::read(home).is_ok_and(|settings| settings.team.is_some()) {
        let troubles = troubles::of(home).await;
        if let Some(trouble) = troubles.get(&Part::Team).or(troubles.get(&Part::TeamRequests)) {
            warn(format_args!("the team's requests may be missing: {}. See `sayso team status`", trouble.why));
        }
    }
}
