//! The file's first page, which says what the rest is before redb sees any of it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::Unreadable;

/// Bytes before the database: a whole page, so that redb's pages stay aligned.
pub(super) const SIZE: u64 = 4096;
/// Raise it with any change to the table or its records.
pub(super) const VERSION: u32 = 1;

type Magic = [u8; 16];
const FINISHED: Magic = *b"bulkhead cookies";
/// Tells a set-up that a crash cut short, which is safe to redo, from a damaged file.
const UNFINISHED: Magic = *b"bulkhead, unmade";

/// Whether there is a database to read. If not, the file holds nothing worth keeping.
pub(super) fn is_set_up(file: &File) -> Result<bool, Unreadable> {
    if super::backend::length(file)? == 0 {
        return Ok(false);
    }
    match read(file, 0)? {
        UNFINISHED => Ok(false),
        FINISHED => match u32::from_le_bytes(read(file, size_of::<Magic>() as u64)?) {
            VERSION => Ok(true),
            other => Err(Unreadable::Version(other)),
        },
        _ => Err(Unreadable::Foreign),
    }
}

/// Leaves a header, and an empty space for the database.
pub(super) fn begin(file: &File) -> io::Result<()> {
    write(file, UNFINISHED)?;
    file.set_len(SIZE)
}

pub(super) fn finish(file: &File) -> io::Result<()> {
    write(file, FINISHED)
}

fn read<const N: usize>(file: &File, offset: u64) -> Result<[u8; N], Unreadable> {
    let mut bytes = [0; N];
    match file.read_exact_at(&mut bytes, offset) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Unreadable::Foreign),
        outcome => Ok(outcome.map(|()| bytes)?),
    }
}

fn write(file: &File, magic: Magic) -> io::Result<()> {
    file.write_all_at(&[&magic[..], &VERSION.to_le_bytes()].concat(), 0)?;
    file.sync_data()
}
