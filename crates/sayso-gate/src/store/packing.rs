//! Compresses a record's JSON. Most of it is the same in every record, and a dictionary holds that part once.

use std::cell::RefCell;
use std::io;

use zstd::bulk::{Compressor, Decompressor};

use crate::record::Record;

/// Part of the format: stored records cannot be read with any other.
const DICTIONARY: &[u8] = include_bytes!("v2.dictionary");
const LEVEL: i32 = 3;
/// A damaged record must not claim all memory.
const MAX_JSON_BYTES: u64 = 1 << 30;

thread_local! {
    // Loading the dictionary takes longer than a record does.
    static COMPRESSOR: RefCell<io::Result<Compressor<'static>>> = Compressor::with_dictionary(LEVEL, DICTIONARY).into();
    static DECOMPRESSOR: RefCell<io::Result<Decompressor<'static>>> = Decompressor::with_dictionary(DICTIONARY).into();
}

pub(super) fn pack(json: &[u8]) -> io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| match compressor {
        Ok(compressor) => compressor.compress(json),
        Err(error) => Err(io::Error::other(error.to_string())),
    })
}

/// How long its JSON is. `None` if it is damaged.
pub(super) fn unpacked_bytes(packed: &[u8]) -> Option<usize> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok()??;
    (size <= MAX_JSON_BYTES).then_some(size as usize)
}

/// `None` if it is damaged.
pub(super) fn unpack_json(packed: &[u8]) -> Option<String> {
    let size = unpacked_bytes(packed)?;
    let json =
        DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.as_mut().ok()?.decompress(packed, size).ok())?;
    String::from_utf8(json).ok()
}

/// `None` if it is damaged.
pub(super) fn unpack(packed: &[u8]) -> Option<Record> {
    serde_json::from_str(&unpack_json(packed)?).ok()
}
