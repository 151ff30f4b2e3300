//! The store's formats, each made from the one before.

use rusqlite::Connection;

use super::database::Migration;
use super::{Writer, bytes_in};
use crate::gate::GateError;

pub(super) const MIGRATIONS: &[Migration] = &[to_format_1, to_format_2, to_format_3];
pub(super) const HEAD_START: &str = include_str!("new.sql");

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

#[cfg(test)]
mod tests {
    use crate::store::Store;

    /// Without the white space.
    fn schema(store: &Store) -> Vec<String> {
        let sql = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name";
        store.all(sql, [], |row| Ok(row.get::<_, String>(0)?.split_whitespace().collect())).unwrap()
    }

    #[test]
    fn a_new_store_is_as_the_migrations_would_make_it() {
        let folder = tempfile::tempdir().unwrap();
        let new = Store::open(&folder.path().join("new.db")).unwrap();
        assert_eq!(schema(&new), schema(&Store::in_memory().unwrap()));
        let auto_vacuum: u8 = new.connection.pragma_query_value(None, "auto_vacuum", |row| row.get(0)).unwrap();
        assert_eq!(auto_vacuum, 2, "incremental");
    }
}
