//! Maps shared memory.

use std::io;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;

use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};

use crate::sys::volatile::Mapping;

impl Mapping {
    pub(in crate::sys) fn new<const WRITABLE: bool>(
        memory: impl AsFd,
        length: NonZeroUsize,
    ) -> io::Result<Self> {
        Self::with_flags::<WRITABLE>(memory, length, MapFlags::MAP_SHARED)
    }

    pub(in crate::sys) fn with_flags<const WRITABLE: bool>(
        memory: impl AsFd,
        length: NonZeroUsize,
        flags: MapFlags,
    ) -> io::Result<Self> {
        let mut access = ProtFlags::PROT_READ;
        access.set(ProtFlags::PROT_WRITE, WRITABLE);
        // SAFETY: the kernel picks the address, so no existing memory is replaced.
        let start = unsafe { mmap(None, length, access, flags, memory, 0) }?;
        Ok(Self { start: start.cast(), length: length.get() })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and every reference into it borrowed the value.
        let _ = unsafe { munmap(self.start.cast(), self.length) };
    }
}
