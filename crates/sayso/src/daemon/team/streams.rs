//! The streams that a team keeps on its broker.

use anyhow::Result;
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use futures_util::future::try_join_all;

use super::broker::Broker;
use super::subjects::{ANSWERS, REQUESTS};
use crate::settings::{Keep, Team};

pub const LOG_STREAM: &str = "SAYSO_LOG";
/// What the log's subjects start with.
pub const LOG_SUBJECTS: &str = "sayso.log";

/// Makes those that are missing.
pub async fn make(broker: &Broker, team: &Team) -> Result<()> {
    let all = [log(team), REQUESTS.config(), ANSWERS.config()];
    try_join_all(all.map(|config| broker.make_stream(config))).await?;
    Ok(())
}

fn log(team: &Team) -> Config {
    Config {
        name: LOG_STREAM.to_owned(),
        description: Some("Sayso's audit records".to_owned()),
        subjects: vec![format!("{LOG_SUBJECTS}.>")],
        max_age: team.keep_log.map(|Keep(span)| span).unwrap_or_default(),
        // When it is full, records wait in their gates' stores.
        discard: DiscardPolicy::New,
        deny_delete: true,
        deny_purge: true,
        ..Config::default()
    }
}
