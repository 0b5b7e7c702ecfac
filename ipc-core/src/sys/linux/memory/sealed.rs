//! Memory that nobody can write.

use std::fs::File;
use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::{io, slice};

use nix::fcntl::SealFlag;
use nix::sys::mman::MapFlags;

use super::{Access, FIXED, Mapping, add_seals, create, verify};

/// `F_SEAL_FUTURE_WRITE` would not do: it leaves existing mappings writable.
const IMMUTABLE: SealFlag = FIXED.union(SealFlag::F_SEAL_WRITE);

/// Proof that a memfd has `length` bytes, which can never change.
#[derive(Debug)]
pub(crate) struct Sealed {
    memfd: OwnedFd,
    length: NonZeroUsize,
}

impl Sealed {
    pub(crate) fn copy_of(bytes: &[u8]) -> io::Result<Self> {
        let length = NonZeroUsize::new(bytes.len()).ok_or(io::ErrorKind::InvalidInput)?;
        let mut memfd = create(length)?;
        memfd.write_all(bytes)?;
        add_seals(&memfd, IMMUTABLE)?;
        Ok(Self { memfd: memfd.into(), length })
    }

    pub(crate) fn verify(memfd: OwnedFd, length: NonZeroUsize) -> io::Result<Self> {
        verify(&memfd, length, IMMUTABLE, Access::Read)?;
        Ok(Self { memfd, length })
    }

    /// `memfd` is ours, and has `length` bytes.
    pub(super) fn seal(memfd: File, length: NonZeroUsize) -> io::Result<Self> {
        match add_seals(&memfd, IMMUTABLE) {
            Ok(()) => Ok(Self { memfd: memfd.into(), length }),
            // A child that another thread has forked keeps our writable mapping until its exec.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                let mut bytes = vec![0; length.get()];
                memfd.read_exact_at(&mut bytes, 0)?;
                Self::copy_of(&bytes)
            }
            Err(error) => Err(error),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.length.get()
    }

    pub(crate) fn into_descriptor(self) -> io::Result<OwnedFd> {
        Ok(self.memfd)
    }

    /// Closes the descriptor.
    pub(crate) fn map(self) -> io::Result<Frozen> {
        // Before Linux 6.7, a write-sealed memfd cannot be mapped shared even for reading.
        let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_POPULATE;
        Mapping::with_flags::<false>(&self.memfd, self.length, flags).map(Frozen)
    }
}

#[derive(Debug)]
pub(crate) struct Frozen(Mapping);

impl Deref for Frozen {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the range is mapped, and the seals keep every process from changing it.
        unsafe { slice::from_raw_parts(self.0.start.as_ptr(), self.0.length) }
    }
}
