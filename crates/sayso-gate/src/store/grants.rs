//! What a person has granted, and the projects that they trust.

use std::path::Path;

use rusqlite::{Row, params};

use super::{Store, Writer};
use crate::clock;
use crate::gate::GateError;
use crate::grant::{Grant, Holder, WrittenHolder};
use crate::record::{Record, RecordKind};

impl Store {
    /// Those that have not lapsed.
    pub fn grants(&self) -> Result<Vec<Grant>, GateError> {
        let select = "SELECT * FROM grants WHERE lapses_at IS NULL OR lapses_at > ? ORDER BY id";
        self.all(select, [clock::now()], read_grant)
    }

    pub(crate) fn grants_of(&self, holder: &Holder) -> Result<Vec<Grant>, GateError> {
        let WrittenHolder { scope, holder } = holder.clone().into();
        let select = "SELECT * FROM grants WHERE scope = ? AND holder = ? AND (lapses_at IS NULL OR lapses_at > ?)";
        self.all(select, params![scope.name(), holder, clock::now()], read_grant)
    }

    pub fn is_trusted(&self, project: &Path, digest: &str) -> Result<bool, GateError> {
        let mut find = self.connection.prepare_cached("SELECT 1 FROM trust WHERE project = ? AND digest = ?")?;
        Ok(find.exists([&project.to_string_lossy(), digest])?)
    }

    /// Whether any version of the project's files is trusted.
    pub fn has_any_trust(&self, project: &Path) -> Result<bool, GateError> {
        let mut find = self.connection.prepare_cached("SELECT 1 FROM trust WHERE project = ?")?;
        Ok(find.exists([&project.to_string_lossy()])?)
    }

    /// Lets the allow rules hold that have this digest in a project's file. `None` withdraws all trust in the project.
    pub fn set_trust(&self, project: &Path, digest: Option<&str>, by: &str) -> Result<(), GateError> {
        self.write(|writer| {
            let name = project.to_string_lossy();
            let description = match digest {
                Some(digest) => {
                    writer.connection.execute("INSERT OR IGNORE INTO trust VALUES (?, ?)", [&name, digest])?;
                    format!("Trust the project's policy file with SHA-256 {digest}")
                }
                None => {
                    writer.connection.execute("DELETE FROM trust WHERE project = ?", [&name])?;
                    "Stop trusting the project's policy file".to_owned()
                }
            };
            let record = Record::change(RecordKind::Trust, description, by);
            writer.append(&mut Record { project: project.to_owned(), ..record })
        })
    }
}

impl Writer<'_> {
    /// Fills in the grant's id and its end. Granting the same again keeps the first one, with the later of the two ends.
    pub fn add_grant(&self, grant: &mut Grant) -> Result<(), GateError> {
        self.remove_lapsed_grants()?;
        // `max` is NULL if either is. The old end was not given for a tool that has changed since.
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO grants VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET
                 lapses_at = iif(fingerprint IS excluded.fingerprint, max(lapses_at, excluded.lapses_at),
                                 excluded.lapses_at),
                 fingerprint = excluded.fingerprint,
                 stands_for = coalesce(excluded.stands_for, stands_for)
             RETURNING *",
        )?;
        let Grant { rule, fingerprint, granted_at, denies, lapses_at, stands_for, .. } = &*grant;
        let WrittenHolder { scope, holder } = grant.holder.clone().into();
        let values = params![scope.name(), holder, rule, fingerprint, granted_at, denies, lapses_at, stands_for];
        let stored = insert.query_and_then(values, read_grant)?.last();
        *grant = stored.ok_or(rusqlite::Error::QueryReturnedNoRows)??;
        Ok(())
    }

    fn remove_lapsed_grants(&self) -> Result<(), GateError> {
        self.connection.prepare_cached("DELETE FROM grants WHERE lapses_at <= ?")?.execute([clock::now()])?;
        Ok(())
    }

    pub fn remove_grant(&self, id: &str) -> Result<Option<Grant>, GateError> {
        self.remove_lapsed_grants()?;
        let mut remove = self.connection.prepare("DELETE FROM grants WHERE id = ? RETURNING *")?;
        remove.query_and_then([id], read_grant)?.last().transpose()
    }
}

fn read_grant(row: &Row<'_>) -> Result<Grant, GateError> {
    let id: i64 = row.get("id")?;
    let scope: String = row.get("scope")?;
    let holder = WrittenHolder { scope: serde_json::from_value(scope.into())?, holder: row.get("holder")? };
    Ok(Grant {
        id: id.to_string(),
        holder: holder.try_into()?,
        rule: row.get("text")?,
        fingerprint: row.get("fingerprint")?,
        granted_at: row.get("granted_at")?,
        denies: row.get("denies")?,
        lapses_at: row.get("lapses_at")?,
        stands_for: row.get("stands_for")?,
    })
}
