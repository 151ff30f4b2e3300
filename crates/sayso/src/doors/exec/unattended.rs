//! Says where a request waits, for whoever reads the log of a job that has no terminal.

use std::convert::Infallible;

use futures_util::StreamExt;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_gate::{Home, Request};
use sayso_wire::view::Answers;

use super::broker;
use crate::inboxes::view::far;
use crate::output::{short_id, time_left, warn};

pub(super) async fn wait(request: &Request, home: &Home) -> Infallible {
    warn(where_it_waits(request));
    if let Some(deadline) = request.context.deadline.and_then(|time| Timestamp::from_millisecond(time).ok()) {
        // A job's reader is seldom in its time zone.
        let time = deadline.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string();
        warn(format_args!("it is refused if it still waits at {time}, in {}", time_left(deadline.as_millisecond())));
    }
    let mut news = broker::news(request, home);
    while let Some(words) = news.next().await {
        warn(words);
    }
    std::future::pending().await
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
