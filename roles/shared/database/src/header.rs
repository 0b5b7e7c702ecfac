//! The file's first page, which says what the rest is before redb sees any of it.

use std::fs::File;
use std::io;

use ipc_core::capability::FileAt;

use crate::Unreadable;

type Magic = [u8; 16];

/// The magic number while a file is being set up. It distinguishes a set-up that a crash
/// interrupted, which is safe to redo, from a damaged file.
const UNFINISHED: Magic = *b"bulkhead, unmade";

/// One kind of file.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    /// What errors call it, as in "a cookie file".
    pub name: &'static str,
    /// The file's first bytes.
    pub magic: Magic,
    /// Raise it with any change to the tables or their records, and go on reading the old ones.
    pub version: u32,
    /// Bytes between the header and the database, for the role's own use. They start as zeros.
    pub reserved: u64,
    /// Bytes of redb's cache.
    pub cache: usize,
}

impl Format {
    /// Bytes in the header: a whole page, so that redb's pages stay aligned.
    pub const HEADER: u64 = 4096;

    /// Whether there is a database to read. If not, the file holds nothing worth keeping.
    pub(crate) fn is_set_up(&self, file: &File) -> Result<bool, Unreadable> {
        if crate::backend::length(file)? == 0 {
            return Ok(false);
        }
        match self.read(file, 0)? {
            UNFINISHED => return Ok(false),
            magic if magic != self.magic => return Err(Unreadable::Foreign(self.name)),
            _ => {}
        }
        match u32::from_le_bytes(self.read(file, size_of::<Magic>() as u64)?) {
            found if found == self.version => Ok(true),
            found => Err(Unreadable::Version { found, known: self.version }),
        }
    }

    /// Leaves a header, and nothing after it.
    pub(crate) fn begin(&self, file: &File) -> io::Result<()> {
        self.write(file, UNFINISHED)?;
        file.set_len(Self::HEADER)
    }

    pub(crate) fn finish(&self, file: &File) -> io::Result<()> {
        self.write(file, self.magic)
    }

    fn read<const N: usize>(&self, file: &File, offset: u64) -> Result<[u8; N], Unreadable> {
        let mut bytes = [0; N];
        match file.read_exact_at(&mut bytes, offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(Unreadable::Foreign(self.name))
            }
            outcome => Ok(outcome.map(|()| bytes)?),
        }
    }

    fn write(&self, file: &File, magic: Magic) -> io::Result<()> {
        file.write_all_at(&[&magic[..], &self.version.to_le_bytes()].concat(), 0)?;
        file.sync_data()
    }
}
