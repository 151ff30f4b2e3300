//! The store's formats, each made from the one before.

use rusqlite::Connection;

use super::database::Migration;
use super::{Writer, bytes_in};
use crate::gate::GateError;

pub(super) const MIGRATIONS: &[Migration] = &[to_format_1, to_format_2, to_format_3];

fn to_format_1(connection: &Connection) -> Result<(), GateError> {
    connection.execute_batch(include_str!("v1.sql"))?;
    Ok(())
}

/// Each record keeps its very bytes and its hash, so a head from before still verifies, and a forgery still does not.
fn to_format_2(connection: &Connection) -> Result<(), GateError> {
    connection.execute_batch(include_str!("v2.sql"))?;
    let writer = Writer::on(connection);
    let mut select = connection.prepare("SELECT seq, request_id, record, hash FROM log_1 ORDER BY seq")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let request_id = String::from_utf8_lossy(bytes_in(row, 1));
        let hash = hex::decode(bytes_in(row, 3)).unwrap_or_default();
        writer.insert(row.get(0)?, &request_id, bytes_in(row, 2), &hash)?;
    }
    drop(rows);
    connection.execute_batch("DROP TABLE log_1")?;
    Ok(())
}

fn to_format_3(connection: &Connection) -> Result<(), GateError> {
    connection.execute_batch(include_str!("v3.sql"))?;
    Writer::on(connection).index_followers()
}
