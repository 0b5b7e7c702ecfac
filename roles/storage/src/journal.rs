//! The changes since the last commit, one record after another in a fixed part of the file.
//!
//! A record is one `write` and no `fsync`. That survives a kill, and a power cut loses only the
//! journal's end. Each commit draws a new salt, which voids every earlier record. The salt is
//! random so that no page can store a value whose remains would later pass for a record.
//!
//! A record is the salt (`u64`), a CRC-32 of the rest, the label's length, the value's length or
//! `u32::MAX` for a removal (each `u32`), the label and the value. Integers are little-endian.

use std::collections::BTreeMap;
use std::fs::File;

use database::{Failure, Format};
use ipc_core::capability::FileAt;

/// Bytes in the journal. They bound the work of one commit, which holds up every link.
pub(crate) const SIZE: usize = 256 << 10;

/// Bytes in a record before its label.
const HEAD: usize = size_of::<u64>() + 3 * size_of::<u32>();
const REMOVAL: u32 = u32::MAX;

/// Bytes that a disk writes whole or not at all.
const SECTOR: usize = 512;

/// The latest value of each label, or `None` if it was removed.
pub(crate) type Changes = BTreeMap<String, Option<String>>;

/// The place of the next record.
pub(crate) struct Journal {
    salt: u64,
    used: usize,
}

impl Journal {
    /// An empty journal, once a commit has stored its salt.
    pub(crate) fn new(salt: u64) -> Self {
        Self { salt, used: 0 }
    }

    /// Appends a change. Returns the journal, or `None` if the change did not fit or the write
    /// failed.
    pub(crate) fn append(self, file: &File, label: &str, value: Option<&str>) -> Option<Self> {
        let text = value.unwrap_or_default();
        let used = self.used + HEAD + label.len() + text.len();
        if used > SIZE {
            return None;
        }
        let lengths = [label.len() as u32, value.map_or(REMOVAL, |value| value.len() as u32)];
        let lengths = lengths.map(u32::to_le_bytes);
        let body = [lengths.as_flattened(), label.as_bytes(), text.as_bytes()].concat();
        let checksum = crc32fast::hash(&body);
        let record = [&self.salt.to_le_bytes()[..], &checksum.to_le_bytes(), &body].concat();
        file.write_all_at(&record, Format::HEADER + self.used as u64).ok()?;
        Some(Self { used, ..self })
    }
}

/// Reads up to the first record that is not whole, or not of this salt.
///
/// A power cut can keep a later sector and lose an earlier one. It cannot spoil a record and keep
/// a later one that starts in the same sector, so that is damage.
pub(crate) fn replay(file: &File, salt: u64) -> Result<Changes, Failure> {
    let mut bytes = vec![0; SIZE];
    file.read_exact_at(&mut bytes, Format::HEADER)?;
    let (mut changes, mut end) = (Changes::new(), 0);
    while let Some((label, value, length)) = record(&bytes[end..], salt) {
        changes.insert(label, value);
        end += length;
    }
    let mut sector = end..(end + 1).next_multiple_of(SECTOR).min(SIZE);
    if sector.any(|start| record(&bytes[start..], salt).is_some()) {
        return Err(Failure::Malformed);
    }
    Ok(changes)
}

/// The label, the value and the length of the record that `bytes` starts with.
fn record(bytes: &[u8], salt: u64) -> Option<(String, Option<String>, usize)> {
    let rest = &mut bytes.strip_prefix(&salt.to_le_bytes())?;
    let checksum = number(rest)?;
    let body = *rest;
    let lengths = (number(rest)?, number(rest)?);
    let label = text(rest, lengths.0)?;
    let value = if lengths.1 == REMOVAL { None } else { Some(text(rest, lengths.1)?) };
    let is_whole = crc32fast::hash(&body[..body.len() - rest.len()]) == checksum;
    is_whole.then_some((label, value, bytes.len() - rest.len()))
}

fn number(rest: &mut &[u8]) -> Option<u32> {
    rest.split_off(..size_of::<u32>())?.try_into().ok().map(u32::from_le_bytes)
}

fn text(rest: &mut &[u8], length: u32) -> Option<String> {
    str::from_utf8(rest.split_off(..length as usize)?).ok().map(str::to_owned)
}
