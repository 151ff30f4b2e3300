//! Notes of the requests that wait, for the gate that comes after a crash.

use jiff::Timestamp;
use rusqlite::Row;

use super::{Store, Writer, json_column};
use crate::gate::GateError;
use crate::record::Record;

impl Store {
    pub(crate) fn noted(&self) -> Result<Vec<Record>, GateError> {
        self.all("SELECT record FROM pending", [], read_note)
    }

    /// When the request was first asked, if it was noted.
    pub(crate) fn noted_time(&self, request_id: &str) -> Result<Option<Timestamp>, GateError> {
        let noted = self.all("SELECT record FROM pending WHERE request_id = ?", [request_id], read_note)?;
        Ok(noted.first().map(|record| record.time))
    }
}

impl Writer<'_> {
    pub fn note_pending(&self, record: &Record) -> Result<(), GateError> {
        let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO pending VALUES (?, ?)")?;
        insert.execute([&record.request_id, &serde_json::to_string(record)?])?;
        Ok(())
    }

    pub fn forget_pending(&self, request_id: &str) -> Result<(), GateError> {
        self.connection.prepare_cached("DELETE FROM pending WHERE request_id = ?")?.execute([request_id])?;
        Ok(())
    }
}

fn read_note(row: &Row<'_>) -> Result<Record, GateError> {
    json_column(row, "record")
}
