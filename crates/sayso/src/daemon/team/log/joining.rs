//! Keeps the records that a gate made while it had no team out of the team's log.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use sayso_gate::{ApprovalRuntime, Filter, Home, Store};

use super::lane::TEAM_CURSOR;
use crate::settings::Team;

/// It is 1 once the export's start has been chosen, and until the gate leaves.
const HAS_JOINED: &str = "team.joined";
/// Settings that lack a team for less than this may only be in the middle of a save.
const SURELY_LEFT: Duration = Duration::from_secs(2);

/// Run it while the settings have no team. A later team is then joined afresh.
pub async fn note_leaving(runtime: &ApprovalRuntime) -> Result<()> {
    if runtime.cursor(HAS_JOINED)? != 0 {
        tokio::time::sleep(SURELY_LEFT).await;
        runtime.set_cursors(&[(HAS_JOINED, 0)])?;
    }
    Ok(())
}

/// Does nothing for a gate that has joined already.
pub fn choose_first_record(team: &Team, runtime: &ApprovalRuntime, home: &Home) -> Result<()> {
    let store = Store::open(&home.store_file())?;
    if store.cursor(HAS_JOINED)? != 0 {
        return Ok(());
    }
    let mut last_withheld = 0;
    if !team.send_earlier {
        let earlier = Filter { until: Some(settings_written(home)?), all_kinds: true, ..Filter::default() };
        last_withheld = store.latest(&earlier, 1)?.first().map_or(0, |record| record.seq);
    }
    let last_passed = last_withheld.max(store.cursor(TEAM_CURSOR)?);
    Ok(runtime.set_cursors(&[(HAS_JOINED, 1), (TEAM_CURSOR, last_passed)])?)
}

/// A copied file can have any time of modification, and a link can be newer than its file.
fn settings_written(home: &Home) -> Result<Timestamp> {
    let file = home.config_file();
    let mut latest = Timestamp::UNIX_EPOCH;
    for metadata in [file.symlink_metadata()?, file.metadata()?] {
        latest = latest.max(Timestamp::new(metadata.ctime(), metadata.ctime_nsec().try_into()?)?);
    }
    Ok(latest)
}
