//! A memfd that a peer can write at any moment.

use std::io;
use std::num::NonZeroUsize;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use super::{Access, FIXED, Mapping, add_seals, create, verify};
use crate::sys::volatile::Volatile;

/// Proof that a memfd has `length` bytes for good.
#[derive(Debug, Clone)]
pub(crate) struct Shared {
    memfd: Arc<OwnedFd>,
    length: NonZeroUsize,
}

impl Shared {
    /// The memory starts as zeroes, and takes pages only as they are touched.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        let memfd = create(length)?;
        add_seals(&memfd, FIXED)?;
        Ok(Self { memfd: Arc::new(memfd.into()), length })
    }

    /// For memory that both sides write.
    pub(crate) fn verify(memfd: OwnedFd, length: NonZeroUsize) -> io::Result<Self> {
        verify(&memfd, length, FIXED, Access::ReadWrite)?;
        Ok(Self { memfd: Arc::new(memfd), length })
    }

    /// For memory that this side will only [read](Self::map_read_only).
    pub(crate) fn verify_read_only(memfd: OwnedFd, length: NonZeroUsize) -> io::Result<Self> {
        verify(&memfd, length, FIXED, Access::Read)?;
        Ok(Self { memfd: Arc::new(memfd), length })
    }

    pub(crate) fn len(&self) -> usize {
        self.length.get()
    }

    pub(crate) fn into_descriptor(self) -> Arc<OwnedFd> {
        self.memfd
    }

    pub(crate) fn map(self) -> io::Result<Volatile<true>> {
        Mapping::new::<true>(&self.memfd, self.length).map(Volatile)
    }

    pub(crate) fn map_read_only(self) -> io::Result<Volatile<false>> {
        Mapping::new::<false>(&self.memfd, self.length).map(Volatile)
    }
}
