//! Memory, in three kinds that differ in who can write it.
//!
//! | Who can write | Type | Access |
//! |---|---|---|
//! | its owner alone | [`Exclusive`] | `&mut [u8]` |
//! | nobody | [`Sealed`], [`Frozen`] | `&[u8]` |
//! | a peer | [`Shared`], [`Volatile`] | copies and atomics |
//!
//! The first two are on the heap, where no other process can reach them.

use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;
use std::{fmt, io};

use super::Handle;
pub(crate) use super::reach::shared::{Shared, Volatile};
use super::reach::shared::{receive_sealed, send_sealed};

pub(super) fn zeroes(length: NonZeroUsize) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length.get())?;
    bytes.resize(length.get(), 0);
    Ok(Bytes(bytes))
}

pub(super) fn check_length(actual: usize, claimed: NonZeroUsize) -> io::Result<()> {
    if actual != claimed.get() {
        let reason = format!("the shared memory has {actual} bytes, not the {claimed} claimed");
        return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    }
    Ok(())
}

/// Bytes that debug output leaves out.
pub(super) struct Bytes(pub Vec<u8>);

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

/// Once published it has a copy for the peer, whom safe code cannot let look behind a `&mut`.
#[derive(Debug)]
pub(crate) struct Exclusive<Mirror = ()> {
    bytes: Bytes,
    mirror: Mirror,
}

pub(crate) type Published = Exclusive<Volatile<true>>;

impl Exclusive {
    /// The memory starts as zeroes.
    pub(crate) fn new(length: NonZeroUsize) -> io::Result<Self> {
        Ok(Self { bytes: zeroes(length)?, mirror: () })
    }

    pub(crate) fn seal(self) -> io::Result<Sealed> {
        Ok(Sealed(Arc::new(self.bytes)))
    }

    /// Stays writable, and gives memory in which a peer reads what is committed.
    pub(crate) fn publish(self) -> io::Result<(Published, Shared)> {
        let shared =
            Shared::new(NonZeroUsize::new(self.len()).ok_or(io::ErrorKind::InvalidInput)?)?;
        let mirror = shared.clone().map()?;
        mirror.copy_in(0, &self);
        Ok((Exclusive { bytes: self.bytes, mirror }, shared))
    }
}

impl Published {
    /// Lets the peer see what was written to a range.
    pub(crate) fn commit(&self, range: Range<usize>) {
        self.mirror.copy_in(range.start, &self[range]);
    }
}

impl<Mirror> Deref for Exclusive<Mirror> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes.0
    }
}

impl<Mirror> DerefMut for Exclusive<Mirror> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes.0
    }
}

#[derive(Debug)]
pub(crate) struct Sealed(Arc<Bytes>);

/// There is nothing to map.
pub(crate) type Frozen = Sealed;

impl Sealed {
    pub(crate) fn copy_of(bytes: &[u8]) -> io::Result<Self> {
        Ok(Self(Arc::new(Bytes(bytes.to_vec()))))
    }

    pub(crate) fn verify(handle: Handle, length: NonZeroUsize) -> io::Result<Self> {
        receive_sealed(handle, length).map(Self)
    }

    pub(crate) fn into_descriptor(self) -> io::Result<Handle> {
        send_sealed(self.0)
    }

    pub(crate) fn map(self) -> io::Result<Frozen> {
        Ok(self)
    }
}

impl Deref for Sealed {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.0
    }
}

/// No limit kills for asking here.
pub(crate) fn is_safe_to_try(_: NonZeroUsize) -> bool {
    true
}

/// These systems choose the size of pages by themselves.
pub(crate) fn prefer_large_pages<T>(_: &[T]) {}
