//! Says where a request waits, for whoever reads the log of a job that has no terminal.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_gate::{Home, Request};
use sayso_wire::view::Answers;

use crate::health::{self, Part};
use crate::inboxes::view::far;
use crate::output::{short_id, time_left, warn};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(super) async fn wait(request: &Request, home: &Home) -> Infallible {
    warn(where_it_waits(request));
    if let Some(deadline) = request.context.deadline.and_then(|time| Timestamp::from_millisecond(time).ok()) {
        // A job's reader is seldom in its time zone.
        let time = deadline.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string();
        warn(format_args!("it is refused if it still waits at {time}, in {}", time_left(deadline.as_millisecond())));
    }
    if request.quorums().next().is_none() {
        return std::future::pending().await;
    }
    tell_of_broker(home).await
}

fn where_it_waits(request: &Request) -> String {
    let whom = match far::quorums(request) {
        None => "an answer in this machine's inbox".to_owned(),
        Some(quorums) if far::answers(request) == Answers::Any => {
            format!("an answer from {quorums} in the team, or in this machine's inbox")
        }
        Some(quorums) => format!("approval by {quorums} in the team, on their own machines"),
    };
    format!("waiting for {whom}: `sayso approve {}`, or `sayso inbox`", short_id(&request.id))
}

/// Says each time that the team goes out of reach, or is back.
async fn tell_of_broker(home: &Home) -> Infallible {
    let mut was_out_of_reach = false;
    loop {
        // A daemon that has just started has yet to try.
        tokio::time::sleep(LOOK_EVERY).await;
        let troubles = health::saved(home);
        let trouble = troubles.get(&Part::Team).or(troubles.get(&Part::TeamRequests));
        match trouble {
            Some(trouble) if !was_out_of_reach => {
                warn(format_args!(
                    "the team's broker cannot be reached, and the request waits for it: {}",
                    trouble.why
                ));
            }
            None if was_out_of_reach => warn("the team's broker is back"),
            _ => {}
        }
        was_out_of_reach = trouble.is_some();
    }
}
