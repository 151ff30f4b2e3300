//! Works out which changes are a step's own, when others were at work in the same folder.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rusqlite::Row;

use super::database::path_in;
use super::{Error, Version, Workspace, live};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StepKind {
    Call,
    Undo,
    /// The work of a person, or of a job in the background.
    Between,
}

/// How sure it is that a change is a step's own. Ordered from the most to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The step is known to have written the path, and no other is.
    Own,
    /// It came while no other call ran, but a person may have made it.
    Likely,
    /// Another call may have made it, or part of it.
    Shared,
}

/// What a changed path is to the project. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Role {
    /// Git does not ignore it.
    Source = 0,
    Ignored = 1,
    /// It is ignored, and is a log, an open database or another file that a running program writes.
    Live = 2,
}

/// A call, an undo, or what changed between calls.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub id: String,
    pub kind: StepKind,
    pub agent: String,
    pub session: String,
    pub description: String,
    /// Milliseconds since 1970.
    pub time: i64,
    pub is_running: bool,
    /// The commit that was checked out before, if the step left another.
    pub earlier_head: Option<String>,
    /// The id of the undo that has taken it back.
    pub undone_by: Option<String>,
    /// By path.
    pub changes: Vec<Change>,
    pub(super) number: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// From the top of the workspace.
    pub path: PathBuf,
    /// `None` if nothing was there.
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub certainty: Certainty,
    pub role: Role,
}

/// When a step ran, and what it is known to have written.
struct Span {
    number: i64,
    kind: StepKind,
    since: i64,
    until: i64,
    is_end_seen: bool,
    /// `None` if it may have written anything.
    claims: Option<HashSet<PathBuf>>,
}

impl Span {
    fn claims(&self, path: &Path) -> bool {
        self.claims.as_ref().is_some_and(|claims| claims.contains(path))
    }

    /// `None` if the change is another's. `others` are the calls that ran when it was found.
    fn certainty<'a>(&self, path: &Path, others: impl Iterator<Item = &'a Self> + Clone) -> Option<Certainty> {
        let is_claimed = others.clone().any(|other| other.claims(path));
        let may_be_anothers = others.clone().any(|other| other.claims.is_none());
        match &self.claims {
            Some(_) if !self.claims(path) => None,
            Some(_) if is_claimed => Some(Certainty::Shared),
            Some(_) if self.is_end_seen => Some(Certainty::Own),
            Some(_) => Some(Certainty::Likely),
            None if is_claimed || (may_be_anothers && self.kind == StepKind::Between) => None,
            None if may_be_anothers || !self.is_end_seen => Some(Certainty::Shared),
            None => Some(Certainty::Likely),
        }
    }
}

impl Workspace {
    /// The latest steps that changed something and that `is_wanted` picks, the latest first. It sees no `changes`.
    pub fn steps(&self, is_wanted: impl Fn(&Step) -> bool, limit: usize) -> Result<Vec<Step>, Error> {
        self.steps_with(is_wanted, |_| true, limit)
    }

    /// The same, without the steps in which only a server seems to have been at work.
    pub fn notable_steps(&self, is_wanted: impl Fn(&Step) -> bool, limit: usize) -> Result<Vec<Step>, Error> {
        self.steps_with(is_wanted, |change| !change.is_background(), limit)
    }

    fn steps_with(
        &self,
        is_wanted: impl Fn(&Step) -> bool,
        counts: fn(&Change) -> bool,
        limit: usize,
    ) -> Result<Vec<Step>, Error> {
        let mut select = self.connection.prepare_cached("SELECT * FROM steps ORDER BY number DESC")?;
        let mut rows = select.query([])?;
        let mut steps = Vec::new();
        while let Some(row) = rows.next()?.filter(|_| steps.len() < limit) {
            let mut step = step_in(row)?;
            if !is_wanted(&step) {
                continue;
            }
            step.changes = self.changes_of(&self.span_in(row)?)?;
            if step.changes.iter().any(counts) || step.earlier_head.is_some() {
                steps.push(step);
            }
        }
        Ok(steps)
    }

    fn span_in(&self, row: &Row<'_>) -> Result<Span, Error> {
        let number = row.get("number")?;
        let mut claims = None;
        if row.get("is_watched")? {
            let mut select = self.connection.prepare_cached("SELECT path FROM claims WHERE step = ?")?;
            claims = Some(select.query_map([number], |row| path_in(row, "path"))?.collect::<Result<_, _>>()?);
        }
        Ok(Span {
            number,
            kind: kind_in(row)?,
            since: row.get("since")?,
            until: row.get::<_, Option<i64>>("until")?.unwrap_or(i64::MAX),
            is_end_seen: row.get("is_end_seen")?,
            claims,
        })
    }

    fn calls_during(&self, span: &Span) -> Result<Vec<Span>, Error> {
        let mut select = self.connection.prepare_cached(
            "SELECT * FROM steps WHERE (until > ? OR until IS NULL) AND since < ? AND number != ? AND kind != 'between'",
        )?;
        let mut rows = select.query((span.since, span.until, span.number))?;
        let mut others = Vec::new();
        while let Some(row) = rows.next()? {
            others.push(self.span_in(row)?);
        }
        Ok(others)
    }

    fn changes_of(&self, span: &Span) -> Result<Vec<Change>, Error> {
        let others = self.calls_during(span)?;
        let mut select =
            self.connection.prepare_cached("SELECT * FROM changes WHERE look > ? AND look <= ? ORDER BY look")?;
        let mut rows = select.query((span.since, span.until))?;
        let mut changes = Vec::new();
        while let Some(row) = rows.next()? {
            let look: i64 = row.get("look")?;
            let path = path_in(row, "path")?;
            let role = Role::from_repr(row.get("role")?).unwrap_or(Role::Source);
            if role != Role::Source && span.kind == StepKind::Between {
                continue;
            }
            let running = others.iter().filter(|other| other.since < look && look <= other.until);
            if let Some(certainty) = span.certainty(&path, running) {
                changes.push(Change { path, old: row.get("old")?, new: row.get("new")?, certainty, role });
            }
        }
        Ok(Change::summed(changes))
    }
}

impl Change {
    /// Whether a running program is more likely to have made it than the step.
    pub(super) fn is_background(&self) -> bool {
        self.role == Role::Live && self.certainty != Certainty::Own
    }

    /// One change for each path, from changes in the order that they came. Another's between two makes them shared.
    pub fn summed(changes: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut by_path: BTreeMap<PathBuf, Self> = BTreeMap::new();
        for change in changes {
            let Some(sum) = by_path.get_mut(&change.path) else {
                by_path.insert(change.path.clone(), change);
                continue;
            };
            let follows = sum.new == change.old;
            sum.certainty = if follows { sum.certainty.max(change.certainty) } else { Certainty::Shared };
            sum.new = change.new;
            sum.role = change.role;
        }
        let differs = |sum: &Self| sum.old != sum.new;
        // A database has changed if one of its side files has.
        let differs_beside = |sum: &Self| {
            sum.old.is_some() && live::side_files(&sum.path).iter().filter_map(|file| by_path.get(file)).any(differs)
        };
        by_path.values().filter(|sum| differs(sum) || differs_beside(sum)).cloned().collect()
    }
}

fn kind_in(row: &Row<'_>) -> rusqlite::Result<StepKind> {
    let name: String = row.get("kind")?;
    name.parse().map_err(|error| rusqlite::types::FromSqlError::Other(Box::new(error)).into())
}

fn step_in(row: &Row<'_>) -> rusqlite::Result<Step> {
    let is_running = row.get::<_, Option<i64>>("until")?.is_none();
    let head_before: Option<String> = row.get("head_before")?;
    let head_after: Option<String> = row.get("head_after")?;
    Ok(Step {
        id: row.get("id")?,
        kind: kind_in(row)?,
        agent: row.get("agent")?,
        session: row.get("session")?,
        description: row.get("description")?,
        time: row.get("time")?,
        is_running,
        earlier_head: head_before.filter(|before| !is_running && Some(before) != head_after.as_ref()),
        undone_by: row.get("undone_by")?,
        changes: Vec::new(),
        number: row.get("number")?,
    })
}
