//! Takes rows of the log a page at a time, so that memory stays flat however many and large they are.

use rusqlite::{Row, Rows};

use super::bytes_in;
use super::packing::unpacked_bytes;
use crate::gate::GateError;

/// In bytes of JSON. The first page is small, since most readers want only the latest few records.
const FIRST_PAGE_BYTES: usize = 48 << 10;
const LARGEST_PAGE_BYTES: usize = 1 << 20;
/// What a row counts for if it does not tell its size.
const DAMAGED_ROW_BYTES: usize = 1 << 10;
/// Where each query for a page has the record.
const RECORD_COLUMN: usize = 1;

/// The size of a reader's next page.
pub(super) struct Pages {
    bytes: usize,
}

pub(super) struct Page<T> {
    pub rows: Vec<T>,
    /// No row follows it.
    pub is_last: bool,
}

impl Pages {
    pub fn new() -> Self {
        Self { bytes: FIRST_PAGE_BYTES }
    }

    pub fn take<T>(
        &mut self,
        rows: &mut Rows<'_>,
        read: impl Fn(&Row<'_>) -> Result<T, GateError>,
    ) -> Result<Page<T>, GateError> {
        let mut page = Vec::new();
        let mut bytes = 0;
        while bytes < self.bytes {
            let Some(row) = rows.next()? else { return Ok(Page { rows: page, is_last: true }) };
            let packed = bytes_in(row, RECORD_COLUMN);
            bytes += unpacked_bytes(packed).unwrap_or(DAMAGED_ROW_BYTES).max(packed.len());
            page.push(read(row)?);
        }
        self.bytes = LARGEST_PAGE_BYTES.min(self.bytes * 2);
        Ok(Page { rows: page, is_last: false })
    }
}
