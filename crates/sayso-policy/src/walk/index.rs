//! The names in git's index, as gitformat-index(5) lays them out. Versions 2 to 4 are read, split or not.

use std::io;
use std::path::Path;

use aho_corasick::AhoCorasick;
use sha1::Sha1;
use sha2::Sha256;

use crate::disk;

const MAX_INDEX_BYTES: u64 = 512 << 20;
/// The index does not say whether its hashes are SHA-1 or SHA-256. It only adds up with the right one.
const HASH_SIZES: [usize; 2] = [20, 32];
/// An entry's times, size, owner and mode.
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
/// The bits of the flags that give the name's length, if it fits.
const NAME_LENGTH: u16 = 0x0FFF;
/// From this version on a name is given by how it differs from the last, and entries are not padded.
const COMPRESSED_VERSION: usize = 4;
const ENTRY_ALIGNMENT: usize = 8;

struct Index {
    names: Vec<Vec<u8>>,
    /// The hash in the name of the file that has the other entries of a split index.
    shared: Option<String>,
}

/// The paths that are tracked, from the top of the checkout. A failure is noted by [`disk`].
pub(crate) fn tracked_names(file: &Path) -> Vec<Vec<u8>> {
    let Some(Index { mut names, shared }) = read(file) else { return Vec::new() };
    if let Some(hash) = shared {
        let shared_file = file.with_file_name(format!("sharedindex.{hash}"));
        names.extend(read(&shared_file).into_iter().flat_map(|index| index.names));
    }
    // An entry that replaces a shared one has no name, and a file in conflict has several entries.
    names.retain(|name| !name.is_empty());
    names.dedup();
    names
}

/// Whether the index has the hash of these contents, which only one who knows them can have put there.
pub(super) fn has_contents(file: &Path, contents: &[u8]) -> bool {
    let Some(index) = disk::noting(file, disk::read_at_most(file, MAX_INDEX_BYTES)) else { return false };
    let blob = [format!("blob {}\0", contents.len()).as_bytes(), contents].concat();
    let hashes = [<Sha1 as sha1::Digest>::digest(&blob).to_vec(), <Sha256 as sha2::Digest>::digest(&blob).to_vec()];
    AhoCorasick::new(hashes).is_ok_and(|hashes| hashes.is_match(&index))
}

/// Whether these bytes are an index whose every path lies in its checkout. Git checks that only as it adds one.
pub fn is_sound_index(bytes: &[u8]) -> bool {
    let leads_out = |name: &Vec<u8>| {
        let mut parts = name.split(|byte| *byte == b'/');
        name.starts_with(b"/") || parts.any(|part| part == b".." || part.eq_ignore_ascii_case(b".git"))
    };
    let readings: Vec<Index> = HASH_SIZES.into_iter().filter_map(|hash_size| parse(bytes, hash_size)).collect();
    !readings.is_empty() && !readings.iter().flat_map(|index| &index.names).any(leads_out)
}

fn read(file: &Path) -> Option<Index> {
    let bytes = disk::noting(file, disk::read_at_most(file, MAX_INDEX_BYTES))?;
    let index = HASH_SIZES.into_iter().find_map(|hash_size| parse(&bytes, hash_size));
    disk::noting(file, index.map(Some).ok_or_else(|| io::Error::other("it is no index that Sayso can read")))
}

fn parse(bytes: &[u8], hash_size: usize) -> Option<Index> {
    let without_checksum = bytes.get(..bytes.len().checked_sub(hash_size)?)?;
    let mut reader = Reader { rest: without_checksum.strip_prefix(b"DIRC")?, hash_size };
    let version = reader.number()?;
    if !(2..=COMPRESSED_VERSION).contains(&version) {
        return None;
    }
    let mut names: Vec<Vec<u8>> = Vec::new();
    for _ in 0..reader.number()? {
        let last = names.last().map(Vec::as_slice).unwrap_or_default();
        names.push(reader.entry(version, last)?);
    }
    let mut shared = None;
    while !reader.rest.is_empty() {
        let signature = reader.take(4)?;
        let size = reader.number()?;
        let extension = reader.take(size)?;
        if signature == b"link" {
            shared = Some(hex::encode(extension.get(..hash_size)?));
        }
    }
    Some(Index { names, shared })
}

struct Reader<'bytes> {
    rest: &'bytes [u8],
    hash_size: usize,
}

impl<'bytes> Reader<'bytes> {
    /// Reads an entry, and returns its name.
    fn entry(&mut self, version: usize, last_name: &[u8]) -> Option<Vec<u8>> {
        let left_before = self.rest.len();
        self.take(STAT_BYTES + self.hash_size)?;
        let flags = u16::from_be_bytes(self.take(2)?.try_into().ok()?);
        if flags & HAS_MORE_FLAGS != 0 {
            self.take(2)?;
        }
        let mut name = Vec::new();
        if version == COMPRESSED_VERSION {
            // At the start of a block git gives the whole name, and drops all of the last.
            let kept = last_name.len().checked_sub(self.varint()?)?;
            name.extend_from_slice(last_name.get(..kept)?);
        }
        let length = self.rest.iter().position(|byte| *byte == 0)?;
        name.extend_from_slice(self.take(length)?);
        self.take(1)?;
        if version != COMPRESSED_VERSION {
            let size = left_before - self.rest.len();
            self.take(size.next_multiple_of(ENTRY_ALIGNMENT) - size)?;
        }
        let adds_up = usize::from(flags & NAME_LENGTH) == name.len().min(NAME_LENGTH.into());
        adds_up.then_some(name)
    }

    fn take(&mut self, count: usize) -> Option<&'bytes [u8]> {
        self.rest.split_off(..count)
    }

    fn number(&mut self) -> Option<usize> {
        u32::from_be_bytes(self.take(4)?.try_into().ok()?).try_into().ok()
    }

    /// Seven bits a byte, highest first. Each byte that goes on adds one.
    fn varint(&mut self) -> Option<usize> {
        const GOES_ON: u8 = 0x80;
        let mut value: usize = 0;
        loop {
            let byte = *self.take(1)?.first()?;
            value = value.checked_add((byte & !GOES_ON).into())?;
            if byte & GOES_ON == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(GOES_ON.into())?;
        }
    }
}
