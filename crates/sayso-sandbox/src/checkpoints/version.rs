//! What stands at a path at one time.

use std::time::SystemTime;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rustix::fs::Stat;
use sha2::{Digest, Sha256};

pub(super) type Hash = [u8; 32];

/// The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Kind {
    File = 0,
    Link = 1,
    Folder = 2,
    /// Git ignores it and it is not held, or it is a socket or the like.
    Ignored = 3,
    Secret = 4,
    TooLarge = 5,
    Unreadable = 6,
    /// A repository's own `.git`.
    History = 7,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version {
    pub kind: Kind,
    /// The bits that `chmod` sets.
    pub mode: u16,
    /// Of a file's contents or a link's text. For a file that is not covered, of its size and time.
    pub(super) hash: Hash,
}

/// It differs once a file has been changed, or a name in a folder has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    pub inode: u64,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    pub changed: i64,
}

pub(super) const NANOS: i64 = 1_000_000_000;

pub(super) fn now_in_nanos() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}

pub(super) fn is_kind(version: Option<Version>, kind: Kind) -> bool {
    version.is_some_and(|version| version.kind == kind)
}

#[allow(clippy::unnecessary_cast, reason = "its type differs between systems")]
pub(super) fn mode_of(found: &Stat) -> u16 {
    (found.st_mode & 0o7777) as u16
}

impl Kind {
    /// Whether it can be brought back.
    pub fn is_covered(self) -> bool {
        matches!(self, Self::File | Self::Link | Self::Folder)
    }
}

impl Version {
    pub(super) fn bare(kind: Kind) -> Self {
        Self { kind, mode: 0, hash: Hash::default() }
    }

    pub(super) fn of_contents(kind: Kind, mode: u16, contents: &[u8]) -> Self {
        Self { kind, mode, hash: Sha256::digest(contents).into() }
    }

    pub(super) fn uncovered(kind: Kind, stamp: Stamp) -> Self {
        Self::of_contents(kind, 0, &[stamp.size.to_le_bytes(), stamp.modified.to_le_bytes()].concat())
    }

    pub(super) fn has_contents(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
    pub fn of(found: &Stat) -> Self {
        let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(NANOS).saturating_add(nanos);
        Self {
            inode: found.st_ino as u64,
            size: found.st_size as u64,
            modified: nanos(found.st_mtime as i64, found.st_mtime_nsec as i64),
            changed: nanos(found.st_ctime as i64, found.st_ctime_nsec as i64),
        }
    }
}

impl Version {
    /// As it is stored. The hash comes first, so that SQL can cut it out.
    pub(super) fn to_bytes(self) -> Vec<u8> {
        [&self.hash[..], &[self.kind as u8], &self.mode.to_le_bytes()].concat()
    }
}

impl FromSql for Version {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let [hash @ .., kind, low, high] = <[u8; 35]>::column_result(value)?;
        let kind = Kind::from_repr(kind).ok_or(FromSqlError::OutOfRange(kind.into()))?;
        Ok(Self { kind, mode: u16::from_le_bytes([low, high]), hash })
    }
}

impl Stamp {
    /// As it is stored.
    pub fn to_bytes(self) -> Vec<u8> {
        [self.inode.to_le_bytes(), self.size.to_le_bytes(), self.modified.to_le_bytes(), self.changed.to_le_bytes()]
            .concat()
    }
}

impl FromSql for Stamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let bytes = <[u8; 32]>::column_result(value)?;
        let (&[inode, size, modified, changed], _) = bytes.as_chunks() else { return Err(FromSqlError::InvalidType) };
        Ok(Self {
            inode: u64::from_le_bytes(inode),
            size: u64::from_le_bytes(size),
            modified: i64::from_le_bytes(modified),
            changed: i64::from_le_bytes(changed),
        })
    }
}
