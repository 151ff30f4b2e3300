//! The records of the team's log that the options pick.

use std::ops::{ControlFlow, Range};

use anyhow::Result;
use sayso_gate::{Filter, Home};

use crate::daemon::team::log::{Entry, Order, Reader};
use crate::output::warn;

// The options that turn `log` and `stats` to the team's log.
#[derive(clap::Args)]
pub struct Source {
    /// Read the records of the whole team, from its broker
    #[arg(long)]
    pub team: bool,
    /// Only the machine of this name, or whose gate's key starts so
    #[arg(long, value_name = "NAME", requires = "team")]
    machine: Option<String>,
}

pub struct TeamLog {
    pub reader: Reader,
    wanted: Wanted,
}

struct Wanted {
    filter: Filter,
    /// This machine does not know the others' sessions, so the start of an id is matched record by record.
    session_start: Option<String>,
    machine: Option<String>,
}

impl Wanted {
    fn matches(&self, entry: &Entry) -> bool {
        let is_machine = |name: &String| entry.machine == *name || entry.gate.starts_with(name);
        self.filter.matches(&entry.record)
            && self.session_start.as_ref().is_none_or(|start| entry.record.session.starts_with(start))
            && self.machine.as_ref().is_none_or(is_machine)
    }
}

impl TeamLog {
    pub async fn open(source: &Source, mut filter: Filter, home: &Home) -> Result<Self> {
        let session_start = filter.session.take();
        let wanted = Wanted { filter, session_start, machine: source.machine.clone() };
        Ok(Self { reader: Reader::open(home).await?, wanted })
    }

    /// The numbers of the messages that may hold a match.
    pub async fn extent(&self) -> Result<Range<u64>> {
        self.reader.extent_since(self.wanted.filter.since).await
    }

    /// Visits those that match, and then says if anything was skipped.
    pub async fn each(
        &mut self,
        messages: Range<u64>,
        order: Order,
        mut visit: impl FnMut(Entry) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let wanted = &self.wanted;
        let visit_match = |entry| if wanted.matches(&entry) { visit(entry) } else { Ok(ControlFlow::Continue(())) };
        self.reader.each(messages, order, visit_match).await?;
        let skipped = std::mem::take(&mut self.reader.skipped);
        if skipped > 0 {
            warn(format_args!("skipped {skipped} in the team's log that no gate has signed, or that cannot be read"));
        }
        Ok(())
    }
}
