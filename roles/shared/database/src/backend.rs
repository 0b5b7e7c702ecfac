//! Gives redb the part of the file that is its own, with no path and no lock.
//!
//! The broker locks the profile, and the sandbox allows only calls on the descriptor.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::sync::Arc;

use ipc_core::capability::FileAt;
use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

/// Bytes of zeros in one write.
const FILL: usize = 64 << 10;

type Result<T = ()> = std::result::Result<T, BackendError>;

/// `File::metadata` is `statx`, which takes a path and so is outside the sandbox's policy.
pub(crate) fn length(mut file: &File) -> io::Result<u64> {
    file.seek(SeekFrom::End(0))
}

/// Reads and writes the file from `start` on.
#[derive(Debug, Clone)]
pub(crate) struct Direct {
    pub file: Arc<File>,
    pub start: u64,
}

impl StorageBackend for Direct {
    fn len(&self) -> Result<u64> {
        Ok(length(&self.file)?.saturating_sub(self.start))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result {
        Ok(self.file.read_exact_at(out, offset.saturating_add(self.start))?)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result {
        Ok(self.file.write_all_at(bytes, offset.saturating_add(self.start))?)
    }

    /// Fills new space with zeros, so that the file is never sparse. Otherwise a write too big for
    /// the disk would keep all the free space, and every later write into a hole would fail too.
    fn set_len(&self, wanted: u64) -> Result {
        let (old, new) = (length(&self.file)?, wanted.saturating_add(self.start));
        self.file.set_len(new)?;
        let zeros = [0; FILL];
        let fill = |at| self.file.write_all_at(&zeros[..span(at, new, FILL)], at);
        let filled = (old..new).step_by(FILL).try_for_each(fill);
        Ok(filled.or_else(|error| self.file.set_len(old).and(Err(error)))?)
    }

    fn sync_data(&self) -> Result {
        Ok(self.file.sync_data()?)
    }
}

/// Reads the file but keeps writes in memory, because redb writes even to open, repair or close it.
#[derive(Debug)]
pub(crate) struct Scratch {
    file: Direct,
    edits: Mutex<Edits>,
}

#[derive(Debug)]
struct Edits {
    length: u64,
    /// The least that the length has been. From here on, the file reads as zeros.
    shortest: u64,
    /// Offsets and bytes, oldest first. There are only a few.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Scratch {
    pub(crate) fn over(file: Direct) -> io::Result<Self> {
        let length = length(&file.file)?.saturating_sub(file.start);
        Ok(Self { file, edits: Mutex::new(Edits { length, shortest: length, writes: Vec::new() }) })
    }
}

impl StorageBackend for Scratch {
    fn len(&self) -> Result<u64> {
        Ok(self.edits.lock().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result {
        let edits = self.edits.lock();
        if span(offset, edits.length, out.len()) < out.len() {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let (stored, zeros) = out.split_at_mut(span(offset, edits.shortest, out.len()));
        self.file.read(offset, stored)?;
        zeros.fill(0);
        for (start, bytes) in &edits.writes {
            let from = &bytes[span(*start, offset, bytes.len())..];
            let skipped = span(offset, *start, out.len());
            let count = from.len().min(out.len() - skipped);
            out[skipped..][..count].copy_from_slice(&from[..count]);
        }
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result {
        let mut edits = self.edits.lock();
        edits.length = edits.length.max(offset.saturating_add(bytes.len() as u64));
        edits.writes.push((offset, bytes.to_vec()));
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result {
        let mut edits = self.edits.lock();
        (edits.length, edits.shortest) = (length, edits.shortest.min(length));
        for (start, bytes) in &mut edits.writes {
            bytes.truncate(span(*start, length, bytes.len()));
        }
        Ok(())
    }

    fn sync_data(&self) -> Result {
        Ok(())
    }
}

/// How many of `count` bytes from `start` lie before `end`.
fn span(start: u64, end: u64, count: usize) -> usize {
    end.saturating_sub(start).min(count as u64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_reads_as_a_file_would_and_leaves_the_file_alone() {
        let file = Direct { file: Arc::new(tempfile::tempfile().unwrap()), start: 3 };
        file.write(0, b"abcdefgh").unwrap();
        let scratch = Scratch::over(file.clone()).unwrap();
        scratch.write(2, b"1234").unwrap();
        scratch.write(1, b"XY").unwrap();
        scratch.set_len(5).unwrap();
        scratch.write(7, b"Z").unwrap();

        let mut out = [9; 8];
        for start in 0..8 {
            scratch.read(start as u64, &mut out[start..]).unwrap();
            assert_eq!(&out, b"aXY23\0\0Z");
        }
        assert!(scratch.read(1, &mut out).is_err());
        file.read(0, &mut out).unwrap();
        assert_eq!(&out, b"abcdefgh");
    }
}
