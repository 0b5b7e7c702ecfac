//! Memory that only this process can write.

use std::fs::File;
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut, Range};
use std::{io, slice};

use nix::fcntl::SealFlag;
use nix::sys::mman::MapFlags;

use super::{FIXED, Mapping, Sealed, Shared, add_seals, create};

/// The descriptor is handed out only after it is sealed, so that nobody else can write through it.
#[derive(Debug)]
pub(crate) struct Exclusive<Descriptor = File> {
    mapping: Mapping,
    memfd: Descriptor,
    length: NonZeroUsize,
}

pub(crate) type Published = Exclusive<()>;

impl Exclusive {
    /// The memory starts as zeroes.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        let memfd = create(length)?;
        let flags = MapFlags::MAP_SHARED | MapFlags::MAP_POPULATE;
        Ok(Self { mapping: Mapping::with_flags::<true>(&memfd, length, flags)?, memfd, length })
    }

    pub(crate) fn seal(self) -> io::Result<Sealed> {
        // The kernel refuses the write seal while a writable mapping exists.
        drop(self.mapping);
        Sealed::seal(self.memfd, self.length)
    }

    /// Keeps this mapping writable, and gives a descriptor through which a peer can only read.
    pub(crate) fn publish(self) -> io::Result<(Published, Shared)> {
        let Self { mapping, memfd, length } = self;
        add_seals(&memfd, FIXED | SealFlag::F_SEAL_FUTURE_WRITE)?;
        Ok((
            Exclusive { mapping, memfd: (), length },
            Shared::verify_read_only(memfd.into(), length)?,
        ))
    }
}

impl Published {
    /// Lets the peer see what was written to a range. It maps the same pages, so it already can.
    #[inline]
    pub(crate) fn commit(&self, _: Range<usize>) {}
}

impl<Descriptor> Deref for Exclusive<Descriptor> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the range is mapped, and this is the only mapping that can write it.
        unsafe { slice::from_raw_parts(self.mapping.start.as_ptr(), self.mapping.length) }
    }
}

impl<Descriptor> DerefMut for Exclusive<Descriptor> {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`. Other mappings of it are `Volatile`, and hold no reference.
        unsafe { slice::from_raw_parts_mut(self.mapping.start.as_ptr(), self.mapping.length) }
    }
}
