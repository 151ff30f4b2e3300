//! Tells whoever waits for a team that their request cannot get there.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use sayso_gate::{Home, Request};

use crate::health::{self, Part};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A line each time that the broker goes out of reach, or is back.
pub(super) fn news(request: &Request, home: &Home) -> BoxStream<'static, String> {
    if request.quorums().next().is_none() {
        return stream::empty().boxed();
    }
    let lookout = Lookout { home: home.clone(), was_out_of_reach: false };
    let changes = stream::unfold(lookout, |mut lookout| async move {
        let words = lookout.next_change().await;
        Some((words, lookout))
    });
    changes.boxed()
}

struct Lookout {
    home: Home,
    was_out_of_reach: bool,
}

impl Lookout {
    async fn next_change(&mut self) -> String {
        loop {
            // A daemon that has just started has yet to try.
            tokio::time::sleep(LOOK_EVERY).await;
            let troubles = health::saved(&self.home);
            let trouble = troubles.get(&Part::Team).or(troubles.get(&Part::TeamRequests));
            if trouble.is_some() == self.was_out_of_reach {
                continue;
            }
            self.was_out_of_reach = trouble.is_some();
            return match trouble {
                Some(trouble) => {
                    format!("the team's broker cannot be reached, and the request waits for it: {}", trouble.why)
                }
                None => "the team's broker is back".to_owned(),
            };
        }
    }
}
